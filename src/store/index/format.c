#include "store/index/format.h"

#include "common/protocol/properties.h"

void index_header_encode(uint8_t *at, const struct index_header *header) {
    store_be64(at, (uint64_t)header->first_ms);
    store_be64(at + 8, (uint64_t)header->last_ms);
    store_be64(at + 16, (uint64_t)header->first_offset);
    store_be64(at + 24, (uint64_t)header->last_offset);
    store_be32(at + 32, header->used_slots);
    store_be32(at + 36, header->next_entry);
}

struct index_header index_header_decode(struct cursor *c) {
    struct index_header header;
    header.first_ms = (int64_t)cursor_be64(c);
    header.last_ms = (int64_t)cursor_be64(c);
    header.first_offset = (int64_t)cursor_be64(c);
    header.last_offset = (int64_t)cursor_be64(c);
    header.used_slots = cursor_be32(c);
    header.next_entry = cursor_be32(c);
    return header;
}

static inline void take_if_named(struct slice piece, struct slice name, struct slice *value) {
    if (piece.size > name.size + 1 && piece.data[name.size] == PROPERTY_KEY_END &&
        slice_starts_with(piece, name))
        *value = slice_skip(piece, name.size + 1);
}

struct index_keys index_keys_of(struct slice properties) {
    struct index_keys keys = {0};
    for (struct slice piece; slice_split(&properties, PROPERTY_END, &piece);) {
        take_if_named(piece, PROPERTY_UNIQUE_KEY, &keys.unique);
        take_if_named(piece, PROPERTY_KEYS, &keys.words);
        take_if_named(piece, PROPERTY_TAGS, &keys.tag);
    }
    return keys;
}

int32_t index_topic_prefix(struct slice topic) {
    return java_hash(java_hash(0, topic), SLICE("#"));
}

int32_t index_tag_prefix(int32_t topic_prefix) {
    return java_hash(topic_prefix, SLICE("T#"));
}

uint32_t index_hash(int32_t prefix, struct slice key) {
    int32_t hash = java_hash(prefix, key);
    if (hash == INT32_MIN) return 0;
    return (uint32_t)(hash < 0 ? -hash : hash);
}
