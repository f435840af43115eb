#include "broker/send/divert.h"

#include "broker/config.h"
#include "broker/relay/relay.h"
#include "common/protocol/properties.h"
#include "common/protocol/recall_handle.h"

void diverter_free(struct diverter *diverter) {
    buf_free(&diverter->properties);
    buf_free(&diverter->recall_handle);
}

static void add_number(struct buf *out, struct slice key, int64_t value) {
    buf_add(out, key);
    buf_add_u8(out, PROPERTY_KEY_END);
    buf_add_decimal(out, value);
    buf_add_u8(out, PROPERTY_END);
}

static void begin_properties(struct buf *out, const struct kind *kind, const struct record *draft) {
    /* A level overrides any timer, and is written again within its bounds. */
    const struct slice overridden[] = {PROPERTY_DELAY_LEVEL, PROPERTY_TIMER_DELAY_S,
                                       PROPERTY_TIMER_DELAY_MS, PROPERTY_TIMER_DELIVER_MS};
    out->size = 0;
    properties_add_except(out, draft->properties, overridden,
                          kind->hold == HOLD_LEVEL ? ARRAY_SIZE(overridden) : 0);
    properties_add(out, PROPERTY_REAL_TOPIC, draft->topic);
    add_number(out, PROPERTY_REAL_QUEUE, draft->queue_id);
}

static void to_level(struct diverter *diverter, int64_t level, struct record *draft) {
    level = MIN(level, diverter->level_count);
    add_number(&diverter->properties, PROPERTY_DELAY_LEVEL, level);
    draft->topic = SLICE(SCHEDULE_TOPIC);
    draft->queue_id = (int32_t)level - 1;
}

static void to_timer(struct diverter *diverter, int64_t due_ms, struct slice unique_key,
                     struct record *draft) {
    const struct broker_config *config = diverter->config;
    /* Apache fires a slot once it has elapsed, so this is the one that ends at or after the time.
     */
    int64_t slot_ms = (due_ms - 1) / config->timer_precision_ms * config->timer_precision_ms;
    add_number(&diverter->properties, PROPERTY_TIMER_SLOT, slot_ms);
    add_number(&diverter->properties, PROPERTY_TIMER_DUE, due_ms);
    if (!slice_starts_with(draft->topic, SLICE(RETRY_TOPIC_PREFIX)))
        recall_handle_encode(&diverter->recall_handle,
                             &(struct recall_handle){draft->topic, slice_text(config->broker_name),
                                                     slot_ms + 1, unique_key});
    draft->topic = SLICE(TIMER_TOPIC);
    draft->queue_id = 0;
}

static void to_half(struct diverter *diverter, struct slice unique_key, struct record *draft) {
    properties_add(&diverter->properties, PROPERTY_HALF_ID, unique_key);
    draft->topic = SLICE(HALF_TOPIC);
    draft->queue_id = 0;
}

void divert(struct diverter *diverter, const struct kind *kind, struct slice unique_key,
            struct record *draft) {
    CRK_ASSERT(kind->hold != HOLD_NONE);
    diverter->recall_handle.size = 0;
    begin_properties(&diverter->properties, kind, draft);
    if (kind->hold == HOLD_LEVEL) {
        to_level(diverter, kind->level, draft);
    } else if (kind->hold == HOLD_TIMER) {
        to_timer(diverter, kind->due_ms, unique_key, draft);
    } else {
        to_half(diverter, unique_key, draft);
    }
    draft->properties = buf_slice(&diverter->properties);
}
