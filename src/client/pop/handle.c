#include "client/pop/handle.h"

#include "client/call.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

static bool take_number(struct slice *rest, int64_t *value) {
    struct slice word;
    return slice_split(rest, ' ', &word) && slice_to_i64(word, value) && *value >= 0;
}

/* From the end, because a broker's name may have spaces. */
static bool take_last_number(struct slice *rest, int64_t *value) {
    const uint8_t *space = rest->size > 0 ? memrchr(rest->data, ' ', rest->size) : NULL;
    if (space == NULL) return false;
    struct slice word = slice_skip(*rest, (size_t)(space - rest->data) + 1);
    rest->size -= word.size + 1;
    return take_number(&word, value);
}

bool pop_handle_parse(struct slice text, struct pop_handle *h) {
    if (!take_number(&text, &h->start) || !take_number(&text, &h->pop_ms) ||
        !take_number(&text, &h->invisible_ms) || !take_number(&text, &h->revive_queue) ||
        !take_number(&text, &h->origin) || !take_last_number(&text, &h->offset) ||
        !take_last_number(&text, &h->queue_id))
        return false;
    h->broker_name = text;
    return h->origin <= POP_FROM_RETRY_V2;
}

char *pop_handle_format(const struct pop_handle *h) {
    return mem_printf("%jd %jd %jd %jd %jd %.*s %jd %jd", (intmax_t)h->start, (intmax_t)h->pop_ms,
                      (intmax_t)h->invisible_ms, (intmax_t)h->revive_queue, (intmax_t)h->origin,
                      SLICE_ARG(h->broker_name), (intmax_t)h->queue_id, (intmax_t)h->offset);
}

char *pop_handle_topic(const struct pop_handle *h, struct slice group, struct slice topic) {
    if (h->origin == POP_FROM_TOPIC) return slice_dup(topic);
    return mem_printf("%s%.*s%c%.*s", RETRY_TOPIC_PREFIX, SLICE_ARG(group),
                      h->origin == POP_FROM_RETRY ? '_' : '+', SLICE_ARG(topic));
}

int pop_handle_read_lease(struct pop_handle *h, const struct frame *reply, crk_error *err) {
    struct args a = {reply, err, CRK_OK};
    h->pop_ms = args_int(&a, "popTime", 0, INT64_MAX);
    h->invisible_ms = args_int(&a, "invisibleTime", 0, INT64_MAX);
    h->revive_queue = args_int(&a, "reviveQid", 0, INT32_MAX);
    return a.status == CRK_OK ? CRK_OK : call_malformed(err);
}

/* A retried message bears the name of its first topic, so the broker gives it a handle ready-made.
 * One from another pop was merely stored with the message. */
static bool take_given(struct pop_handle *h, const struct record *record) {
    struct pop_handle given;
    if (!pop_handle_parse(properties_get(record->properties, SLICE("POP_CK")), &given) ||
        given.pop_ms != h->pop_ms)
        return false;
    given.broker_name = h->broker_name;
    *h = given;
    return true;
}

static enum pop_origin origin_of(struct slice stored, struct slice popped) {
    if (slice_equal(stored, popped) || !slice_starts_with(stored, SLICE(RETRY_TOPIC_PREFIX)))
        return POP_FROM_TOPIC;
    return memchr(stored.data, '+', stored.size) != NULL ? POP_FROM_RETRY_V2 : POP_FROM_RETRY;
}

/* `starts` is "kind queueId start;...". */
static bool find_start(struct pop_handle *h, struct slice starts) {
    for (struct slice entry; slice_split(&starts, ';', &entry);) {
        int64_t origin, queue_id;
        if (take_number(&entry, &origin) && take_number(&entry, &queue_id) && origin == h->origin &&
            queue_id == h->queue_id)
            return take_number(&entry, &h->start);
    }
    return false;
}

int pop_handle_locate(struct pop_handle *h, const struct frame *reply, struct slice topic,
                      const struct record *record, crk_error *err) {
    if (take_given(h, record)) return CRK_OK;
    h->origin = origin_of(record->topic, topic);
    h->queue_id = record->queue_id;
    h->offset = record->queue_offset;
    if (h->offset >= 0 && find_start(h, frame_field(reply, "startOffsetInfo"))) return CRK_OK;
    return crk_fail(err, CRK_EPROTO, "the reply does not account for offset %jd of queue %d",
                    (intmax_t)record->queue_offset, record->queue_id);
}
