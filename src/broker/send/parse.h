/* parse.h: what a send asks for, from its header and its properties. Decides nothing.
 * Ownership: the results borrow the bytes that they were parsed from. */
#ifndef CROCKET_BROKER_SEND_PARSE_H
#define CROCKET_BROKER_SEND_PARSE_H

#include "common/protocol/frame.h"

#define PROPERTY_CLUSTER SLICE("CLUSTER")
#define PROPERTY_REGION SLICE("MSG_REGION")
#define PROPERTY_TRACE_ON SLICE("TRACE_ON")
#define PROPERTY_TIMER_DELAY_S SLICE("TIMER_DELAY_SEC")
#define PROPERTY_TIMER_DELAY_MS SLICE("TIMER_DELAY_MS")
#define PROPERTY_TIMER_DELIVER_MS SLICE("TIMER_DELIVER_MS")
#define PROPERTY_HALF_ID SLICE("__transactionId__")

struct send_header {
    struct slice group, topic, template_topic, properties;
    int32_t template_queues;
    int32_t queue_id; /* Negative leaves the choice to the broker. */
    int32_t sys_flag, flag, reconsume_times;
    int32_t reconsume_times_max; /* Negative if not given. */
    int64_t born_ms;
    bool unit_mode, batch;
};

/* RESULT_INVALID_PARAMETER, naming the field. `topic` is set even then. */
int send_header_parse(const struct frame *frame, struct send_header *header, crk_error *err);

/* Properties that are not stored, by the reason. */
enum {
    DROP_BROKERS = 1, /* Only a broker sets them: they are from an earlier stay, or forged. */
    DROP_RELATIVE_TIMER = 2, /* It has been waited for already. */
    DROP_HOLDS = 4,          /* Whatever would hold a message back. */
    DROP_PRIORITY = 8,
};

/* The values that the broker acts on, each SLICE_NONE if absent. */
struct send_properties {
    struct slice all;
    struct slice unique_key, wait, transactional, delay_level;
    struct slice timer_delay_s, timer_delay_ms, timer_deliver_ms, timer_delete_key;
    struct slice sharding_key, priority;
    unsigned drops;
};

void send_properties_parse(struct slice all, struct send_properties *properties);
/* The properties without the dropped ones: the same bytes, or a copy that replaces `scratch`'s. */
struct slice send_properties_fresh(const struct send_properties *properties, struct buf *scratch);

#endif
