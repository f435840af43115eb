#include "broker/relay/relay.h"

#include "broker/identity.h"
#include "broker/metrics/traffic.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"

void relay_free(struct relay *relay) {
    append_batch_free(&relay->batch);
    buf_free(&relay->properties);
}

static void forget_appended(struct relay *relay) {
    if (relay->appended) append_batch_truncate(&relay->batch, 0);
    relay->appended = false;
}

static struct slice edit_properties(struct buf *out, struct slice properties,
                                    const struct relay_edit *edits, size_t edit_count) {
    CRK_ASSERT(edit_count <= RELAY_EDITS_MAX);
    struct slice replaced[RELAY_EDITS_MAX + 1] = {PROPERTY_TRAILER};
    for (size_t i = 0; i < edit_count; i++) replaced[i + 1] = edits[i].key;
    out->size = 0;
    properties_add_except(out, properties, replaced, edit_count + 1);
    for (size_t i = 0; i < edit_count; i++)
        if (edits[i].value.size > 0) properties_add(out, edits[i].key, edits[i].value);
    return buf_slice(out);
}

int relay_add(struct relay *relay, const struct record *draft, const struct relay_edit *edits,
              size_t edit_count, bool joined, crk_error *err) {
    forget_appended(relay);
    struct record copy = *draft;
    copy.properties = edit_properties(&relay->properties, draft->properties, edits, edit_count);
    /* Until brokerIP1 has resolved, the host that stored the original is the best there is. */
    struct host host;
    if (identity_store_host(relay->needs.identity, &host, err) == CRK_OK) copy.store_host = host;
    return append_batch_add(&relay->batch, relay->needs.store, &copy, SLICE_NONE, joined, err);
}

/* Points `draft` at the queue that its REAL_TOPIC and REAL_QID name, or at another of that topic if
 * it has fewer by now. CRK_EINVAL if they are bad, and CRK_ENOTFOUND if the topic is gone. */
static int aim_at_real_queue(struct relay *relay, struct record *draft, crk_error *err) {
    struct slice name = properties_get(draft->properties, PROPERTY_REAL_TOPIC);
    int64_t id;
    if (name.size == 0 ||
        !slice_to_i64(properties_get(draft->properties, PROPERTY_REAL_QUEUE), &id) || id < 0)
        return crk_fail(err, CRK_EINVAL, "it has no valid REAL_TOPIC and REAL_QID");
    struct topic_config topic;
    if (!topics_find(relay->needs.topics, name, &topic))
        return crk_fail(err, CRK_ENOTFOUND, "its topic %.*s does not exist", SLICE_ARG(name));
    int32_t queues = MAX(MAX(topic.read_queues, topic.write_queues), 1);
    draft->topic = name;
    draft->queue_id = (int32_t)(id % queues);
    return CRK_OK;
}

void relay_set_aside(struct relay *relay, const struct record *source, const crk_error *cause) {
    struct record draft = *source;
    draft.topic = SLICE(SET_ASIDE_TOPIC);
    draft.queue_id = 0;
    draft.sys_flag &= ~SYS_FLAG_TRANSACTION_MASK;
    struct relay_edit why = {PROPERTY_SET_ASIDE_CAUSE, slice_text(cause->message)};
    crk_error err;
    int status = relay_add(relay, &draft, &why, 1, false, &err);
    if (status == CRK_ELIMIT) { /* The body is worth more than properties that do not fit. */
        draft.properties = SLICE_NONE;
        status = relay_add(relay, &draft, &why, 1, false, &err);
    }
    log_limited(LOG_LEVEL_ERROR, "cannot deliver the message of %.*s at log offset %jd: %s; %s",
                SLICE_ARG(source->topic), (intmax_t)source->log_offset, cause->message,
                status == CRK_OK ? "it is set aside in " SET_ASIDE_TOPIC : "it is passed over");
}

void relay_release(struct relay *relay, const struct record *source, const struct relay_edit *edits,
                   size_t edit_count) {
    struct record draft = *source;
    crk_error err;
    if (aim_at_real_queue(relay, &draft, &err) != CRK_OK ||
        relay_add(relay, &draft, edits, edit_count, false, &err) != CRK_OK)
        relay_set_aside(relay, source, &err);
}

bool relay_is_full(const struct relay *relay) {
    return !relay->appended && relay->batch.bytes.size >= RELAY_BATCH_BYTES;
}

int relay_append(struct relay *relay, struct meta_batch *cursor, int64_t *end, crk_error *err) {
    struct store *store = relay->needs.store;
    struct append_batch *batch = &relay->batch;
    forget_appended(relay);
    relay->appended = true;
    int status = batch->count > 0 ? store_pressure(store, batch->bytes.size, err) : CRK_OK;
    if (status == CRK_OK && store_append(store, batch) != CRK_OK) {
        *err = batch->error;
        status = err->code;
    }
    if (status == CRK_OK) traffic_count_appended(SERIES_STORED, batch);
    if (cursor != NULL && status == CRK_OK) status = store_append_meta(store, cursor, NULL, err);
    if (cursor != NULL) buf_free(&cursor->changes);
    if (end != NULL) *end = store_appended_offset(store);
    return status;
}
