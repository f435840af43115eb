#include "broker/send/send.h"

#include <stdlib.h>

#include "broker/delay/levels.h"
#include "broker/identity.h"
#include "broker/metrics/series.h"
#include "broker/quotas/throttle.h"
#include "broker/send/divert.h"
#include "broker/send/outbox.h"
#include "broker/send/place.h"
#include "broker/send/slave_wait.h"
#include "common/base/clock.h"
#include "common/protocol/properties.h"
#include "common/protocol/unique_key.h"
#include "store/confirm.h"

enum { BATCH_MESSAGES_MAX = 65536 }; /* Their ids must fit the reply's header. */

/* What one loop needs for its sends. */
struct lane {
    struct placer placer;
    struct diverter diverter;
    struct outbox outbox;
    struct unique_keys keys;
    struct buf dead_topic; /* Scratch for its name. */
    struct buf fresh;      /* Scratch for a message's own properties. */
    struct buf added;      /* The broker's, which end in a unique key that few messages need. */
    size_t added_keyless;
};

struct send {
    struct send_needs needs;
    struct wakeup *wakeup;
    struct commit_wait *slave_wait;
    struct throttle *throttle; /* NULL without a limit. */
    size_t lane_count;
    struct lane lanes[];
};

/* One request on its way into a round. */
struct intake {
    struct lane *lane;
    const struct send_needs *needs;
    struct throttle *throttle;
    const struct request *request;
    struct round *round;
    struct send_header header;
    struct send_properties properties; /* The header's. */
    struct record draft;
    struct placing placing;
    int32_t queue_id; /* For the reply: the one that the message is meant for. */
    enum message_type type;
    struct slice recall_handle;
    bool checks_only;
};

static int add_record(struct intake *in, struct slice added, bool joined, crk_error *err) {
    int status =
        append_batch_add(&in->round->batch, in->needs->store, &in->draft, added, joined, err);
    if (status == CRK_ELIMIT) status = err->code = RESULT_MESSAGE_ILLEGAL;
    return status;
}

/* The broker's properties for a single message, which is given a unique key if it has none. */
static struct slice added_properties(struct intake *in) {
    struct lane *lane = in->lane;
    if (in->properties.unique_key.size > 0) return slice_of(lane->added.data, lane->added_keyless);
    char *key = (char *)lane->added.data + lane->added.size - 1 - UNIQUE_KEY_SIZE;
    unique_key_next(&lane->keys, &in->draft.store_host, clock_wall_ms(), key);
    in->properties.unique_key = slice_of(key, UNIQUE_KEY_SIZE);
    return buf_slice(&lane->added);
}

/* Gives the draft the properties to be stored, and then its queue. */
static int place(struct intake *in, crk_error *err) {
    struct placer *placer = &in->lane->placer;
    in->draft.properties = send_properties_fresh(&in->properties, &in->lane->fresh);
    if (place_check_size(placer, &in->header, &in->draft, err) != CRK_OK ||
        place_in_queue(placer, &in->header, &in->placing, &in->draft, err) != CRK_OK)
        return err->code;
    in->queue_id = in->draft.queue_id;
    return CRK_OK;
}

static void count_accepted(const struct intake *in, enum series_kind kind, struct slice group) {
    if (in->checks_only) return;
    series_add_one(&(struct series_key){.kind = kind, .topic = in->header.topic, .group = group},
                   in->draft.body.size);
}

/* The last check, so that only messages that would be stored use up a rate. */
static int check_rate(const struct intake *in, uint32_t count, crk_error *err) {
    if (in->throttle == NULL || in->checks_only) return CRK_OK;
    int status = throttle_admit(in->throttle, in->header.topic, in->request->user, count,
                                clock_monotonic_ns(), err);
    if (status != CRK_OK)
        series_add(&(struct series_key){.kind = SERIES_THROTTLED, .topic = in->header.topic},
                   &(struct amounts){.volume.count = count});
    return status;
}

static int add_dead_letter(struct intake *in, crk_error *err) {
    in->properties.drops |= DROP_HOLDS;
    if (place(in, err) != CRK_OK ||
        place_among_dead(&in->lane->placer, &in->draft, &in->lane->dead_topic, err) != CRK_OK)
        return err->code;
    if (add_record(in, added_properties(in), false, err) != CRK_OK) return err->code;
    count_accepted(in, SERIES_DEAD, slice_skip(in->draft.topic, strlen(DLQ_TOPIC_PREFIX)));
    return CRK_OK;
}

static int add_by_kind(struct intake *in, crk_error *err) {
    struct kind kind;
    if (kind_of(in->needs->config, &in->header, &in->properties, &kind, err) != CRK_OK)
        return err->code;
    in->type = kind.type;
    in->placing.types = 1U << kind.type;
    if (kind.type == MESSAGE_TYPE_PRIORITY) {
        in->placing.priority = kind.priority;
    } else if (kind.type != MESSAGE_TYPE_NORMAL && in->properties.priority.size > 0) {
        in->properties.drops |= DROP_PRIORITY;
    }
    if (place(in, err) != CRK_OK || check_rate(in, 1, err) != CRK_OK) return err->code;
    struct slice added = added_properties(in);
    if (kind.hold != HOLD_NONE) {
        divert(&in->lane->diverter, &kind, in->properties.unique_key, &in->draft);
        in->recall_handle = buf_slice(&in->lane->diverter.recall_handle);
    }
    if (add_record(in, added, false, err) != CRK_OK) return err->code;
    if (kind.hold == HOLD_TIMER) count_accepted(in, SERIES_TIMERS_SET, SLICE_NONE);
    return CRK_OK;
}

static int add_single(struct intake *in, struct slice body, crk_error *err) {
    in->draft.flag = in->header.flag;
    in->draft.body = body;
    bool dead;
    if (place_judge_retry(&in->lane->placer, &in->header, &dead, err) != CRK_OK) return err->code;
    return dead ? add_dead_letter(in, err) : add_by_kind(in, err);
}

/* For the draft, which is a batch's header or one of its messages. */
static int check_batched(struct intake *in, const struct send_properties *properties,
                         crk_error *err) {
    struct kind kind;
    if (kind_of(in->needs->config, &in->header, properties, &kind, err) != CRK_OK) return err->code;
    if (kind.hold != HOLD_NONE)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "a batch cannot be delayed or transactional");
    in->placing.types |= 1U << kind.type;
    return place_check_size(&in->lane->placer, &in->header, &in->draft, err);
}

/* Moves the batch's next message into the draft, and checks it. */
static int take_entry(struct intake *in, struct slice *rest, crk_error *err) {
    struct batch_entry entry;
    if (batch_entry_decode(rest, &entry, err) != CRK_OK) return err->code = RESULT_MESSAGE_ILLEGAL;
    struct send_properties properties;
    send_properties_parse(entry.properties, &properties);
    in->draft.flag = entry.flag;
    in->draft.body = entry.body;
    in->draft.properties = send_properties_fresh(&properties, &in->lane->fresh);
    return check_batched(in, &properties, err);
}

static int check_batch(struct intake *in, struct slice rest, uint32_t *count, crk_error *err) {
    in->draft.properties = in->properties.all;
    if (check_batched(in, &in->properties, err) != CRK_OK) return err->code;
    in->placing.types = 0; /* Only the messages have one. */
    while (rest.size > 0) {
        if (++*count > BATCH_MESSAGES_MAX)
            return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "a batch holds at most %d messages",
                            BATCH_MESSAGES_MAX);
        if (take_entry(in, &rest, err) != CRK_OK)
            return error_wrap(err, "message %u of the batch", *count);
    }
    return CRK_OK;
}

/* As in Apache, the messages of a batch are given none of the broker's properties. */
static int add_batch(struct intake *in, struct slice rest, crk_error *err) {
    uint32_t count = 0;
    if (check_batch(in, rest, &count, err) != CRK_OK ||
        place_in_queue(&in->lane->placer, &in->header, &in->placing, &in->draft, err) != CRK_OK ||
        check_rate(in, count, err) != CRK_OK)
        return err->code;
    in->queue_id = in->draft.queue_id;
    for (bool joined = false; rest.size > 0; joined = true)
        if (take_entry(in, &rest, err) != CRK_OK ||
            add_record(in, SLICE_NONE, joined, err) != CRK_OK)
            return err->code;
    return CRK_OK;
}

/* Like Java's parseBoolean, for which anything but "true" is false. */
static bool wants_to_wait(const struct send_properties *properties) {
    struct slice wait = properties->wait;
    return wait.size == 0 || slice_is(wait, "true") || slice_is_nocase(wait, "true");
}

static int add_to_round(struct intake *in, const struct request *request, crk_error *err) {
    struct round *round = in->round = outbox_round(&in->lane->outbox);
    struct round_send send = {.to = request->reply_to, .first = round->batch.count};
    struct slice body = request->frame->body;
    int status = in->header.batch ? add_batch(in, body, err) : add_single(in, body, err);
    if (status != CRK_OK || in->checks_only) {
        append_batch_truncate(&round->batch, send.first);
        return status;
    }
    send.count = round->batch.count - send.first;
    send.queue_id = in->queue_id;
    send.type = in->type;
    /* A group may cut what it has not confirmed, and give its offsets to other messages. */
    send.waits = !send.to.oneway &&
                 (store_is_confirming(in->needs->store) || wants_to_wait(&in->properties));
    round->store_host = in->draft.store_host;
    round_add(round, &send, in->properties.unique_key, in->recall_handle);
    return CRK_OK;
}

static int take_in(struct intake *in, const struct request *request, crk_error *err) {
    const struct send_header *header = &in->header;
    if (send_header_parse(request->frame, &in->header, err) != CRK_OK ||
        place_check_send(&in->lane->placer, header, request->frame->body.size, err) != CRK_OK ||
        identity_store_host(in->needs->identity, &in->draft.store_host, err) != CRK_OK)
        return err->code;
    if (request->frame->body.size == 0 && !in->checks_only)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "the message body is empty");
    send_properties_parse(header->properties, &in->properties);
    in->draft.born_ms = header->born_ms;
    in->draft.born_host = *conn_peer(request->conn);
    in->draft.reconsume_times = header->reconsume_times;
    return add_to_round(in, request, err);
}

static int accept_send(struct send *send, struct intake *in, const struct request *request,
                       crk_error *err) {
    in->lane = &send->lanes[loop_index(request->loop)];
    in->needs = &send->needs;
    in->throttle = send->throttle;
    in->request = request;
    in->placing.priority = -1;
    int status = take_in(in, request, err);
    if (status != CRK_OK) send_log_refusal(request->conn, in->header.topic, err);
    return status;
}

int send_handle(void *service, struct request *request, crk_error *err) {
    struct intake in = {0};
    return accept_send(service, &in, request, err);
}

int send_unanswered(struct send *send, const struct request *request, bool store,
                    struct send_receipt *receipt, crk_error *err) {
    struct request oneway = *request;
    oneway.reply_to.oneway = true;
    oneway.reply_to.received_ns = 0; /* The caller's reply is the one to time. */
    struct intake in = {.checks_only = !store};
    int status = accept_send(send, &in, &oneway, err);
    *receipt = (struct send_receipt){in.queue_id, in.draft.store_host};
    return status;
}

static void on_progress(void *context, struct loop *loop) {
    struct send *send = context;
    outbox_resume(&send->lanes[loop_index(loop)].outbox);
}

static void prepare_added(struct lane *lane, const struct broker_config *config) {
    static const char blank_key[UNIQUE_KEY_SIZE];
    properties_add(&lane->added, PROPERTY_CLUSTER, slice_text(config->cluster_name));
    properties_add(&lane->added, PROPERTY_REGION, slice_text(config->region_id));
    properties_add(&lane->added, PROPERTY_TRACE_ON,
                   slice_text(config->trace_on ? "true" : "false"));
    lane->added_keyless = lane->added.size;
    properties_add(&lane->added, PROPERTY_UNIQUE_KEY, slice_of(blank_key, sizeof blank_key));
}

struct send *send_create(struct loops *loops, const struct send_needs *needs) {
    struct send *send = mem_alloc(sizeof *send + loops_count(loops) * sizeof(struct lane));
    send->needs = *needs;
    send->wakeup = wakeup_create(loops, on_progress, send);
    send->slave_wait = slave_wait_create(loops, &send->needs);
    send->throttle =
        throttle_create(needs->config->topic_send_rate_max, needs->config->user_send_rate_max);
    send->lane_count = loops_count(loops);
    for (size_t i = 0; i < send->lane_count; i++) {
        struct lane *lane = &send->lanes[i];
        lane->placer = (struct placer){.needs = &send->needs};
        lane->diverter =
            (struct diverter){.config = needs->config,
                              .level_count = delay_levels_of(needs->config->delay_levels).count};
        outbox_init(&lane->outbox, loops_at(loops, i), &send->needs, send->wakeup,
                    send->slave_wait);
        prepare_added(lane, needs->config);
    }
    return send;
}

struct commit_wait *send_slave_wait(const struct send *send) {
    return send->slave_wait;
}

void send_free(struct send *send) {
    for (size_t i = 0; i < send->lane_count; i++) {
        outbox_destroy(&send->lanes[i].outbox);
        diverter_free(&send->lanes[i].diverter);
        buf_free(&send->lanes[i].dead_topic);
        buf_free(&send->lanes[i].fresh);
        buf_free(&send->lanes[i].added);
    }
    commit_wait_free(send->slave_wait);
    wakeup_free(send->wakeup);
    throttle_free(send->throttle);
    free(send);
}

void send_progress(struct send *send) {
    wakeup_signal(send->wakeup);
}
