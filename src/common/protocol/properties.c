#include "common/protocol/properties.h"

#include "common/base/scan.h"
#include "common/base/utf8.h"

bool properties_next(struct slice *rest, struct slice *key, struct slice *value) {
    if (rest->size == 0) return false;
    const uint8_t *at = rest->data, *end = at + rest->size;
    bool found = false;
    while (!found && at < end) {
        /* Both searches begin at the key, so that neither waits for the other. */
        const uint8_t *stop = scan_for(at, end, PROPERTY_END, PROPERTY_END);
        const uint8_t *middle = scan_for(at, end, PROPERTY_KEY_END, PROPERTY_END);
        found = middle > at && stop - middle > 1;
        if (found) {
            *key = slice_of(at, (size_t)(middle - at));
            *value = slice_of(middle + 1, (size_t)(stop - middle - 1));
        }
        at = stop + (stop < end);
    }
    *rest = slice_of(at, (size_t)(end - at));
    return found;
}

/* The value, if a property with that key begins at `place`. A key and a separator fit there. */
static CRK_INLINE struct slice value_at(struct slice properties, size_t place, struct slice key) {
    const uint8_t *at = properties.data + place;
    if (at[key.size] != PROPERTY_KEY_END || (place > 0 && at[-1] != PROPERTY_END) ||
        !slice_equal(slice_of(at, key.size), key))
        return SLICE_NONE;
    const uint8_t *value = at + key.size + 1;
    const uint8_t *stop =
        scan_for(at, properties.data + properties.size, PROPERTY_END, PROPERTY_END);
    return stop > value ? slice_of(value, (size_t)(stop - value)) : SLICE_NONE;
}

struct slice properties_get(struct slice properties, struct slice key) {
    if (properties.size <= key.size + 1) return SLICE_NONE;
    size_t places = properties.size - key.size - 1; /* Where a key might yet begin. */
    struct slice value = SLICE_NONE;
#ifdef __SSE2__
    /* Only a place between two separators that are the key's length apart needs a look. */
    while (places > 1 && properties.size >= key.size + 17) {
        size_t first = places > 16 ? places - 16 : 1;
        const uint8_t *at = properties.data + first;
        unsigned likely = scan_block(at - 1, PROPERTY_END, PROPERTY_END) &
                          scan_block(at + key.size, PROPERTY_KEY_END, PROPERTY_KEY_END);
        while (likely != 0) {
            unsigned last = 31 - (unsigned)__builtin_clz(likely);
            value = value_at(properties, first + last, key);
            if (value.size > 0) return value;
            likely ^= 1U << last;
        }
        places = first;
    }
#endif
    while (places > 0 && value.size == 0) value = value_at(properties, --places, key);
    return value;
}

void properties_add(struct buf *out, struct slice key, struct slice value) {
    buf_add(out, key);
    buf_add_u8(out, PROPERTY_KEY_END);
    buf_add(out, value);
    buf_add_u8(out, PROPERTY_END);
}

void properties_add_except(struct buf *out, struct slice properties, const struct slice *keys,
                           size_t key_count) {
    struct slice key, value;
    while (properties_next(&properties, &key, &value)) {
        size_t i = 0;
        while (i < key_count && !slice_equal(key, keys[i])) i++;
        if (i == key_count) properties_add(out, key, value);
    }
}

#define POWER_4 (31U * 31 * 31 * 31)

/* The hash of eight ASCII characters: neighbours are joined into pairs, and pairs into fours. */
static uint32_t hash_word(uint64_t word) {
    const uint64_t bytes = 0x00FF00FF00FF00FFU, halves = 0x0000FFFF0000FFFFU;
    uint64_t pairs = (word & bytes) * 31 + (word >> 8 & bytes);
    uint64_t fours = (pairs & halves) * 31 * 31 + (pairs >> 16 & halves);
    return (uint32_t)fours * POWER_4 + (uint32_t)(fours >> 32);
}

/* Apart, so that ASCII pays nothing for it. */
__attribute__((noinline)) static uint32_t hash_units(uint32_t sum, struct slice text) {
    while (text.size > 0) {
        uint32_t unit = utf8_take(&text);
        if (unit >= UTF16_PAIRED_FIRST) {
            sum = 31 * sum + UTF16_HIGH_FIRST + ((unit - UTF16_PAIRED_FIRST) >> 10);
            unit = UTF16_LOW_FIRST + (unit & 0x3FF);
        }
        sum = 31 * sum + unit;
    }
    return sum;
}

int32_t java_hash(int32_t hash, struct slice text) {
    uint32_t sum = (uint32_t)hash;
    size_t at = 0;
    for (; text.size - at >= 8 && (load_le64(text.data + at) & EACH_BYTE(0x80)) == 0; at += 8)
        sum = sum * (POWER_4 * POWER_4) + hash_word(load_le64(text.data + at));
    for (; at < text.size && text.data[at] < 0x80; at++) sum = 31 * sum + text.data[at];
    return (int32_t)(at < text.size ? hash_units(sum, slice_skip(text, at)) : sum);
}
