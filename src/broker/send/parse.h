/* parse.h: what a send asks for, from its header and its properties. Decides nothing.
 * Ownership: the results borrow the bytes that they were parsed from. */
#ifndef CROCKET_BROKER_SEND_PARSE_H
#define CROCKET_BROKER_SEND_PARSE_H

#include "common/protocol/frame.h"

#define PROPERTY_CLUSTER SLICE("CLUSTER")
#define PROPERTY_REGION SLICE("MSG_REGION")
#define PROPERTY_TRACE_ON SLICE("TRACE_ON")

struct send_header {
    struct slice topic, template_topic, properties;
    int32_t template_queues;
    int32_t queue_id; /* Negative leaves the choice to the broker. */
    int32_t sys_flag, flag, reconsume_times;
    int32_t reconsume_times_max; /* Negative if not given. */
    int64_t born_ms;
    bool unit_mode, batch;
};

/* RESULT_INVALID_PARAMETER, naming the field. `topic` is set even then. */
int send_header_parse(const struct frame *frame, struct send_header *header, crk_error *err);

/* The values that the broker acts on, each SLICE_NONE if absent. */
struct send_properties {
    struct slice all;
    struct slice unique_key, wait, transactional, delay_level;
    struct slice timer_delay_s, timer_delay_ms, timer_deliver_ms;
    bool has_stale; /* Some belong to an earlier stay in a broker. */
};

void send_properties_parse(struct slice all, struct send_properties *properties);
/* The properties without the stale ones: the same bytes, or a copy that replaces `scratch`'s. */
struct slice send_properties_fresh(const struct send_properties *properties, struct buf *scratch);

#endif
