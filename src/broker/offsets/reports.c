/* Offsets in bulk: all of them, and one group's progress. */
#include <stdlib.h>

#include "broker/clients/clients.h"
#include "broker/config.h"
#include "broker/metrics/series.h"
#include "broker/offsets/internal.h"
#include "broker/topics/topics.h"
#include "common/base/table.h"
#include "common/protocol/json_writer.h"

struct row_copy {
    char *topic, *group;
    struct offset_row row;
};

/* Rows are copied out, so that no lock of the table is held while topics or the log are read. */
struct row_copies {
    struct row_copy *items;
    size_t count, capacity;
};

static bool copy_row(void *context, struct slice topic, struct slice group,
                     struct offset_row *row) {
    struct row_copies *copies = context;
    ARRAY_RESERVE(copies->items, copies->capacity, copies->count + 1);
    struct row_copy *copy = &copies->items[copies->count++];
    *copy = (struct row_copy){slice_dup(topic), slice_dup(group), *row};
    copy->row.capacity = row->count;
    copy->row.offsets = mem_resize(NULL, row->count, sizeof *row->offsets);
    memcpy(copy->row.offsets, row->offsets, row->count * sizeof *row->offsets);
    copy->row.fences = NULL; /* They stay the table's. */
    copy->row.fence_count = copy->row.fence_capacity = 0;
    return false;
}

static int compare_copies(const void *left, const void *right) {
    const struct row_copy *a = left, *b = right;
    int order = strcmp(a->topic, b->topic);
    return order != 0 ? order : strcmp(a->group, b->group);
}

static void copy_free(struct row_copy *copy) {
    free(copy->topic);
    free(copy->group);
    offset_row_clear(&copy->row);
}

static void copies_free(struct row_copies *copies) {
    for (size_t i = 0; i < copies->count; i++) copy_free(&copies->items[i]);
    free(copies->items);
}

/* The matching rows that belong to their topic as it is now, in order. */
static struct row_copies copy_rows(struct offsets *offsets, struct slice topic,
                                   struct slice group) {
    struct row_copies copies = {0};
    offset_table_visit(offsets->table, topic, group, copy_row, &copies);
    size_t kept = 0;
    for (size_t i = 0; i < copies.count; i++) {
        struct row_copy *copy = &copies.items[i];
        struct topic_config config;
        /* An export of everything keeps the cursors of Apache's topics that we do not have. */
        bool whole = topic.data == NULL && group.data == NULL;
        if (topics_find(offsets->topics, slice_text(copy->topic), &config)
                ? config.generation == copy->row.generation
                : whole && copy->row.generation == TOPIC_GENERATION_BUILT_IN)
            copies.items[kept++] = *copy;
        else
            copy_free(copy);
    }
    copies.count = kept;
    if (kept > 1) qsort(copies.items, kept, sizeof *copies.items, compare_copies);
    return copies;
}

static void write_row(const struct row_copy *copy, struct json_writer *w) {
    char *key = mem_printf("%s@%s", copy->topic, copy->group);
    json_begin_object(w, key);
    for (int32_t id = 0; (size_t)id < copy->row.count; id++) {
        int64_t offset = offset_row_get(&copy->row, id);
        if (offset == OFFSET_NONE) continue;
        json_key_int(w, id, true);
        json_add_int(w, NULL, offset);
    }
    json_end_object(w);
    free(key);
}

void offsets_write_json(struct offsets *offsets, struct buf *out) {
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "dataVersion");
    json_add_int(&w, "counter", (int64_t)offsets_version(offsets));
    json_add_int(&w, "stateVersion", 0);
    json_add_int(&w, "timestamp", offsets->created_ms);
    json_end_object(&w);
    json_begin_object(&w, "offsetTable");
    struct row_copies copies = copy_rows(offsets, SLICE_NONE, SLICE_NONE);
    for (size_t i = 0; i < copies.count; i++) write_row(&copies.items[i], &w);
    copies_free(&copies);
    json_end_object(&w);
    json_end_object(&w);
}

static int answer_get_all(const struct lookup *lookup, crk_error *err) {
    (void)err;
    frame_body(lookup->reply);
    offsets_write_json(lookup->service, lookup->reply->out);
    return CRK_OK;
}

int offsets_handle_get_all(void *service, struct request *request, crk_error *err) {
    struct offsets *offsets = service;
    return readers_look_up_cold(offsets->readers, request, answer_get_all, offsets, err);
}

struct consume_stats {
    struct offsets *offsets;
    struct store_reader *reader;
    struct slice group;
    struct json_writer w;
    struct table reported; /* Topics. */
    double rate;
    struct offset_totals totals;
};

static int64_t stored_at_ms(struct store_reader *reader, struct queue *queue, int64_t offset) {
    struct record record;
    crk_error err;
    if (queue == NULL || offset < 0 ||
        store_read_one(reader, queue, offset, &record, &err) != CRK_OK)
        return 0;
    return record.store_ms;
}

static void write_queue(struct consume_stats *p, struct slice topic, int32_t id, int64_t offset) {
    struct json_writer *w = &p->w;
    struct queue *queue = store_find_queue(p->offsets->store, topic, id);
    json_begin_object(w, NULL);
    json_add_text(w, "brokerName", p->offsets->config->broker_name);
    json_add_int(w, "queueId", id);
    json_add(w, "topic", topic);
    json_end_object(w);
    json_key_from_value(w);
    json_begin_object(w, NULL);
    json_add_int(w, "brokerOffset", queue_max_offset(queue));
    json_add_int(w, "consumerOffset", offset);
    json_add_int(w, "lastTimestamp", stored_at_ms(p->reader, queue, offset - 1));
    struct series_key served = {.kind = SERIES_SERVED, .topic = topic, .group = p->group};
    int64_t pulled = MIN(series_served_offset(&served, id), queue_max_offset(queue));
    json_add_int(w, "pullOffset", MAX(offset, pulled));
    json_end_object(w);
    p->totals.lag += queue_max_offset(queue) - offset;
    p->totals.in_flight += MAX(pulled - offset, 0);
}

static void write_topic(struct consume_stats *p, struct slice topic) {
    struct topic_config config;
    if (p->w.out->size > FRAME_SIZE_MAX || !topics_find(p->offsets->topics, topic, &config) ||
        table_put(&p->reported, topic, p) != NULL)
        return;
    struct row_copies copies = copy_rows(p->offsets, topic, p->group);
    struct offset_row row = copies.count > 0 ? copies.items[0].row : (struct offset_row){0};
    for (int32_t id = 0; id < config.read_queues; id++)
        write_queue(p, topic, id, MAX(offset_row_get(&row, id), 0));
    struct recent recent[PERIOD_LENGTHS];
    if (series_recent(&(struct series_key){SERIES_SERVED, 0, topic, p->group}, recent))
        p->rate += recent_rate(&recent[LAST_MINUTE]);
    copies_free(&copies);
}

/* A group that is online is not charged with the backlog of a topic that it has given up. */
static void write_topic_if_wanted(struct consume_stats *p, struct slice topic) {
    bool to_topic;
    if (!clients_group_subscribes(p->offsets->clients, p->group, topic, &to_topic) || to_topic)
        write_topic(p, topic);
}

static void write_topics(struct consume_stats *p, const struct frame *frame) {
    struct slice list = frame_field(frame, "topicList"), topic = frame_field(frame, "topic");
    if (list.size > 0) {
        while (slice_split(&list, ';', &topic)) write_topic(p, topic);
    } else if (slice_trim(topic).size > 0) {
        write_topic_if_wanted(p, topic);
    } else {
        struct row_copies copies = copy_rows(p->offsets, SLICE_NONE, p->group);
        for (size_t i = 0; i < copies.count; i++)
            write_topic_if_wanted(p, slice_text(copies.items[i].topic));
        copies_free(&copies);
    }
}

static int answer_consume_stats(const struct lookup *lookup, crk_error *err) {
    struct args args = {lookup->frame, err, CRK_OK};
    struct consume_stats p = {.offsets = lookup->service,
                              .reader = lookup->reader,
                              .group = args_text(&args, "consumerGroup"),
                              .w.out = lookup->reply->out};
    if (args.status != CRK_OK) return args.status;
    frame_body(lookup->reply);
    json_begin_object(&p.w, NULL);
    json_begin_object(&p.w, "offsetTable");
    write_topics(&p, lookup->frame);
    json_end_object(&p.w);
    json_add_real(&p.w, "consumeTps", p.rate);
    json_end_object(&p.w);
    table_free(&p.reported, NULL);
    return CRK_OK;
}

int offsets_handle_consume_stats(void *service, struct request *request, crk_error *err) {
    struct offsets *offsets = service;
    return readers_look_up_cold(offsets->readers, request, answer_consume_stats, offsets, err);
}

void offsets_write_progress(struct offsets *offsets, struct store_reader *reader,
                            const struct offset_key *pair, struct json_writer *w,
                            struct offset_totals *totals) {
    struct consume_stats p = {offsets, reader, pair->group, *w, .totals = *totals};
    json_begin_object(&p.w, NULL);
    json_begin_object(&p.w, "offsetTable");
    write_topic(&p, pair->topic);
    json_end_object(&p.w);
    json_add_real(&p.w, "consumeTps", p.rate);
    json_end_object(&p.w);
    table_free(&p.reported, NULL);
    *w = p.w;
    *totals = p.totals;
}

static bool write_group_name(void *context, struct slice topic, struct slice group,
                             struct offset_row *row) {
    (void)topic;
    (void)row;
    json_add(context, NULL, group);
    return false;
}

static int look_up_topic_groups(const struct lookup *l, crk_error *err) {
    const struct offsets *offsets = l->service;
    struct args a = {l->frame, err, CRK_OK};
    struct slice topic = args_text(&a, "topic");
    if (a.status != CRK_OK) return a.status;
    frame_body(l->reply);
    struct json_writer w = {.out = l->reply->out};
    json_begin_object(&w, NULL);
    json_begin_array(&w, "groupList");
    offset_table_visit(offsets->table, topic, SLICE_NONE, write_group_name, &w);
    json_end_array(&w);
    json_end_object(&w);
    return CRK_OK;
}

int offsets_handle_topic_groups(void *service, struct request *request, crk_error *err) {
    struct offsets *offsets = service;
    return readers_look_up_cold(offsets->readers, request, look_up_topic_groups, offsets, err);
}
