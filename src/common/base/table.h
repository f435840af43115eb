/* table.h: a hash table from bytes to pointers, seeded per process so that peers cannot choose
 * colliding keys. A zeroed struct is an empty table. Takes no lock.
 * Ownership: keys are copied; values stay the caller's and are never NULL. */
#ifndef CROCKET_COMMON_BASE_TABLE_H
#define CROCKET_COMMON_BASE_TABLE_H

#include "common/base/slice.h"

struct table_entry {
    struct table_entry *next;
    uint64_t hash;
    void *value;
    struct slice key; /* Followed by a NUL, and in place until the entry is removed. */
};

struct table {
    struct table_entry **buckets;
    size_t count, bucket_count;
};

/* In no set order. The body may remove `entry`, and must add nothing. */
#define TABLE_FOR_EACH(entry, t)                                                                   \
    for (struct table_entry *entry = table_next((t), NULL), *entry##_next;                         \
         entry != NULL && (entry##_next = table_next((t), entry), true); entry = entry##_next)

uint64_t table_hash(struct slice key); /* Also for choosing a shard: use its high bits. */
void *table_get(const struct table *t, struct slice key);
void *table_put(struct table *t, struct slice key, void *value); /* Returns the value replaced. */
void *table_remove(struct table *t, struct slice key);           /* Returns the value, or NULL. */
struct table_entry *table_next(const struct table *t, const struct table_entry *after);
/* Empties the table, passing each value to `release` unless that is NULL. */
void table_free(struct table *t, void (*release)(void *value));

#endif
