#include "broker/timers/recall.h"

#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/identity.h"
#include "broker/timers/timer_record.h"
#include "broker/topics/topics.h"
#include "common/base/clock.h"
#include "common/protocol/properties.h"
#include "common/protocol/recall_handle.h"

enum { MS_PER_SECOND = 1000 };

struct recalls {
    const struct broker_config *config;
    struct relay_needs needs;
    struct commit_wait *commit_wait;
};

struct recall_reply {
    struct reply_to to;
    const char *region;
    char *unique_key;
    int64_t time_ms; /* From when the timer may fire. */
};

struct recalls *recalls_create(const struct broker_config *config, const struct relay_needs *needs,
                               struct commit_wait *commit_wait) {
    struct recalls *recalls = mem_alloc(sizeof *recalls);
    *recalls = (struct recalls){config, *needs, commit_wait};
    return recalls;
}

void recalls_free(struct recalls *recalls) {
    free(recalls);
}

/* A separator in the key would let its owner add properties to the marker. */
static bool is_property_value(struct slice text) {
    return memchr(text.data, PROPERTY_KEY_END, text.size) == NULL &&
           memchr(text.data, PROPERTY_END, text.size) == NULL;
}

static int admit(const struct recalls *recalls, const struct frame *frame, struct buf *room,
                 struct recall_handle *handle, crk_error *err) {
    const struct broker_config *config = recalls->config;
    struct slice topic = frame_field(frame, "topic");
    struct topic_config found;
    if (!config->recall_enabled)
        return crk_fail(err, RESULT_NO_PERMISSION, "recall failed: recallMessageEnable is off");
    if (!topics_find(recalls->needs.topics, topic, &found))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "recall failed: topic %.*s does not exist",
                        SLICE_ARG(topic));
    /* A store of Apache's can hold timers for these, such as the checkpoints of POP. */
    if (found.internal)
        return crk_fail(err, RESULT_NO_PERMISSION, "recall failed: topic %.*s is the broker's own",
                        SLICE_ARG(topic));
    if (!recall_handle_decode(frame_field(frame, "recallHandle"), room, handle) ||
        !is_property_value(handle->unique_key))
        return crk_fail(err, RESULT_ILLEGAL_OPERATION, "recall failed: the handle is invalid");
    if (!slice_equal(handle->topic, topic) || !slice_is(handle->broker_name, config->broker_name))
        return crk_fail(err, RESULT_ILLEGAL_OPERATION,
                        "recall failed: the handle is of another topic or broker");
    int64_t now_ms = clock_wall_ms();
    if (handle->time_ms <= now_ms)
        return crk_fail(err, RESULT_ILLEGAL_OPERATION, "recall failed: it is too late");
    if ((handle->time_ms - now_ms) / MS_PER_SECOND >= config->timer_delay_max_s)
        return crk_fail(err, RESULT_ILLEGAL_OPERATION,
                        "recall failed: the handle's time is beyond timerMaxDelaySec");
    return CRK_OK;
}

static void add_time(struct buf *properties, struct slice key, int64_t time_ms) {
    char *text = mem_printf("%jd", (intmax_t)time_ms);
    properties_add(properties, key, slice_text(text));
    free(text);
}

static void add_marker_properties(struct buf *out, const struct recall_handle *handle) {
    properties_add(out, PROPERTY_TAGS, SLICE("_RECALL_TAG_"));
    properties_add(out, PROPERTY_TIMER_CANCELS, handle->unique_key);
    properties_add(out, PROPERTY_UNIQUE_KEY, handle->unique_key);
    properties_add(out, PROPERTY_REAL_TOPIC, handle->topic);
    properties_add(out, PROPERTY_REAL_QUEUE, SLICE("0"));
    add_time(out, SLICE("TIMER_DELIVER_MS"), handle->time_ms);
    add_time(out, PROPERTY_TIMER_SLOT, handle->time_ms - 1);
}

static int append_marker(const struct recalls *recalls, const struct recall_handle *handle,
                         const struct host *peer, int64_t *end, crk_error *err) {
    struct record marker = {.topic = SLICE(TIMER_TOPIC),
                            .body = SLICE("0"),
                            .born_ms = clock_wall_ms(),
                            .born_host = *peer};
    if (identity_store_host(recalls->needs.identity, &marker.store_host, err) != CRK_OK)
        return err->code;
    struct buf properties = {0};
    add_marker_properties(&properties, handle);
    marker.properties = buf_slice(&properties);
    struct relay relay = {.needs = recalls->needs};
    int status = relay_add(&relay, &marker, NULL, 0, false, err);
    if (status == CRK_OK) status = relay_append(&relay, NULL, end, err);
    relay_free(&relay);
    buf_free(&properties);
    return status;
}

static void answer(void *context, struct loop *loop, const crk_error *err) {
    struct recall_reply *reply = context;
    crk_error late;
    /* Timers heed only the markers that are readable. */
    if (err == NULL && clock_wall_ms() >= reply->time_ms) {
        error_set(&late, RESULT_ILLEGAL_OPERATION,
                  "recall failed: it was stored too late, so the message may have been delivered");
        err = &late;
    }
    if (err != NULL) {
        reply_error(loop, &reply->to, err);
    } else {
        struct frame_writer w;
        reply_begin(&w, loop, &reply->to, RESULT_OK, NULL);
        frame_add_text(&w, "msgId", reply->unique_key);
        frame_add_text(&w, "MSG_REGION", reply->region);
        frame_end(&w, 0);
    }
    free(reply->unique_key);
    free(reply);
}

int recalls_handle(void *service, struct request *request, crk_error *err) {
    const struct recalls *recalls = service;
    struct buf room = {0};
    struct recall_handle handle;
    int64_t end = 0;
    int status = admit(recalls, request->frame, &room, &handle, err);
    if (status == CRK_OK)
        status = append_marker(recalls, &handle, conn_peer(request->conn), &end, err);
    if (status == CRK_OK) {
        struct recall_reply *reply = mem_alloc(sizeof *reply);
        *reply = (struct recall_reply){request->reply_to, recalls->config->region_id,
                                       slice_dup(handle.unique_key), handle.time_ms};
        commit_wait_call(recalls->commit_wait, request->loop, end, answer, reply);
    }
    buf_free(&room);
    return status;
}
