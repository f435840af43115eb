#include "common/protocol/recall_handle.h"

enum { DIGIT_BITS = 6, DIGIT_MASK = 63, BYTE_BITS = 8, GROUP_DIGITS = 4 };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static void add_base64(struct buf *out, struct slice bytes) {
    size_t begin = out->size;
    uint32_t bits = 0, held = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        bits = bits << BYTE_BITS | bytes.data[i];
        for (held += BYTE_BITS; held >= DIGIT_BITS; held -= DIGIT_BITS)
            buf_add_u8(out, (uint8_t)digits[bits >> (held - DIGIT_BITS) & DIGIT_MASK]);
    }
    if (held > 0) buf_add_u8(out, (uint8_t)digits[bits << (DIGIT_BITS - held) & DIGIT_MASK]);
    while ((out->size - begin) % GROUP_DIGITS != 0) buf_add_u8(out, '=');
}

static bool add_decoded(struct buf *out, struct slice text) {
    while (text.size > 0 && text.data[text.size - 1] == '=') text.size--;
    uint32_t bits = 0, held = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (digit == NULL) return false;
        bits = bits << DIGIT_BITS | (uint32_t)(digit - digits);
        held += DIGIT_BITS;
        if (held < BYTE_BITS) continue;
        held -= BYTE_BITS;
        buf_add_u8(out, (uint8_t)(bits >> held));
    }
    return held < DIGIT_BITS;
}

void recall_handle_encode(struct buf *out, const struct recall_handle *handle) {
    struct buf plain = {0};
    buf_printf(&plain, "v1 %.*s %.*s %jd ", SLICE_ARG(handle->topic),
               SLICE_ARG(handle->broker_name), (intmax_t)handle->time_ms);
    buf_add(&plain, handle->unique_key);
    add_base64(out, buf_slice(&plain));
    buf_free(&plain);
}

bool recall_handle_decode(struct slice text, struct buf *room, struct recall_handle *handle) {
    room->size = 0;
    if (text.size > RECALL_HANDLE_MAX || !add_decoded(room, text)) return false;
    struct slice rest = buf_slice(room), version, time;
    if (!slice_split(&rest, ' ', &version) || !slice_is(version, "v1") ||
        !slice_split(&rest, ' ', &handle->topic) ||
        !slice_split(&rest, ' ', &handle->broker_name) || !slice_split(&rest, ' ', &time))
        return false;
    if (!slice_to_i64(time, &handle->time_ms)) handle->time_ms = -1;
    handle->unique_key = rest;
    return rest.size > 0;
}
