/* format.h: the bytes of an index file, and the keys that a record is filed under. A file is a
 * header, a table of slots, and entries that are numbered from 1. A slot holds its newest entry's
 * number, and each entry that of the one before it. Does no I/O. */
#ifndef CROCKET_STORE_INDEX_FORMAT_H
#define CROCKET_STORE_INDEX_FORMAT_H

#include "common/base/slice.h"

enum { INDEX_HEADER_SIZE = 40, INDEX_SLOT_SIZE = 4, INDEX_ENTRY_SIZE = 20 };

/* A file does not state its own shape. */
struct index_shape {
    uint32_t slots, entries;
};

struct index_header {
    int64_t first_ms, last_ms, first_offset, last_offset;
    uint32_t used_slots, next_entry;
};

struct index_entry {
    uint32_t hash;
    int64_t log_offset;
    uint32_t seconds; /* Since the header's `first_ms`. */
    uint32_t previous;
};

static inline int64_t index_slot_at(uint32_t slot) {
    return INDEX_HEADER_SIZE + (int64_t)slot * INDEX_SLOT_SIZE;
}

static inline int64_t index_entry_at(struct index_shape shape, uint32_t number) {
    return index_slot_at(shape.slots) + (int64_t)number * INDEX_ENTRY_SIZE;
}

static inline void index_entry_encode(uint8_t *at, const struct index_entry *entry) {
    store_be32(at, entry->hash);
    store_be64(at + 4, (uint64_t)entry->log_offset);
    store_be32(at + 12, entry->seconds);
    store_be32(at + 16, entry->previous);
}

static inline struct index_entry index_entry_decode(const uint8_t *at) {
    return (struct index_entry){load_be32(at), (int64_t)load_be64(at + 4), load_be32(at + 12),
                                load_be32(at + 16)};
}

void index_header_encode(uint8_t *at, const struct index_header *header);
struct index_header index_header_decode(struct cursor *c);

/* Each is SLICE_NONE if absent. */
struct index_keys {
    struct slice unique, words, tag;
};

struct index_keys index_keys_of(struct slice properties);
/* A key's hash is index_hash(index_topic_prefix(topic), key); a tag's has a longer prefix. */
int32_t index_topic_prefix(struct slice topic);
int32_t index_tag_prefix(int32_t topic_prefix);
uint32_t index_hash(int32_t prefix, struct slice key);

#endif
