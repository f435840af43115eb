/* place.h: whether a message is taken, and which queue it goes to. Errors are RocketMQ's results.
 * Thread: a placer belongs to one loop. */
#ifndef CROCKET_BROKER_SEND_PLACE_H
#define CROCKET_BROKER_SEND_PLACE_H

#include "broker/config.h"
#include "broker/send/parse.h"
#include "broker/topics/topics.h"
#include "common/protocol/record.h"

enum {
    /* Kept free in every record for the properties that the broker adds, at the send and whenever
     * it stores the message again, so that what was once accepted always fits. */
    SEND_PROPERTIES_RESERVE = 2 * KIB,
    SEND_PROPERTIES_MAX = RECORD_PROPERTIES_MAX + 1 - SEND_PROPERTIES_RESERVE,
    /* Whatever maxMessageSize says, the record must fit the frame of a pull's reply. */
    SEND_BODY_MAX = FRAME_SIZE_MAX - 64 * KIB,
};

struct placer {
    const struct broker_config *config;
    struct topics *topics;
    uint32_t turn; /* Among the queues, for sends that name none. */
};

/* The checks of a whole send that need no topic, so that a refused send creates none. */
int place_check_send(const struct placer *placer, const struct send_header *header,
                     size_t body_size, crk_error *err);
/* Likewise for one message, alone or in a batch. `draft` has the properties to be stored. */
int place_check_message(const struct placer *placer, const struct record *draft,
                        const struct send_properties *properties, crk_error *err);
/* Sets the draft's topic, queue and sysFlag, creating the topic if that is allowed. */
int place_in_queue(struct placer *placer, const struct send_header *header, struct record *draft,
                   crk_error *err);

#endif
