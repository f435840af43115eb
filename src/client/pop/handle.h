/* handle.h: what names one delivery of a popped message to its broker, which knows it as POP_CK or
 * extraInfo: "start popTime invisibleTime reviveQid kind brokerName queueId offset".
 * Does no I/O. Thread: any. */
#ifndef CROCKET_CLIENT_POP_HANDLE_H
#define CROCKET_CLIENT_POP_HANDLE_H

#include "common/protocol/frame.h"
#include "common/protocol/record.h"

/* Which topic the message lies in. */
enum pop_origin { POP_FROM_TOPIC, POP_FROM_RETRY, POP_FROM_RETRY_V2 };

struct pop_handle {
    int64_t start; /* Where the pop began in that queue. */
    int64_t pop_ms, invisible_ms, revive_queue;
    int64_t origin; /* An `enum pop_origin`. */
    struct slice broker_name;
    int64_t queue_id, offset;
};

bool pop_handle_parse(struct slice text, struct pop_handle *h); /* Borrows from `text`. */
char *pop_handle_format(const struct pop_handle *h);            /* The caller frees it. */
/* The topic that `origin` stands for. The caller frees it. */
char *pop_handle_topic(const struct pop_handle *h, struct slice group, struct slice topic);

/* Takes the times and the revive queue from the reply to a pop or a change of invisible time. */
int pop_handle_read_lease(struct pop_handle *h, const struct frame *reply, crk_error *err);
/* Completes a handle that has its lease and broker name, for one record of a pop's reply. */
int pop_handle_locate(struct pop_handle *h, const struct frame *reply, struct slice topic,
                      const struct record *record, crk_error *err);

#endif
