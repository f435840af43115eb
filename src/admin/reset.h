/* reset.h: moving a group's offsets on all the brokers of a topic, or seeing what that would do.
 * Ownership: a zeroed report is empty; free it after a failure too.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_RESET_H
#define CROCKET_ADMIN_RESET_H

#include "admin/offsets.h"
#include "common/protocol/json_writer.h"

enum { RESET_NO_OFFSET = OFFSET_ABSENT };

struct queue_move {
    char *broker_name;
    int32_t queue_id;
    int64_t from, to; /* `from` is RESET_NO_OFFSET if the group had none. */
};

struct reset_report {
    struct queue_move *moves; /* By broker and queue. */
    size_t count, capacity;
};

/* Adds the moves on one master, which has `queue_count` queues of the topic to read. A dry run
 * changes nothing. */
int admin_reset_at(struct remoting *r, const char *broker_name, const char *address,
                   int32_t queue_count, const struct reset_spec *spec, bool dry_run,
                   struct reset_report *report, crk_error *err);
/* On every master of the topic. It goes on after a broker fails, and then fails, naming it. */
int admin_reset(struct remoting *r, const struct reset_spec *spec, bool dry_run,
                struct reset_report *report, crk_error *err);
void reset_report_free(struct reset_report *report);

/* Into the open object: "skipped" and "repeated", the numbers of messages, and "queues":
 * [{"brokerName", "queueId", "previousOffset" (null if it had none), "offset"}]. */
void reset_report_write_json(const struct reset_report *report, struct json_writer *w);
void reset_report_count(const struct reset_report *report, int64_t *skipped, int64_t *repeated);

#endif
