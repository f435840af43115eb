#include "broker/retry/retry.h"

#include <stdio.h>
#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/metrics/series.h"
#include "broker/permissions/message.h"
#include "broker/readers/readers.h"
#include "broker/retry/backoff.h"
#include "broker/retry/copy.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"

struct retry {
    struct retry_needs needs;
    struct delay_levels levels;
    _Atomic uint32_t turn; /* Spreads retries over a group's queues. */
};

/* A request. It borrows nothing from its frame. */
struct send_back {
    struct retry *retry;
    struct loop *loop;
    struct reply_to reply_to;
    char group[RETRY_TOPIC_NAME_MAX + 1];
    int64_t log_offset;
    int64_t level; /* 0 leaves it to us; below that, the consumer gives up. */
    int64_t retries_max;
    int32_t retry_queues;
    bool unit_mode;
};

struct cold_send_back {
    struct cold_read cold;
    struct send_back back;
    struct permit *permit;
    struct buf record;
    int status;
    crk_error error;
};

struct retry *retry_create(const struct retry_needs *needs) {
    struct retry *retry = mem_alloc(sizeof *retry);
    retry->needs = *needs;
    retry->levels = delay_levels_of(needs->config->delay_levels);
    return retry;
}

void retry_free(struct retry *retry) {
    free(retry);
}

static int32_t choose_level(const struct send_back *back, int32_t retries) {
    const struct delay_levels *levels = &back->retry->levels;
    if (back->level > 0) return delay_levels_queue(levels, back->level) + 1;
    struct buf text = {0};
    struct json *group = NULL;
    crk_error err;
    /* A group that is only just being created is not found, and has no policy. */
    bool known = groups_find_json(back->retry->needs.groups, slice_text(back->group), &text) &&
                 json_parse(buf_slice(&text), &group, &err) == CRK_OK;
    int32_t level =
        backoff_level(known ? json_get(group, "groupRetryPolicy") : NULL, levels, retries);
    json_free(group);
    buf_free(&text);
    return level;
}

static int aim_at_retry_topic(const struct send_back *back, int32_t retries,
                              struct retry_target *target, crk_error *err) {
    struct topic_config topic;
    if (topics_ensure_for_group(back->retry->needs.relay.topics, target->topic, back->retry_queues,
                                back->unit_mode ? TOPIC_FLAG_HAS_UNIT_SUB : 0, &topic,
                                err) != CRK_OK)
        return err->code;
    if ((topic.perm & PERM_WRITE) == 0 || topic.write_queues == 0)
        return crk_fail(err, RESULT_NO_PERMISSION, "the topic %.*s is not writable",
                        SLICE_ARG(target->topic));
    int32_t queues = MIN(back->retry_queues, topic.write_queues);
    target->queue_id = (int32_t)(back->retry->turn++ % (uint32_t)queues);
    target->level = choose_level(back, retries);
    return CRK_OK;
}

static int append_copy(const struct send_back *back, const struct record *failed,
                       const struct retry_target *target, int64_t *end, crk_error *err) {
    struct relay relay = {.needs = back->retry->needs.relay};
    int status = retry_copy_add(&relay, failed, target, err);
    if (status == CRK_OK) status = relay_append(&relay, NULL, end, err);
    if (status == CRK_OK && relay.batch.items[0].status != CRK_OK)
        status = crk_fail(err, RESULT_TOPIC_NOT_EXIST, "the topic %.*s has just been deleted",
                          SLICE_ARG(target->topic));
    relay_free(&relay);
    return status;
}

/* A copy would reach consumers before its time, or although its transaction was rolled back. */
static bool is_undelivered(const struct record *record) {
    return slice_is(record->topic, SCHEDULE_TOPIC) || slice_is(record->topic, TIMER_TOPIC) ||
           slice_is(record->topic, HALF_TOPIC);
}

struct answer {
    struct commit_waiter waiter;
    struct commit_wait *slave_wait;
    struct reply_to to;
};

/* Too few slaves is no error: the client would only store a second copy, on the same master. */
static void on_copied(struct commit_waiter *waiter, struct loop *loop, const crk_error *err) {
    struct answer *answer = CONTAINER_OF(waiter, struct answer, waiter);
    if (err != NULL) log_limited(LOG_LEVEL_WARN, "a retry may be on no slave: %s", err->message);
    reply_ok(loop, &answer->to, SLICE_NONE);
    free(answer);
}

static void on_committed(struct commit_waiter *waiter, struct loop *loop, const crk_error *err) {
    struct answer *answer = CONTAINER_OF(waiter, struct answer, waiter);
    if (err != NULL) {
        reply_error(loop, &answer->to, err);
        free(answer);
    } else if (answer->slave_wait == NULL) {
        on_copied(waiter, loop, NULL);
    } else {
        waiter->done = on_copied;
        commit_wait_add(answer->slave_wait, loop, waiter);
    }
}

/* Once answered, the consumer moves past the message, so the copy must be as safe as a send. */
static void answer_when_safe(const struct send_back *back, int64_t end) {
    const struct retry_needs *needs = &back->retry->needs;
    struct answer *answer = mem_alloc(sizeof *answer);
    *answer =
        (struct answer){{.done = on_committed, .end = end}, needs->slave_wait, back->reply_to};
    commit_wait_add(needs->commit_wait, back->loop, &answer->waiter);
}

/* A retry counts for the topic that it was first sent to, if its property names a real one. */
static void count_sent_back(const struct send_back *back, const struct record *failed, bool dead) {
    struct series_key key = {.kind = SERIES_SENT_BACK,
                             .topic = properties_get(failed->properties, PROPERTY_RETRY_TOPIC),
                             .group = slice_text(back->group)};
    struct topic_config config;
    if (key.topic.size == 0 || !topics_find(back->retry->needs.relay.topics, key.topic, &config))
        key.topic = failed->topic;
    series_add_one(&key, failed->bytes.size);
    key.kind = SERIES_DEAD;
    if (dead) series_add_one(&key, failed->bytes.size);
}

/* Stores the copy and arranges the reply. */
static int complete(const struct send_back *back, const struct record *failed, crk_error *err) {
    const struct retry_needs *needs = &back->retry->needs;
    if (is_undelivered(failed))
        return crk_fail(err, RESULT_NO_PERMISSION, "a message of %.*s cannot be sent back",
                        SLICE_ARG(failed->topic));
    bool dead =
        back->level < 0 || failed->reconsume_times >= back->retries_max || back->retry_queues == 0;
    char name[sizeof RETRY_TOPIC_PREFIX + sizeof back->group];
    snprintf(name, sizeof name, "%s%s", dead ? DLQ_TOPIC_PREFIX : RETRY_TOPIC_PREFIX, back->group);
    struct retry_target target = {.topic = slice_text(name)};
    struct topic_config topic;
    int64_t end = 0;
    int status = dead
                     ? topics_ensure_for_group(needs->relay.topics, target.topic, 1, 0, &topic, err)
                     : aim_at_retry_topic(back, failed->reconsume_times, &target, err);
    if (status == CRK_OK) status = append_copy(back, failed, &target, &end, err);
    if (status != CRK_OK) return status;
    count_sent_back(back, failed, dead);
    if (dead)
        log_limited(LOG_LEVEL_INFO, "the message at log offset %jd is now a dead letter in %s",
                    (intmax_t)back->log_offset, name);
    answer_when_safe(back, end);
    return CRK_OK;
}

static void read_cold(struct cold_read *cold, struct store_reader *reader) {
    struct cold_send_back *c = CONTAINER_OF(cold, struct cold_send_back, cold);
    struct record failed;
    c->status = store_read_at(reader, c->back.log_offset, &failed, &c->error);
    if (c->status == CRK_OK) c->status = permit_check_message(c->permit, &failed, &c->error);
    if (c->status == CRK_OK) buf_add(&c->record, failed.bytes);
}

static void cold_send_back_free(struct cold_send_back *c) {
    buf_free(&c->record);
    permit_free(c->permit);
    free(c);
}

static void finish_cold(struct cold_read *cold) {
    struct cold_send_back *c = CONTAINER_OF(cold, struct cold_send_back, cold);
    struct record failed;
    int status = c->status;
    if (status == CRK_OK) status = record_decode(buf_slice(&c->record), &failed, &c->error);
    if (status == CRK_OK) status = complete(&c->back, &failed, &c->error);
    if (status != CRK_OK) reply_error(c->back.loop, &c->back.reply_to, &c->error);
    cold_send_back_free(c);
}

static int go_cold(const struct send_back *back, const struct permit *permit, crk_error *err) {
    struct cold_send_back *c = mem_alloc(sizeof *c);
    c->cold = (struct cold_read){.read = read_cold, .done = finish_cold};
    c->back = *back;
    c->permit = permit_keep(permit);
    int status = readers_submit(back->retry->needs.readers, back->loop, &c->cold, err);
    if (status != CRK_OK) cold_send_back_free(c);
    return status;
}

static int admit(struct send_back *back, const struct frame *frame, crk_error *err) {
    const struct retry_needs *needs = &back->retry->needs;
    struct args a = {frame, err, CRK_OK};
    struct slice name = args_text(&a, "group");
    back->log_offset = args_int(&a, "offset", INT64_MIN, INT64_MAX);
    back->level = args_int(&a, "delayLevel", INT32_MIN, INT32_MAX);
    back->unit_mode = args_bool_or(&a, "unitMode", false);
    if (a.status != CRK_OK) return a.status;
    struct group_config group;
    if (groups_ensure(needs->groups, name, &group, err) != CRK_OK) return err->code;
    if ((needs->config->broker_permission & PERM_WRITE) == 0)
        return crk_fail(err, RESULT_NO_PERMISSION, "the broker %s takes no messages",
                        needs->config->broker_name);
    /* A name that this cuts short is too long for a topic, which is refused later. */
    snprintf(back->group, sizeof back->group, "%.*s", SLICE_ARG(name));
    back->retry_queues = group.retry_queue_nums;
    back->retries_max =
        args_int_or(&a, "maxReconsumeTimes", INT32_MIN, INT32_MAX, group.retry_max_times);
    return a.status;
}

int retry_handle_send_back(void *service, struct request *request, crk_error *err) {
    struct send_back back = {
        .retry = service, .loop = request->loop, .reply_to = request->reply_to};
    int status = admit(&back, request->frame, err);
    if (status != CRK_OK) return status;
    struct store_reader *reader = readers_of_loop(back.retry->needs.readers, request->loop);
    struct record failed;
    status = store_read_at(reader, back.log_offset, &failed, err);
    bool cold = status == CRK_EBUSY;
    if (status == CRK_OK) status = permit_check_message(request->permit, &failed, err);
    if (status == CRK_OK) status = complete(&back, &failed, err);
    store_reader_release(reader);
    return cold ? go_cold(&back, request->permit, err) : status;
}
