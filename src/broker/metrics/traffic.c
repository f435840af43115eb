#include "broker/metrics/traffic.h"

#include "broker/relay/relay.h"
#include "common/base/clock.h"
#include "common/protocol/properties.h"

/* Neighbours mostly share their topic, so they are counted together. */
void traffic_count_appended(enum series_kind kind, const struct append_batch *batch) {
    struct series_key key = {.kind = kind};
    struct amounts run = {0};
    for (size_t i = 0; i < batch->count; i++) {
        const struct append_item *item = &batch->items[i];
        if (item->status != CRK_OK || item->queue == NULL) continue;
        struct slice topic = queue_topic(item->queue);
        if (!slice_equal(topic, key.topic)) {
            series_add(&key, &run);
            key.topic = topic;
            run.volume = (struct volume){0};
        }
        run.volume.count++;
        run.volume.sum += item->size;
        run.volume.times += !item->joined || run.volume.times == 0;
    }
    series_add(&key, &run);
}

void traffic_count_served(struct slice group, const struct queue *queue, int64_t next, size_t count,
                          size_t bytes) {
    struct series_key key = {.kind = SERIES_SERVED, .topic = queue_topic(queue), .group = group};
    series_add_served(&key, &(struct amounts){.volume = {count, bytes, 1}}, queue_id(queue), next);
}

void traffic_count_verdict(const struct record *half, bool commits) {
    struct series_key key = {.kind = commits ? SERIES_COMMITTED : SERIES_ROLLED_BACK,
                             .topic = properties_get(half->properties, PROPERTY_REAL_TOPIC)};
    series_add_one(&key, half->bytes.size);
    if (!commits) return;
    key.kind = SERIES_VERDICTS;
    series_add_one(&key, (uint64_t)MAX(clock_wall_ms() - half->store_ms, 0) * 1000);
}
