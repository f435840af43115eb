#include "broker/transactions/ledger.h"

#include <stdlib.h>

void ledger_free(struct ledger *l) {
    free(l->states);
    *l = (struct ledger){0};
}

uint16_t ledger_get(const struct ledger *l, int64_t offset) {
    if (offset < l->cursor) return LEDGER_CLOSED;
    size_t index = (size_t)(offset - l->cursor);
    return index < l->count ? l->states[l->first + index] : 0;
}

static void extend(struct ledger *l, size_t count) {
    if (l->first > l->count) {
        memmove(l->states, l->states + l->first, l->count * sizeof *l->states);
        l->first = 0;
    }
    ARRAY_RESERVE(l->states, l->capacity, l->first + count);
    while (l->count < count) l->states[l->first + l->count++] = 0;
}

void ledger_set(struct ledger *l, int64_t offset, uint16_t state) {
    if (offset < l->cursor) return;
    size_t index = (size_t)(offset - l->cursor);
    if (index >= l->count) extend(l, index + 1);
    uint16_t *slot = &l->states[l->first + index];
    if (*slot == LEDGER_CLOSED) l->closed_count--;
    if (state == LEDGER_CLOSED) l->closed_count++;
    *slot = state;
}

int64_t ledger_next_open(const struct ledger *l, int64_t offset) {
    offset = MAX(offset, l->cursor);
    while (!ledger_is_open(l, offset)) offset++;
    return offset;
}

void ledger_advance(struct ledger *l, int64_t floor) {
    int64_t target = ledger_next_open(l, floor);
    for (; l->count > 0 && l->cursor < target; l->cursor++, l->count--)
        if (l->states[l->first++] == LEDGER_CLOSED) l->closed_count--;
    if (l->count == 0) ledger_free(l);
    l->cursor = target;
}

void ledger_encode_checks(const struct ledger *l, size_t count_max, struct buf *out) {
    for (size_t i = 0; i < l->count && count_max > 0; i++) {
        uint16_t state = l->states[l->first + i];
        if (state == 0 || state == LEDGER_CLOSED) continue;
        buf_add_be64(out, (uint64_t)l->cursor + i);
        buf_add_be16(out, state);
        count_max--;
    }
}

void ledger_decode_checks(struct ledger *l, struct slice bytes, int64_t end) {
    for (struct cursor c = {bytes, false}; c.rest.size > 0;) {
        int64_t offset = (int64_t)cursor_be64(&c);
        uint16_t checks = cursor_be16(&c);
        if (c.failed) return;
        if (offset < end && checks != LEDGER_CLOSED && ledger_is_open(l, offset))
            ledger_set(l, offset, checks);
    }
}

bool op_next_offset(struct slice *body, int64_t *offset) {
    for (struct slice part; slice_split(body, ',', &part);)
        if (slice_to_i64(part, offset) && *offset >= 0) return true;
    return false;
}
