#include "broker/send/kind.h"

#include <inttypes.h>

#include "broker/config.h"
#include "common/base/clock.h"

enum {
    MS_PER_SECOND = 1000,
    /* The key of a half or a timer is repeated in a property or a handle, out of the reserve. */
    HELD_KEY_SIZE_MAX = 256,
};

static bool has_timer(const struct send_properties *p) {
    return p->timer_delay_s.size > 0 || p->timer_delay_ms.size > 0 || p->timer_deliver_ms.size > 0;
}

static int number(struct slice text, const char *key, int64_t *value, crk_error *err) {
    if (slice_to_i64(text, value)) return CRK_OK;
    return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "the property %s is not a number", key);
}

/* How far ahead the delivery time lies: 0 if it has passed, and INT64_MAX on overflow. */
static int timer_distance(const struct send_properties *p, int64_t now_ms, int64_t *ahead_ms,
                          crk_error *err) {
    int64_t value;
    if (p->timer_delay_s.size > 0) {
        if (number(p->timer_delay_s, "TIMER_DELAY_SEC", &value, err) != CRK_OK) return err->code;
        *ahead_ms = value > INT64_MAX / MS_PER_SECOND ? INT64_MAX : MAX(value, 0) * MS_PER_SECOND;
    } else if (p->timer_delay_ms.size > 0) {
        if (number(p->timer_delay_ms, "TIMER_DELAY_MS", &value, err) != CRK_OK) return err->code;
        *ahead_ms = MAX(value, 0);
    } else {
        if (number(p->timer_deliver_ms, "TIMER_DELIVER_MS", &value, err) != CRK_OK)
            return err->code;
        *ahead_ms = MAX(value, now_ms) - now_ms;
    }
    return CRK_OK;
}

static int check_held_key(const struct send_properties *p, crk_error *err) {
    if (p->unique_key.size <= HELD_KEY_SIZE_MAX) return CRK_OK;
    return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                    "UNIQ_KEY has %zu bytes, and a timer or a transaction allows %d",
                    p->unique_key.size, HELD_KEY_SIZE_MAX);
}

static int as_timer(const struct broker_config *config, const struct send_properties *p,
                    struct kind *kind, crk_error *err) {
    if (!config->timers_enabled)
        return crk_fail(err, RESULT_SYSTEM_ERROR,
                        "the broker takes no timer messages: timerWheelEnable is false");
    int64_t now_ms = clock_wall_ms(), ahead_ms = 0;
    if (timer_distance(p, now_ms, &ahead_ms, err) != CRK_OK) return err->code;
    if (ahead_ms > config->timer_delay_max_s * MS_PER_SECOND)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the delivery time is %" PRId64
                        " ms ahead, and timerMaxDelaySec is %" PRId64,
                        ahead_ms, config->timer_delay_max_s);
    kind->type = MESSAGE_TYPE_DELAY;
    kind->hold = ahead_ms > 0 ? HOLD_TIMER : HOLD_NONE;
    kind->due_ms = now_ms + ahead_ms;
    return check_held_key(p, err);
}

static int as_half(const struct broker_config *config, const struct send_properties *p,
                   struct kind *kind, crk_error *err) {
    if (config->reject_transactions)
        return crk_fail(err, RESULT_NO_PERMISSION,
                        "the broker takes no transactional messages: "
                        "rejectTransactionMessage is true");
    if (kind->level > 0 || has_timer(p))
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "a transactional message cannot be delayed");
    kind->type = MESSAGE_TYPE_TRANSACTION;
    kind->hold = HOLD_HALF;
    return check_held_key(p, err);
}

static int classify(const struct broker_config *config, const struct send_header *header,
                    const struct send_properties *p, struct kind *kind, crk_error *err) {
    bool marked = p->transactional.size > 0 && slice_is_nocase(p->transactional, "true");
    /* Older consumers leave TRAN_MSG on a committed message when they send it for a retry. */
    if (marked && !(header->reconsume_times > 0 && kind->level > 0))
        return as_half(config, p, kind, err);
    /* Apache would acknowledge it, and then keep it from every consumer. */
    if (!marked && (header->sys_flag & SYS_FLAG_PREPARED) != 0)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "sysFlag marks a transactional message, but TRAN_MSG is not true");
    if (kind->level > 0) {
        kind->type = MESSAGE_TYPE_DELAY;
        kind->hold = HOLD_LEVEL;
    } else if (has_timer(p)) {
        return as_timer(config, p, kind, err);
    } else if (p->sharding_key.size > 0) {
        kind->type = MESSAGE_TYPE_FIFO;
    } else if (p->priority.size > 0 && slice_to_i64(p->priority, &kind->priority) &&
               kind->priority >= 0) {
        kind->type = MESSAGE_TYPE_PRIORITY;
    }
    return CRK_OK;
}

int kind_of(const struct broker_config *config, const struct send_header *header,
            const struct send_properties *properties, struct kind *kind, crk_error *err) {
    *kind = (struct kind){.type = MESSAGE_TYPE_NORMAL};
    if (properties->timer_delete_key.size > 0)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "only the broker may set TIMER_DEL_UNIQKEY: recall the message instead");
    if (properties->delay_level.size > 0 &&
        number(properties->delay_level, "DELAY", &kind->level, err) != CRK_OK)
        return err->code;
    return classify(config, header, properties, kind, err);
}

int kind_check_types(unsigned types, struct slice topic, enum message_type topic_type,
                     crk_error *err) {
    static const char *const names[] = {
        [MESSAGE_TYPE_NORMAL] = "NORMAL",     [MESSAGE_TYPE_FIFO] = "FIFO",
        [MESSAGE_TYPE_DELAY] = "DELAY",       [MESSAGE_TYPE_TRANSACTION] = "TRANSACTION",
        [MESSAGE_TYPE_PRIORITY] = "PRIORITY",
    };
    if (topic_type == MESSAGE_TYPE_MIXED || topic_type == MESSAGE_TYPE_UNSPECIFIED) return CRK_OK;
    for (unsigned type = 0; type < ARRAY_SIZE(names); type++)
        if (type != topic_type && (types & 1U << type) != 0)
            return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                            "the message is of type %s, and the message.type of %.*s is %s",
                            names[type], SLICE_ARG(topic), names[topic_type]);
    return CRK_OK;
}
