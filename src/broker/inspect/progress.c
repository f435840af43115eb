/* Reports about groups' offsets. */
#include <stdlib.h>

#include "broker/clients/clients.h"
#include "broker/config.h"
#include "broker/identity.h"
#include "broker/inspect/internal.h"
#include "broker/offsets/offsets.h"
#include "broker/topics/topics.h"
#include "common/base/clock.h"
#include "common/protocol/message_queue.h"

enum { NO_TIME = -1 };

static int find_topic(const struct inspector *in, struct offset_key *key, int32_t *queue_count,
                      crk_error *err) {
    struct topic_config topic;
    if (!topics_find(in->topics, key->topic, &topic))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic %.*s does not exist",
                        SLICE_ARG(key->topic));
    key->topic_generation = topic.generation;
    *queue_count = MAX(topic.read_queues, topic.write_queues);
    return CRK_OK;
}

static int64_t stored_ms(const struct lookup *l, struct queue *queue, int64_t offset) {
    struct record record;
    int status = store_read_one(l->reader, queue, offset, &record, &(crk_error){0});
    return status == CRK_OK ? record.store_ms : NO_TIME;
}

static void write_span(const struct lookup *l, const struct offset_key *key,
                       struct json_writer *w) {
    const struct inspector *in = l->service;
    struct queue *queue = store_find_queue(in->store, key->topic, key->queue_id);
    int64_t min = queue_min_offset(queue), offset = 0;
    offsets_find(in->offsets, key, &offset);
    int64_t next_ms = stored_ms(l, queue, MAX(offset, min));
    json_begin_object(w, NULL);
    json_add_int(w, "consumeTimeStamp", stored_ms(l, queue, offset > 0 ? offset - 1 : min));
    json_add_int(w, "delayTime", next_ms == NO_TIME ? 0 : MAX(clock_wall_ms() - next_ms, 0));
    json_add_int(w, "maxTimeStamp", stored_ms(l, queue, queue_max_offset(queue) - 1));
    message_queue_write(
        w, "messageQueue",
        &(struct message_queue){key->topic, slice_text(in->config->broker_name), key->queue_id});
    json_add_int(w, "minTimeStamp", stored_ms(l, queue, min));
    json_end_object(w);
}

static int report_time_span(const struct lookup *l, crk_error *err) {
    struct args a = {l->frame, err, CRK_OK};
    struct offset_key key = {.group = args_text(&a, "group"), .topic = args_text(&a, "topic")};
    int32_t count;
    if (a.status != CRK_OK || find_topic(l->service, &key, &count, err) != CRK_OK) return err->code;
    struct json_writer w = inspect_begin(l);
    json_begin_array(&w, "consumeTimeSpanSet");
    for (; key.queue_id < count && w.out->size <= FRAME_SIZE_MAX; key.queue_id++)
        write_span(l, &key, &w);
    json_end_array(&w);
    json_end_object(&w);
    return CRK_OK;
}

int inspect_handle_time_span(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_time_span, err);
}

static bool is_listed(struct slice list, struct slice name) {
    for (struct slice item; slice_split(&list, ',', &item);)
        if (slice_equal(item, name)) return true;
    return false;
}

/* Lowers each queue's entry to the group's offset, unless that has expired. */
static void lower_to_group(const struct inspector *in, struct offset_key key, int64_t *lowest,
                           int32_t count) {
    for (int64_t offset; key.queue_id < count; key.queue_id++)
        if (offsets_find(in->offsets, &key, &offset) &&
            offset >= queue_min_offset(store_find_queue(in->store, key.topic, key.queue_id)))
            lowest[key.queue_id] = MIN(lowest[key.queue_id], offset);
}

/* The lowest offset of any group but `filterGroups`; the greatest number where `compareGroup` is
 * behind even that. Unlike Apache's broker, this does not delete the filtered groups' offsets. */
static int report_correction(const struct lookup *l, crk_error *err) {
    const struct inspector *in = l->service;
    struct args a = {l->frame, err, CRK_OK};
    struct offset_key key = {.group = args_text(&a, "compareGroup"),
                             .topic = args_text(&a, "topic")};
    int32_t count;
    if (a.status != CRK_OK || find_topic(in, &key, &count, err) != CRK_OK) return err->code;
    int64_t *lowest = mem_resize(NULL, (size_t)count + 1, sizeof *lowest);
    for (int32_t id = 0; id < count; id++) lowest[id] = INT64_MAX;
    struct offset_pairs pairs = offsets_list_pairs(in->offsets, key.topic, SLICE_NONE);
    for (size_t i = 0; i < pairs.count; i++)
        if (!is_listed(frame_field(l->frame, "filterGroups"), pairs.items[i].group))
            lower_to_group(in, pairs.items[i], lowest, count);
    struct json_writer w = inspect_begin(l);
    json_begin_object(&w, "correctionOffsets");
    for (int64_t own; key.queue_id < count; key.queue_id++) {
        int64_t low = lowest[key.queue_id];
        bool compared = offsets_find(in->offsets, &key, &own);
        if (!compared && low == INT64_MAX) continue;
        json_key_int(&w, key.queue_id, false);
        json_add_int(&w, NULL, compared && low > own ? INT64_MAX : low);
    }
    json_end_object(&w);
    json_end_object(&w);
    offset_pairs_free(&pairs);
    free(lowest);
    return CRK_OK;
}

int inspect_handle_correction(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_correction, err);
}

static int report_group_topics(const struct lookup *l, crk_error *err) {
    const struct inspector *in = l->service;
    struct args a = {l->frame, err, CRK_OK};
    struct slice group = args_text(&a, "group");
    if (a.status != CRK_OK) return a.status;
    struct offset_pairs pairs = offsets_list_pairs(in->offsets, SLICE_NONE, group);
    struct json_writer w = inspect_begin(l);
    json_add_text(&w, "brokerAddr", identity_address(in->identity));
    json_begin_array(&w, "topicList");
    for (size_t i = 0; i < pairs.count; i++) json_add(&w, NULL, pairs.items[i].topic);
    json_end_array(&w);
    json_end_object(&w);
    offset_pairs_free(&pairs);
    return CRK_OK;
}

int inspect_handle_group_topics(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_group_topics, err);
}

static bool is_reported(const struct inspector *in, const struct offset_key *pair,
                        bool only_ordered) {
    struct topic_config topic;
    bool to_topic;
    if (!topics_find(in->topics, pair->topic, &topic) || (only_ordered && !topic.order))
        return false;
    return !clients_group_subscribes(in->clients, pair->group, pair->topic, &to_topic) || to_topic;
}

static int report_all_progress(const struct lookup *l, crk_error *err) {
    const struct inspector *in = l->service;
    struct args a = {l->frame, err, CRK_OK};
    bool only_ordered = args_bool_or(&a, "isOrder", false);
    if (a.status != CRK_OK) return a.status;
    struct offset_pairs pairs = offsets_list_pairs(in->offsets, SLICE_NONE, SLICE_NONE);
    struct offset_totals totals = {0};
    struct json_writer w = inspect_begin(l);
    json_add_text(&w, "brokerAddr", identity_address(in->identity));
    json_begin_array(&w, "consumeStatsList");
    for (size_t i = 0; i < pairs.count && w.out->size <= FRAME_SIZE_MAX;) {
        struct slice group = pairs.items[i].group;
        json_begin_object(&w, NULL);
        json_key(&w, group);
        json_begin_array(&w, NULL);
        for (; i < pairs.count && slice_equal(pairs.items[i].group, group); i++)
            if (is_reported(in, &pairs.items[i], only_ordered))
                offsets_write_progress(in->offsets, l->reader, &pairs.items[i], &w, &totals);
        json_end_array(&w);
        json_end_object(&w);
    }
    json_end_array(&w);
    json_add_int(&w, "totalDiff", totals.lag);
    json_add_int(&w, "totalInflightDiff", totals.in_flight);
    json_end_object(&w);
    offset_pairs_free(&pairs);
    return CRK_OK;
}

int inspect_handle_all_progress(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_all_progress, err);
}
