#include "common/base/table.h"

#include <stdlib.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_BUCKET_COUNT = 4, BUCKETS_AHEAD = 16 };

static uint64_t seed;

/* The kernel hands each process 16 random bytes. They are hashed, as libc uses them too. */
__attribute__((constructor)) static void choose_seed(void) {
    seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16);
}

uint64_t table_hash(struct slice key) {
    return key.size == 0 ? seed : XXH3_64bits_withSeed(key.data, key.size, seed);
}

static struct table_entry **bucket_of(const struct table *t, uint64_t hash) {
    return &t->buckets[hash & (t->bucket_count - 1)];
}

static struct table_entry **find(const struct table *t, struct slice key, uint64_t hash) {
    struct table_entry **link = bucket_of(t, hash);
    while (*link != NULL && ((*link)->hash != hash || !slice_equal((*link)->key, key)))
        link = &(*link)->next;
    return link;
}

static void grow(struct table *t) {
    struct table old = *t;
    t->bucket_count = MAX(old.bucket_count * 2, FIRST_BUCKET_COUNT);
    t->buckets = mem_alloc(t->bucket_count * sizeof *t->buckets);
    TABLE_FOR_EACH (entry, &old) {
        struct table_entry **bucket = bucket_of(t, entry->hash);
        entry->next = *bucket;
        *bucket = entry;
    }
    free(old.buckets);
}

void *table_get(const struct table *t, struct slice key) {
    struct table_entry *entry = t->count == 0 ? NULL : *find(t, key, table_hash(key));
    return entry != NULL ? entry->value : NULL;
}

void *table_put(struct table *t, struct slice key, void *value) {
    CRK_ASSERT(value != NULL);
    if (t->count >= t->bucket_count) grow(t);
    uint64_t hash = table_hash(key);
    struct table_entry **link = find(t, key, hash);
    if (*link == NULL) {
        struct table_entry *entry = mem_alloc(sizeof *entry + key.size + 1);
        if (key.size > 0) memcpy(entry + 1, key.data, key.size);
        *entry = (struct table_entry){.hash = hash, .key = slice_of(entry + 1, key.size)};
        *link = entry;
        t->count++;
    }
    void *replaced = (*link)->value;
    (*link)->value = value;
    return replaced;
}

void *table_remove(struct table *t, struct slice key) {
    if (t->count == 0) return NULL;
    struct table_entry **link = find(t, key, table_hash(key));
    struct table_entry *entry = *link;
    if (entry == NULL) return NULL;
    void *value = entry->value;
    *link = entry->next;
    t->count--;
    free(entry);
    return value;
}

struct table_entry *table_next(const struct table *t, const struct table_entry *after) {
    if (after != NULL && after->next != NULL) return after->next;
    size_t first = after != NULL ? (size_t)(bucket_of(t, after->hash) - t->buckets) + 1 : 0;
    for (size_t i = first; i < t->bucket_count; i++) {
        if (i + BUCKETS_AHEAD < t->bucket_count) __builtin_prefetch(t->buckets[i + BUCKETS_AHEAD]);
        if (t->buckets[i] != NULL) return t->buckets[i];
    }
    return NULL;
}

void table_free(struct table *t, void (*release)(void *value)) {
    TABLE_FOR_EACH (entry, t) {
        if (release != NULL) release(entry->value);
        free(entry);
    }
    free(t->buckets);
    *t = (struct table){0};
}
