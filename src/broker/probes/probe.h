/* probe.h: one request, put to one or more consumers, each on its own connection's loop.
 * Ownership: once launched, it frees itself after the reply. */
#ifndef CROCKET_BROKER_PROBES_PROBE_H
#define CROCKET_BROKER_PROBES_PROBE_H

#include <stdatomic.h>

#include "broker/clients/clients.h"
#include "broker/probes/probes.h"
#include "broker/readers/readers.h"

struct probes {
    struct probe_needs needs;
    atomic_size_t held_bytes;
};

struct probe;

struct question {
    struct task task;
    struct probe *probe;
    const struct named_client *client;
    struct frame *answer; /* Or NULL, for this cause: */
    crk_error failure;
};

struct probe_kind {
    int32_t code; /* Of the request to the consumer. */
    uint64_t timeout_ms;
    void (*ask)(const struct probe *probe, struct frame_writer *w); /* Fields and body. */
    /* Writes a whole reply, on the loop of the last consumer to answer. */
    int (*conclude)(const struct probe *probe, struct buf *out, crk_error *err);
};

struct probe {
    struct probes *probes;
    const struct probe_kind *kind;
    struct reply_to reply_to;
    struct frame *request; /* A copy, without its body. */
    struct named_client *clients;
    struct question *questions; /* One for each client. */
    size_t count;
    atomic_size_t unanswered, held_bytes;
    /* For a question about a message: */
    struct cold_read cold;
    struct permit *permit;
    int64_t log_offset;
    struct buf record;
    crk_error read_error;
};

/* For the consumer of `group` that has this id or, if it is empty, for all of them. */
int probe_create(struct probes *probes, const struct probe_kind *kind,
                 const struct request *request, struct slice group, struct slice client_id,
                 struct probe **probe, crk_error *err);
/* Counts memory that it keeps until its end. RESULT_SYSTEM_BUSY if all probes have too much. */
int probe_hold(struct probe *probe, size_t bytes, crk_error *err);
void probe_launch(struct probe *probe);
void probe_free(struct probe *probe); /* One that is not launched. */

#endif
