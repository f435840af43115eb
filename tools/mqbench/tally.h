/* tally.h: what a run achieved and what failed, and the two ways to print it.
 * A zeroed struct is empty. Thread: one at a time. */
#ifndef CROCKET_MQBENCH_TALLY_H
#define CROCKET_MQBENCH_TALLY_H

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/histogram.h"

enum { TALLY_CAUSES_MAX = 64 }; /* Causes are names from our own code, of which there are fewer. */

struct failure {
    const char *cause;
    uint64_t count;
    crk_error first;
};

struct tally {
    uint64_t messages, body_bytes, digest; /* Of successes only, like the latencies. */
    uint64_t marked, marked_digest;        /* Of those among them that --mark chose. */
    bool shows_marked;
    uint64_t elapsed_ns;
    struct histogram latency_ns;
    uint64_t failed;
    struct failure failures[TALLY_CAUSES_MAX];
    size_t cause_count;
};

void tally_message(struct tally *t, size_t body_size, uint64_t digest);
void tally_mark(struct tally *t, uint64_t digest);
/* `cause` is a literal, or NULL to name it after the error's code. */
void tally_fail(struct tally *t, const char *cause, uint64_t count, const crk_error *err);

void tally_write_text(const struct tally *t, struct buf *out);
void tally_write_json(const struct tally *t, struct buf *out);

#endif
