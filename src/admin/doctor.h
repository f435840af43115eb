/* doctor.h: examines a cluster and explains what is wrong with it. Changes nothing.
 * Ownership: free the diagnosis after a failure too.
 * Thread: any but the client's loop. Blocks; for `watch_ms` too, if anything is behind. */
#ifndef CROCKET_ADMIN_DOCTOR_H
#define CROCKET_ADMIN_DOCTOR_H

#include "client/remoting.h"
#include "common/protocol/json_writer.h"

/* Stock consumers first commit ten seconds after they start, and then every five. Over less than
 * that a healthy one looks stuck. */
#define DOCTOR_WATCH_DEFAULT_MS 11000
enum { DOCTOR_FINDINGS_MAX = 1000 };

struct doctor_options {
    const char *topic, *group; /* NULL for all. Servers are examined in any case. */
    int64_t watch_ms;
    void (*waiting)(void *context, int64_t wait_ms); /* Called before that wait. May be NULL. */
    void *context;
};

struct finding {
    const char *kind; /* For scripts; docs/doctor.md lists them. */
    bool is_problem;  /* Otherwise a note. */
    char *subject, *explanation, *advice;
};

struct diagnosis {
    struct finding *findings;
    size_t count, capacity;
    size_t problems, omitted;       /* Both count those beyond DOCTOR_FINDINGS_MAX. */
    size_t brokers, topics, groups; /* How many were examined. */
};

/* Fails only if it cannot begin. A server that does not answer is a finding. */
int admin_doctor(struct remoting *r, const struct doctor_options *options,
                 struct diagnosis *diagnosis, crk_error *err);
void diagnosis_free(struct diagnosis *diagnosis);

/* Into the open object: "problems", "omitted", "examined":{"brokers", "topics", "groups"} and
 * "findings":[{"kind", "severity", "subject", "explanation", "advice"}]. */
void diagnosis_write_json(const struct diagnosis *diagnosis, struct json_writer *w);

#endif
