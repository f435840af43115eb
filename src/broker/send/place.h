/* place.h: whether a message is taken, and which queue it goes to. Errors are RocketMQ's results.
 * Thread: a placer belongs to one loop. */
#ifndef CROCKET_BROKER_SEND_PLACE_H
#define CROCKET_BROKER_SEND_PLACE_H

#include "broker/config.h"
#include "broker/send/kind.h"
#include "broker/send/send.h"
#include "common/protocol/record.h"

enum {
    /* Kept free in every record for the properties that the broker adds, at the send and whenever
     * it stores the message again, so that what was once accepted always fits. */
    SEND_PROPERTIES_RESERVE = 2 * KIB,
    SEND_PROPERTIES_MAX = RECORD_PROPERTIES_MAX + 1 - SEND_PROPERTIES_RESERVE,
    /* The part of the reserve for what a consumer adds when it sends a message for a retry. */
    SEND_RETRY_ALLOWANCE = 768,
    /* Whatever maxMessageSize says, the record must fit the frame of a pull's reply. */
    SEND_BODY_MAX = FRAME_SIZE_MAX - 64 * KIB,
};

struct placer {
    const struct send_needs *needs;
    uint32_t turn; /* Among the queues, for sends that name none. */
};

/* The checks of a whole send that need no topic, so that a refused send creates none. */
int place_check_send(const struct placer *placer, const struct send_header *header,
                     size_t body_size, crk_error *err);
/* Likewise for one message, alone or in a batch. `draft` has the properties to be stored. */
int place_check_size(const struct placer *placer, const struct send_header *header,
                     const struct record *draft, crk_error *err);

/* What the messages of a send ask of their topic. */
struct placing {
    unsigned types;   /* A bit for each message_type among them. */
    int64_t priority; /* Chooses the queue, unless it is negative. */
};

/* Sets the draft's topic, queue and sysFlag, creating the topic if that is allowed. */
int place_in_queue(struct placer *placer, const struct send_header *header,
                   const struct placing *placing, struct record *draft, crk_error *err);

/* Whether the send is a retry that must become a dead letter. */
int place_judge_retry(struct placer *placer, const struct send_header *header, bool *dead,
                      crk_error *err);
/* Aims such a draft at its group's dead-letter topic, whose name replaces what `name` holds. */
int place_among_dead(struct placer *placer, struct record *draft, struct buf *name, crk_error *err);

#endif
