#include "broker/scripts/setbacks.h"

void setbacks_add(struct setbacks *s, int64_t log_offset, const crk_error *cause, uint64_t now_ms) {
    s->items[s->count++ % SETBACKS_KEPT] = (struct setback){log_offset, now_ms, *cause};
}

const crk_error *setbacks_of_script(const struct setbacks *s, uint64_t now_ms) {
    if (s->count == 0) return NULL;
    const struct setback *last = &s->items[(s->count - 1) % SETBACKS_KEPT];
    return now_ms < last->at_ms + SCRIPT_REST_MS ? &last->cause : NULL;
}

const crk_error *setbacks_of_message(const struct setbacks *s, int64_t log_offset,
                                     uint64_t now_ms) {
    for (size_t i = 0; i < MIN(s->count, SETBACKS_KEPT); i++) {
        const struct setback *item = &s->items[i];
        if (item->log_offset == log_offset && now_ms < item->at_ms + MESSAGE_REST_MS)
            return &item->cause;
    }
    return NULL;
}

const crk_error *setbacks_bar(const struct setbacks *s, int64_t log_offset, uint64_t now_ms) {
    const crk_error *cause = setbacks_of_message(s, log_offset, now_ms);
    return cause != NULL ? cause : setbacks_of_script(s, now_ms);
}
