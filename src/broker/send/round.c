#include "broker/send/round.h"

#include <stdlib.h>

#include "broker/config.h"
#include "broker/metrics/traffic.h"
#include "broker/status/counters.h"
#include "common/base/log.h"

struct round *round_create(struct outbox *outbox, const struct broker_config *config) {
    struct round *round = mem_alloc(sizeof *round);
    round->outbox = outbox;
    round->config = config;
    return round;
}

void round_clear(struct round *round) {
    append_batch_truncate(&round->batch, 0);
    round->count = round->keys.size = 0;
}

void round_free(struct round *round) {
    append_batch_free(&round->batch);
    buf_free(&round->keys);
    buf_free(&round->ids);
    free(round->sends);
    free(round);
}

size_t round_footprint(const struct round *round) {
    return sizeof *round + round->batch.bytes.capacity + round->keys.capacity +
           round->ids.capacity + round->batch.capacity * sizeof *round->batch.items +
           round->capacity * sizeof *round->sends;
}

void round_add(struct round *round, const struct round_send *send, struct slice unique_key,
               struct slice recall_handle) {
    ARRAY_RESERVE(round->sends, round->capacity, round->count + 1);
    struct round_send *added = &round->sends[round->count++];
    *added = *send;
    added->key_at = round->keys.size;
    added->key_size = unique_key.size;
    added->handle_size = recall_handle.size;
    buf_add(&round->keys, unique_key);
    buf_add(&round->keys, recall_handle);
}

void send_log_refusal(const struct conn *conn, struct slice topic, const crk_error *err) {
    topic.size = MIN(topic.size, RECORD_TOPIC_MAX);
    log_limited(LOG_LEVEL_WARN, "refused a send to \"%.*s\" from %s: %s", SLICE_ARG(topic),
                conn != NULL ? conn_name(conn) : "a closed connection", err->message);
}

/* Whatever the store's trouble, this result has clients try another broker. */
static void refuse(struct round *round, struct round_send *send, struct loop *loop,
                   const crk_error *cause) {
    const struct append_item *item = &round->batch.items[send->first];
    struct slice topic = queue_topic(item->queue);
    crk_error err;
    if (cause != NULL) {
        error_set(&err, RESULT_SERVICE_NOT_AVAILABLE, "%s", cause->message);
    } else {
        error_set(&err, RESULT_TOPIC_NOT_EXIST, "the topic %.*s was deleted", SLICE_ARG(topic));
    }
    send->answered = true;
    send_log_refusal(conn_find(loop, send->to.conn), topic, &err);
    reply_error(loop, &send->to, &err);
}

static struct slice format_ids(struct round *round, const struct round_send *send) {
    round->ids.size = 0;
    for (size_t i = 0; i < send->count; i++) {
        if (i > 0) buf_add_u8(&round->ids, ',');
        char *id = (char *)buf_reserve(&round->ids, MESSAGE_ID_SIZE_MAX);
        int64_t log_offset = round->batch.items[send->first + i].log_offset;
        round->ids.size += message_id_format(id, &round->store_host, log_offset);
    }
    return buf_slice(&round->ids);
}

/* `late` is NULL, or has the result and the reason for records that are stored but not yet safe. */
static void acknowledge(struct round *round, struct round_send *send, struct loop *loop,
                        const crk_error *late) {
    send->answered = true;
    if (send->to.oneway) {
        reply_report(&send->to, RESULT_OK);
        return;
    }
    struct frame_writer w;
    reply_begin(&w, loop, &send->to, late == NULL ? RESULT_OK : late->code,
                late == NULL ? NULL : late->message);
    frame_add(&w, "msgId", format_ids(round, send));
    frame_add_int(&w, "queueId", send->queue_id);
    frame_add_int(&w, "queueOffset", round->batch.items[send->first].queue_offset);
    if (send->key_size > 0)
        frame_add(&w, "transactionId", slice_of(round->keys.data + send->key_at, send->key_size));
    if (send->handle_size > 0)
        frame_add(&w, "recallHandle",
                  slice_of(round->keys.data + send->key_at + send->key_size, send->handle_size));
    frame_add_text(&w, "MSG_REGION", round->config->region_id);
    frame_add_text(&w, "TRACE_ON", round->config->trace_on ? "true" : "false");
    frame_end(&w, 0);
}

static void count_stored(const struct append_batch *batch, struct loop *loop) {
    uint64_t messages = 0, bytes = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->items[i].status != CRK_OK) continue;
        messages++;
        bytes += batch->items[i].size;
    }
    counter_add(loop, COUNTER_MESSAGES_IN, messages);
    counter_add(loop, COUNTER_BYTES_IN, bytes);
}

/* Neighbours mostly share their topic and type, so they are counted together. */
static void count_by_type(const struct round *round) {
    struct series_key key = {.kind = SERIES_SENT};
    struct amounts run = {0};
    for (size_t i = 0; i < round->count; i++) {
        const struct round_send *send = &round->sends[i];
        const struct append_item *items = &round->batch.items[send->first];
        struct slice topic = queue_topic(items->queue);
        if (key.detail != send->type || !slice_equal(topic, key.topic)) {
            series_add(&key, &run);
            key = (struct series_key){.kind = SERIES_SENT, .detail = send->type, .topic = topic};
            run = (struct amounts){0};
        }
        for (size_t n = 0; n < send->count; n++)
            if (items[n].status == CRK_OK) amounts_note(&run, SERIES_SENT, items[n].size);
    }
    series_add(&key, &run);
}

int64_t round_answer_appended(struct round *round, struct loop *loop) {
    count_stored(&round->batch, loop);
    traffic_count_appended(SERIES_STORED, &round->batch);
    if (round->config->metrics_exporter == METRICS_PROM) count_by_type(round);
    int64_t end = 0;
    for (size_t i = 0; i < round->count; i++) {
        struct round_send *send = &round->sends[i];
        const struct append_item *last = &round->batch.items[send->first + send->count - 1];
        if (last->status != CRK_OK) {
            refuse(round, send, loop, last->status == CRK_ENOTFOUND ? NULL : &round->batch.error);
        } else if (!send->waits) {
            acknowledge(round, send, loop, NULL);
        } else {
            end = last->log_offset + last->size;
        }
    }
    return end;
}

static void acknowledge_rest(struct round *round, struct loop *loop, const crk_error *late) {
    for (size_t i = 0; i < round->count; i++)
        if (!round->sends[i].answered) acknowledge(round, &round->sends[i], loop, late);
}

static void acknowledge_late(struct round *round, struct loop *loop, int32_t result,
                             const crk_error *cause) {
    crk_error late = *cause;
    late.code = result;
    acknowledge_rest(round, loop, &late);
}

void round_answer_rest(struct round *round, struct loop *loop, const crk_error *err) {
    if (err == NULL) {
        acknowledge_rest(round, loop, NULL);
    } else if (err->code == CRK_ETIMEOUT) {
        log_limited(LOG_LEVEL_WARN, "sends get FLUSH_DISK_TIMEOUT: %s", err->message);
        acknowledge_late(round, loop, RESULT_FLUSH_DISK_TIMEOUT, err);
    } else {
        for (size_t i = 0; i < round->count; i++)
            if (!round->sends[i].answered) refuse(round, &round->sends[i], loop, err);
    }
}

void round_answer_copied(struct round *round, struct loop *loop, const crk_error *err) {
    if (err == NULL) {
        acknowledge_rest(round, loop, NULL);
    } else if (err->code == RESULT_SLAVE_NOT_AVAILABLE) {
        log_limited(LOG_LEVEL_WARN, "sends get SLAVE_NOT_AVAILABLE: %s", err->message);
        acknowledge_rest(round, loop, err);
    } else {
        log_limited(LOG_LEVEL_WARN, "sends get FLUSH_SLAVE_TIMEOUT: %s", err->message);
        acknowledge_late(round, loop, RESULT_FLUSH_SLAVE_TIMEOUT, err);
    }
}
