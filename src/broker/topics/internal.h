/* internal.h: what the table of topics and its request handlers share. */
#ifndef CROCKET_BROKER_TOPICS_INTERNAL_H
#define CROCKET_BROKER_TOPICS_INTERNAL_H

#include "broker/catalog/update.h"
#include "broker/topics/system_topics.h"

struct topics {
    const struct broker_config *config;
    struct store *store;
    struct commit_wait *commit_wait;
    struct catalog *catalog;
    _Atomic int64_t queue_count; /* Of all topics in the catalog. */
    struct table system;         /* Of struct system_topic. */
    uv_mutex_t deleted_lock;     /* Guards the next two: the listener can run on any thread. */
    topic_deleted *deleted;
    void *deleted_context;
    topic_announcer *announce;
    void *announce_context;
};

struct update topics_begin_update(struct topics *topics);
/* Counts the queues that `config` adds to the topic. CRK_ELIMIT if there would be too many. */
int topics_reserve_queues(struct topics *topics, struct update *update, struct slice name,
                          const struct topic_config *config, crk_error *err);

#endif
