#include "common/protocol/properties.h"

#include "common/base/utf8.h"

bool properties_next(struct slice *rest, struct slice *key, struct slice *value) {
    struct slice piece;
    while (slice_split(rest, PROPERTY_END, &piece)) {
        const uint8_t *middle = memchr(piece.data, PROPERTY_KEY_END, piece.size);
        if (middle == NULL) continue;
        *key = slice_of(piece.data, (size_t)(middle - piece.data));
        *value = slice_skip(piece, key->size + 1);
        if (key->size > 0 && value->size > 0) return true;
    }
    return false;
}

struct slice properties_get(struct slice properties, struct slice key) {
    for (size_t end = properties.size; end > key.size + 1;) {
        const uint8_t *separator = memrchr(properties.data, PROPERTY_END, end);
        size_t begin = separator != NULL ? (size_t)(separator - properties.data) + 1 : 0;
        struct slice piece = slice_of(properties.data + begin, end - begin);
        if (piece.size > key.size + 1 && piece.data[key.size] == PROPERTY_KEY_END &&
            slice_starts_with(piece, key))
            return slice_skip(piece, key.size + 1);
        if (begin == 0) break;
        end = begin - 1;
    }
    return SLICE_NONE;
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

int32_t java_hash(int32_t hash, struct slice text) {
    uint32_t sum = (uint32_t)hash;
    /* Four ASCII characters at a time, whose products do not wait for each other. */
    while (text.size >= 4 && (load_be32(text.data) & 0x80808080U) == 0) {
        const uint8_t *c = text.data;
        sum = sum * (31U * 31 * 31 * 31) + c[0] * (31U * 31 * 31) + c[1] * (31U * 31) + c[2] * 31U +
              c[3];
        text = slice_skip(text, 4);
    }
    while (text.size > 0) {
        uint32_t unit = text.data[0];
        if (unit < 0x80)
            text = slice_skip(text, 1);
        else
            unit = utf8_take(&text);
        if (unit >= UTF16_PAIRED_FIRST) {
            sum = 31 * sum + UTF16_HIGH_FIRST + ((unit - UTF16_PAIRED_FIRST) >> 10);
            unit = UTF16_LOW_FIRST + (unit & 0x3FF);
        }
        sum = 31 * sum + unit;
    }
    return (int32_t)sum;
}
