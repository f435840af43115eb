#include "broker/export/undrained.h"

#include <stdlib.h>

#include "broker/catalog/catalog.h"
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/offsets/offsets.h"
#include "broker/pop/in_flight.h"
#include "broker/pop/revive.h"
#include "broker/timers/timers.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"

#define DRAIN "drain before a return to Apache RocketMQ 4.9: "

struct timer_counts {
    int64_t timers, pops;
};

static int count_timer(void *context, const struct pending_timer *timer, crk_error *err) {
    (void)err;
    struct timer_counts *counts = context;
    if (slice_starts_with(timer->real_topic, SLICE(REVIVE_TOPIC_PREFIX)))
        counts->pops++;
    else
        counts->timers++;
    return CRK_OK;
}

/* The cursor names the last record that is done with. */
static int64_t count_unrevived(struct store *store, const struct document_owners *owners,
                               const char *cluster) {
    char *name = mem_printf(REVIVE_TOPIC_PREFIX "%s", cluster);
    struct topic_config config = {.generation = TOPIC_GENERATION_BUILT_IN};
    topics_find(owners->topics, slice_text(name), &config);
    int64_t count = 0;
    for (int32_t id = 0; id < REVIVE_QUEUES_MAX; id++) {
        struct offset_key key = {REVIVE_GROUP, slice_text(name), config.generation, id};
        const struct queue *queue = store_find_queue(store, key.topic, id);
        int64_t last = -1, end = queue_max_offset(queue);
        offsets_find(owners->offsets, &key, &last);
        if (last < end) count += end - MAX(last + 1, queue_min_offset(queue));
    }
    free(name);
    return count;
}

/* The group of %RETRY%group_topic or %RETRY%group+topic, or SLICE_NONE. */
static struct slice pop_retry_group(const struct document_owners *owners, struct slice name) {
    if (!slice_starts_with(name, SLICE(RETRY_TOPIC_PREFIX))) return SLICE_NONE;
    struct slice rest = slice_skip(name, strlen(RETRY_TOPIC_PREFIX));
    for (size_t i = 0; i < rest.size; i++) {
        if (rest.data[i] != '_' && rest.data[i] != '+') continue;
        struct slice group = slice_of(rest.data, i);
        if (groups_find(owners->groups, group, &(struct group_config){0}) &&
            topics_find(owners->topics, slice_skip(rest, i + 1), &(struct topic_config){0}))
            return group;
    }
    return SLICE_NONE;
}

static void warn_of_topic(struct store *store, const struct document_owners *owners,
                          struct slice name) {
    struct slice group = pop_retry_group(owners, name);
    struct topic_config config;
    if (!topics_find(owners->topics, name, &config)) return;
    int64_t held = 0, unread = 0;
    for (int32_t id = 0; id < MAX(config.read_queues, config.write_queues); id++) {
        const struct queue *queue = store_find_queue(store, name, id);
        struct offset_key key = {group, name, config.generation, id};
        int64_t min = queue_min_offset(queue), max = queue_max_offset(queue), offset = 0;
        held += max - min;
        if (group.data == NULL) continue;
        offsets_find(owners->offsets, &key, &offset);
        unread += MAX(max - MAX(offset, min), 0);
    }
    if (unread > 0)
        log_warn(DRAIN "%jd in the POP retry topic %.*s", (intmax_t)unread, SLICE_ARG(name));
    if (held > 0 && name.size > TOPIC_NAME_MAX)
        log_warn(DRAIN "%jd in %.*s, whose name is too long for 4.9 to read its records",
                 (intmax_t)held, SLICE_ARG(name));
}

int undrained_warn(const struct broker_config *config, struct store *store,
                   const struct document_owners *owners, struct timers *timers, crk_error *err) {
    struct timer_counts counts = {.pops = count_unrevived(store, owners, config->cluster_name)};
    if (queue_max_offset(store_find_queue(store, SLICE(TIMER_TOPIC), 0)) > 0 &&
        timers_walk_pending(timers, count_timer, &counts, err) != CRK_OK)
        return err->code;
    if (counts.timers > 0) log_warn(DRAIN "%jd pending timers", (intmax_t)counts.timers);
    if (counts.pops > 0)
        log_warn(DRAIN "POP messages in flight, in %jd checkpoints and acks",
                 (intmax_t)counts.pops);
    struct catalog_view view = catalog_view_since(topics_catalog(owners->topics), 0);
    for (size_t i = 0; i < view.count; i++) warn_of_topic(store, owners, view.items[i]->name);
    catalog_view_free(&view);
    return CRK_OK;
}
