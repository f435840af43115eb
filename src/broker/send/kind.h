/* kind.h: what a message's properties make of it: an ordinary message, or one that is held back.
 * Does no I/O. Errors are RocketMQ's results. */
#ifndef CROCKET_BROKER_SEND_KIND_H
#define CROCKET_BROKER_SEND_KIND_H

#include "broker/send/parse.h"
#include "broker/topics/topics.h"

enum hold { HOLD_NONE, HOLD_LEVEL, HOLD_TIMER, HOLD_HALF };

struct kind {
    enum message_type type;
    enum hold hold;   /* A delivery time that has passed holds nothing. */
    int64_t level;    /* HOLD_LEVEL: 1 or more, perhaps past the last. */
    int64_t due_ms;   /* HOLD_TIMER */
    int64_t priority; /* MESSAGE_TYPE_PRIORITY: 0 or more. */
};

/* Refuses what the settings forbid, and what cannot be honoured as the sender meant it. */
int kind_of(const struct broker_config *config, const struct send_header *header,
            const struct send_properties *properties, struct kind *kind, crk_error *err);

/* Whether a topic of `topic_type` takes all of `types`, which has a bit for each message_type. */
int kind_check_types(unsigned types, struct slice topic, enum message_type topic_type,
                     crk_error *err);

#endif
