/* scrape_lag.c: how far each group is behind in each topic for which it has offsets. */
#include <stdlib.h>

#include "broker/groups/groups.h"
#include "broker/metrics/scrape.h"
#include "broker/metrics/sheet.h"
#include "broker/offsets/offset_row.h"
#include "broker/pop/revive.h"
#include "common/base/clock.h"

enum figure { LAG, IN_FLIGHT, READY, LAG_MS, QUEUEING_MS, FIGURES };

static const struct {
    const char *name, *help;
} metrics[FIGURES] = {
    [LAG] = {"rocketmq_consumer_lag_messages", "Messages that the group has not finished."},
    [IN_FLIGHT] = {"rocketmq_consumer_inflight_messages", "Those that it has been given."},
    [READY] = {"rocketmq_consumer_ready_messages", "Those that it has yet to be given."},
    [LAG_MS] = {"rocketmq_consumer_lag_latency_milliseconds",
                "Age of the oldest message that the group has not finished."},
    [QUEUEING_MS] = {"rocketmq_consumer_queueing_latency_milliseconds",
                     "Age of the oldest message that the group has yet to be given."},
};

struct position {
    int64_t committed;
    bool was_reset; /* So what has been served says nothing. */
};

/* A row of offsets, copied so that no lock is held while the log is read. */
struct pair {
    struct slice topic, group;
    int64_t generation;
    size_t count;
    struct position queues[];
};

/* A group's popped messages of one topic that await their acks, and the first to be popped. */
struct unacked {
    int64_t count, pop_ms, offset;
    int32_t queue_id;
};

struct survey {
    const struct monitored *broker;
    struct store_reader *reader; /* NULL once rows overflow, which bounds the reads. */
    int64_t now_ms;
    struct pair **pairs;
    size_t count, capacity;
    struct table unacked; /* By "topic@group". */
    struct buf key;
    struct sheet sheet;
};

static void copy_pair(void *context, struct slice topic, struct slice group,
                      const struct offset_row *row) {
    struct survey *s = context;
    size_t size = sizeof(struct pair) + row->count * sizeof(struct position);
    struct pair *pair = mem_alloc(size + topic.size + group.size);
    *pair = (struct pair){topic, group, row->generation, row->count};
    uint8_t *room = (uint8_t *)pair + size;
    slice_relocate(&pair->topic, &room);
    slice_relocate(&pair->group, &room);
    for (int32_t id = 0; (size_t)id < row->count; id++) {
        const struct fence *fence = offset_row_fence(row, id);
        pair->queues[id] =
            (struct position){offset_row_get(row, id), fence != NULL && fence_is_waiting(fence)};
    }
    ARRAY_RESERVE(s->pairs, s->capacity, s->count + 1);
    s->pairs[s->count++] = pair;
}

static int compare_pairs(const void *left, const void *right) {
    const struct pair *a = *(struct pair *const *)left, *b = *(struct pair *const *)right;
    int order = slice_compare(a->group, b->group);
    return order != 0 ? order : slice_compare(a->topic, b->topic);
}

static struct slice key_of(struct survey *s, struct slice topic, struct slice group) {
    s->key.size = 0;
    buf_printf(&s->key, "%.*s@%.*s", SLICE_ARG(topic), SLICE_ARG(group));
    return buf_slice(&s->key);
}

static void note_checkpoint(void *context, const struct note *checkpoint) {
    struct survey *s = context;
    struct slice key = key_of(s, checkpoint->topic, checkpoint->group);
    struct unacked *u = table_get(&s->unacked, key);
    if (u == NULL) table_put(&s->unacked, key, u = mem_alloc(sizeof *u));
    for (size_t i = 0; i < checkpoint->count; i++) {
        if (checkpoint->acked >> i & 1) continue;
        if (u->count++ == 0 || checkpoint->pop_ms < u->pop_ms)
            *u = (struct unacked){u->count, checkpoint->pop_ms, checkpoint->offsets[i],
                                  checkpoint->queue_id};
    }
}

static void raise_age(struct survey *s, int64_t *age_ms, struct queue *queue, int64_t offset) {
    if (s->reader == NULL || offset >= queue_max_offset(queue)) return;
    struct record record;
    if (store_read_one(s->reader, queue, offset, &record, &(crk_error){0}) == CRK_OK)
        *age_ms = MAX(*age_ms, s->now_ms - record.store_ms);
    store_reader_release(s->reader);
}

static void add_queue(struct survey *s, const struct pair *pair, int32_t id, int64_t *figures) {
    struct queue *queue = store_find_queue(s->broker->store, pair->topic, id);
    if (queue == NULL) return;
    struct position at = (size_t)id < pair->count ? pair->queues[id] : (struct position){0};
    struct series_key key = {.kind = SERIES_SERVED, .topic = pair->topic, .group = pair->group};
    int64_t served = at.was_reset ? 0 : series_served_offset(&key, id);
    int64_t first = queue_min_offset(queue), end = queue_max_offset(queue);
    int64_t committed = MIN(MAX(at.committed, first), end);
    served = MIN(MAX(served, committed), end);
    figures[LAG] += end - committed;
    figures[IN_FLIGHT] += served - committed;
    figures[READY] += end - served;
    raise_age(s, &figures[LAG_MS], queue, committed);
    raise_age(s, &figures[QUEUEING_MS], queue, served);
}

/* A pop commits at once, so what it has handed out lies behind the offset. */
static void add_unacked(struct survey *s, const struct pair *pair, int64_t *figures) {
    const struct unacked *u = table_get(&s->unacked, key_of(s, pair->topic, pair->group));
    if (u == NULL || u->count == 0) return;
    figures[LAG] += u->count;
    figures[IN_FLIGHT] += u->count;
    raise_age(s, &figures[LAG_MS], store_find_queue(s->broker->store, pair->topic, u->queue_id),
              u->offset);
}

static void add_pair(struct survey *s, const struct pair *pair) {
    struct topic_config topic;
    struct group_config group;
    if (!topics_find(s->broker->topics, pair->topic, &topic) || topic.internal ||
        topic.generation != pair->generation ||
        !groups_find(s->broker->groups, pair->group, &group))
        return;
    if (sheet_is_full(&s->sheet)) s->reader = NULL;
    label_consumption(s->broker, &s->sheet.labels, pair->topic, pair->group);
    int64_t *figures = sheet_row(&s->sheet);
    for (int32_t id = 0; id < topic.read_queues; id++) add_queue(s, pair, id, figures);
    add_unacked(s, pair, figures);
}

static void write_figures(struct exposition *e, const struct sheet *sheet) {
    for (size_t i = 0; i < FIGURES; i++) {
        exposition_begin(e, metrics[i].name, "gauge", metrics[i].help);
        TABLE_FOR_EACH (row, &sheet->rows)
            exposition_sample(e, row->key, ((const int64_t *)row->value)[i]);
    }
}

void scrape_lag(const struct monitored *broker, struct exposition *e) {
    struct store_reader *reader = store_reader_create(broker->store, true);
    struct survey s = {.broker = broker,
                       .reader = reader,
                       .now_ms = clock_wall_ms(),
                       .sheet.row_size = FIGURES * sizeof(int64_t)};
    offsets_for_each(broker->offsets, copy_pair, &s);
    reviver_for_each(broker->reviver, note_checkpoint, &s);
    /* So that the same pairs have rows of their own in every scrape. */
    if (s.count > 1) qsort(s.pairs, s.count, sizeof(struct pair *), compare_pairs);
    for (size_t i = 0; i < s.count; i++) {
        add_pair(&s, s.pairs[i]);
        free(s.pairs[i]);
    }
    write_figures(e, &s.sheet);
    sheet_free(&s.sheet);
    buf_free(&s.key);
    table_free(&s.unacked, free);
    free(s.pairs);
    store_reader_free(reader);
}
