#include "broker/reset/reset.h"

#include <stdlib.h>

#include "broker/clients/clients.h"
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/offsets/offsets.h"
#include "broker/pull/parking.h"
#include "broker/readers/readers.h"
#include "broker/reset/internal.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"
#include "common/protocol/message_queue.h"
#include "store/office.h"

enum { NOT_GIVEN = -1 };

struct reset {
    const struct reset_needs *needs;
    struct offset_key key; /* Of the first queue. */
    int32_t queue_count;
    int64_t time_ms, exact_offset;
    bool force;
    int64_t *targets; /* One for each queue. */
    struct client_link *members;
    size_t member_count;
};

struct resets *resets_create(const struct reset_needs *needs) {
    struct resets *resets = mem_alloc(sizeof *resets);
    resets->needs = *needs;
    return resets;
}

void resets_free(struct resets *resets) {
    free(resets);
}

static int parse(struct reset *r, const struct frame *frame, crk_error *err) {
    struct args a = {frame, err, CRK_OK};
    r->key.topic = args_text(&a, "topic");
    r->key.group = args_text(&a, "group");
    r->key.queue_id = (int32_t)args_int_or(&a, "queueId", INT32_MIN, INT32_MAX, NOT_GIVEN);
    r->time_ms = args_int(&a, "timestamp", INT64_MIN, INT64_MAX);
    r->exact_offset = args_int_or(&a, "offset", INT64_MIN, INT64_MAX, NOT_GIVEN);
    r->force = args_bool_or(&a, "isForce", false);
    if (a.status == CRK_OK && r->key.queue_id < 0 && r->exact_offset > 0)
        return crk_fail(err, CRK_EINVAL, "an exact offset needs a queueId");
    if (r->key.queue_id < 0) r->exact_offset = NOT_GIVEN;
    return a.status;
}

static int find_queues(struct reset *r, crk_error *err) {
    struct topic_config topic;
    struct group_config group;
    if (!topics_find(r->needs->topics, r->key.topic, &topic) ||
        topic.generation == TOPIC_GENERATION_PENDING)
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic %.*s does not exist",
                        SLICE_ARG(r->key.topic));
    if (!groups_find(r->needs->groups, r->key.group, &group))
        return crk_fail(err, RESULT_GROUP_NOT_EXIST, "group %.*s does not exist",
                        SLICE_ARG(r->key.group));
    if (r->key.queue_id >= topic.read_queues)
        return crk_fail(err, CRK_EINVAL, "there is no queue %d: topic %.*s has %d to read",
                        r->key.queue_id, SLICE_ARG(r->key.topic), topic.read_queues);
    r->key.topic_generation = topic.generation;
    r->queue_count = r->key.queue_id < 0 ? topic.read_queues : 1;
    r->key.queue_id = MAX(r->key.queue_id, 0);
    return CRK_OK;
}

/* Admin tools answer this refusal by committing the offsets themselves. */
static int find_members(struct reset *r, crk_error *err) {
    r->members = clients_list_consumers(r->needs->clients, r->key.group, &r->member_count);
    if (r->member_count > 0) return CRK_OK;
    return crk_fail(err, RESULT_CONSUMER_NOT_ONLINE,
                    "group %.*s is not online, and useServerSideResetOffset is off",
                    SLICE_ARG(r->key.group));
}

static struct offset_key key_at(const struct reset *r, int32_t index) {
    struct offset_key key = r->key;
    key.queue_id += index;
    return key;
}

static int find_target(const struct reset *r, struct store_reader *reader, int32_t index,
                       crk_error *err) {
    struct offset_key key = key_at(r, index);
    struct queue *queue = store_find_queue(r->needs->store, key.topic, key.queue_id);
    int64_t min = queue_min_offset(queue), max = queue_max_offset(queue);
    int64_t *target = &r->targets[index], committed;
    if (r->exact_offset != NOT_GIVEN) {
        *target = MIN(r->exact_offset, max); /* Apache allows one past the end. */
        if (r->exact_offset >= min && r->exact_offset <= max + 1) return CRK_OK;
        return crk_fail(err, RESULT_SYSTEM_ERROR, "offset %jd is outside the queue's %jd to %jd",
                        (intmax_t)r->exact_offset, (intmax_t)min, (intmax_t)max);
    }
    *target = max;
    if (queue != NULL && r->time_ms >= 0 &&
        store_offset_at_time(reader, queue, r->time_ms, target, err) != CRK_OK)
        return err->code;
    bool backward_only = !r->force && !r->needs->config->server_side_reset;
    if (backward_only && offsets_find(r->needs->offsets, &key, &committed))
        *target = MIN(*target, committed);
    return CRK_OK;
}

/* The C++ client reads only a list, and the others only a map keyed by queues. */
static void write_targets(const struct reset *r, bool as_list, struct frame_writer *frame) {
    frame_body(frame);
    struct json_writer w = {.out = frame->out};
    json_begin_object(&w, NULL);
    (as_list ? json_begin_array : json_begin_object)(&w, "offsetTable");
    for (int32_t i = 0; i < r->queue_count; i++) {
        struct message_queue queue = {r->key.topic, slice_text(r->needs->config->broker_name),
                                      r->key.queue_id + i};
        if (as_list) {
            json_begin_object(&w, NULL);
            json_add(&w, "brokerName", queue.broker_name);
            json_add_int(&w, "offset", r->targets[i]);
            json_add_int(&w, "queueId", queue.queue_id);
            json_add(&w, "topic", queue.topic);
            json_end_object(&w);
        } else {
            message_queue_write_key(&w, &queue);
            json_add_int(&w, NULL, r->targets[i]);
        }
    }
    (as_list ? json_end_array : json_end_object)(&w);
    json_end_object(&w);
}

static void tell_member(const struct reset *r, const struct client_link *member) {
    struct buf out = {0};
    struct frame_writer w;
    frame_begin(&w, &out,
                &(struct frame_head){.code = REQ_RESET_CONSUMER_CLIENT_OFFSET,
                                     .flag = FRAME_FLAG_ONEWAY,
                                     .binary = member->binary});
    frame_add(&w, "topic", r->key.topic);
    frame_add(&w, "group", r->key.group);
    frame_add_int(&w, "timestamp", r->time_ms);
    frame_add_text(&w, "isForce", r->force ? "true" : "false");
    write_targets(r, member->language == LANGUAGE_CPP, &w);
    frame_end(&w, 0);
    if (out.size <= FRAME_SIZE_MAX) conn_post(r->needs->loops, member->conn, &out);
    buf_free(&out);
}

/* Never both ways at once: a Java consumer would then start the queue twice. */
static void announce(const struct reset *r) {
    for (size_t i = 0; i < r->member_count; i++) tell_member(r, &r->members[i]);
    for (int32_t i = 0; r->member_count == 0 && i < r->queue_count; i++) {
        struct queue *queue = store_find_queue(r->needs->store, r->key.topic, r->key.queue_id + i);
        if (queue != NULL) parking_queue_changed(r->needs->parking, queue, UINT64_MAX);
    }
}

static int apply(const struct reset *r, crk_error *err) {
    uint64_t office = store_office(r->needs->store);
    if (office == 0) return crk_fail(err, CRK_EREADONLY, "this broker has become a slave");
    int status = offsets_reset(r->needs->offsets, &r->key, r->targets, r->queue_count, err);
    if (status != CRK_OK) return status;
    announce(r);
    log_info("reset group %.*s in %d queues of topic %.*s; queue %d is now at offset %jd",
             SLICE_ARG(r->key.group), r->queue_count, SLICE_ARG(r->key.topic), r->key.queue_id,
             (intmax_t)r->targets[0]);
    if (offsets_flush(r->needs->offsets, office, err) == CRK_OK) return CRK_OK;
    return error_wrap(err, "the reset is in effect, but a restart or a failover may undo it");
}

static int run(const struct lookup *lookup, crk_error *err) {
    const struct resets *resets = lookup->service;
    struct reset r = {.needs = &resets->needs};
    int status = parse(&r, lookup->frame, err);
    if (status == CRK_OK) status = find_queues(&r, err);
    if (status == CRK_OK && !r.needs->config->server_side_reset) status = find_members(&r, err);
    r.targets = mem_resize(NULL, (size_t)r.queue_count + 1, sizeof *r.targets);
    r.targets[0] = 0; /* A topic may have no queue to read. */
    for (int32_t i = 0; status == CRK_OK && i < r.queue_count; i++)
        status = find_target(&r, lookup->reader, i, err);
    store_reader_release(lookup->reader);
    if (status == CRK_OK) status = apply(&r, err);
    if (status == CRK_OK) write_targets(&r, false, lookup->reply);
    free(r.targets);
    free(r.members);
    return status;
}

int resets_handle_reset(void *service, struct request *request, crk_error *err) {
    struct resets *resets = service;
    return readers_look_up_cold(resets->needs.readers, request, run, resets, err);
}
