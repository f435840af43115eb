/* queues.h: questions about what the store holds: a queue's bounds, offsets by time, a topic's
 * statistics, and a message by its place in the log. A queue that does not exist reads as empty.
 * Thread: a loop, apart from create and free. */
#ifndef CROCKET_BROKER_QUEUES_QUEUES_H
#define CROCKET_BROKER_QUEUES_QUEUES_H

#include "common/net/request.h"

struct broker_config;
struct queues;
struct readers;
struct store;
struct topics;

struct queues *queues_create(const struct broker_config *config, struct store *store,
                             struct readers *readers, struct topics *topics);
void queues_free(struct queues *queues); /* After readers_stop. */

request_handler queues_handle_offset_at_time; /* REQ_SEARCH_OFFSET_BY_TIMESTAMP */
request_handler queues_handle_max_offset;     /* REQ_GET_MAX_OFFSET */
request_handler queues_handle_min_offset;     /* REQ_GET_MIN_OFFSET */
request_handler queues_handle_earliest_time;  /* REQ_GET_EARLIEST_MSG_STORETIME */
request_handler queues_handle_view_message;   /* REQ_VIEW_MESSAGE_BY_ID */
request_handler queues_handle_topic_stats;    /* REQ_GET_TOPIC_STATS_INFO */

#endif
