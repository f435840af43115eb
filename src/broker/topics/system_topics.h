/* system_topics.h: the topics that belong to the broker: those that it has from the start, and
 * names that Apache reserves. Does no I/O.
 * Thread: any, once built. */
#ifndef CROCKET_BROKER_TOPICS_SYSTEM_TOPICS_H
#define CROCKET_BROKER_TOPICS_SYSTEM_TOPICS_H

#include "broker/topics/topics.h"
#include "common/base/table.h"

struct system_topic {
    _Atomic bool built_in; /* Otherwise only the name is taken, and just `internal` counts. */
    struct topic_config config;
};

/* Fills `table` with a `struct system_topic` for each name. Release the values with free(). */
void system_topics_build(struct table *table, const struct broker_config *config);

/* Whether admins must leave the name alone: it is in the table, or has the reserved prefix. */
bool system_topics_reserve(const struct table *table, struct slice name);

#endif
