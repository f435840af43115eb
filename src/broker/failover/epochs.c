#include "broker/failover/epochs.h"

#include <stdlib.h>

enum { ENTRY_SIZE = 16 };

int position_compare(struct position a, struct position b) {
    if (a.epoch != b.epoch) return a.epoch < b.epoch ? -1 : 1;
    return (a.end > b.end) - (a.end < b.end);
}

void epochs_free(struct epochs *table) {
    free(table->entries);
    *table = (struct epochs){0};
}

struct epoch_entry epochs_last(const struct epochs *table) {
    return table->count > 0 ? table->entries[table->count - 1] : (struct epoch_entry){0};
}

static bool may_come_next(const struct epochs *table, struct epoch_entry entry) {
    struct epoch_entry last = epochs_last(table);
    return entry.epoch > last.epoch && entry.start >= last.start && table->count < EPOCHS_MAX;
}

void epochs_add(struct epochs *table, struct epoch_entry entry) {
    CRK_ASSERT(may_come_next(table, entry));
    ARRAY_RESERVE(table->entries, table->capacity, table->count + 1);
    table->entries[table->count++] = entry;
}

size_t epochs_reached(const struct epochs *table, int64_t offset) {
    size_t count = table->count;
    while (count > 0 && table->entries[count - 1].start > offset) count--;
    return count;
}

size_t epochs_through(const struct epochs *table, int64_t epoch) {
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->entries[middle].epoch <= epoch)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_entry(const struct epochs *table, struct epoch_entry entry) {
    size_t count = epochs_through(table, entry.epoch);
    return count > 0 && table->entries[count - 1].epoch == entry.epoch &&
           table->entries[count - 1].start == entry.start;
}

size_t epochs_shared(const struct epochs *own, const struct epochs *other) {
    size_t count = own->count;
    while (count > 0 && !has_entry(other, own->entries[count - 1])) count--;
    return count;
}

int64_t epochs_end_of(const struct epochs *table, int64_t epoch) {
    size_t next = epochs_through(table, epoch);
    return next < table->count ? table->entries[next].start : INT64_MAX;
}

void epochs_encode(const struct epochs *table, struct buf *out) {
    buf_add_be32(out, (uint32_t)table->count);
    for (size_t i = 0; i < table->count; i++) {
        buf_add_be64(out, (uint64_t)table->entries[i].epoch);
        buf_add_be64(out, (uint64_t)table->entries[i].start);
    }
}

void epochs_decode(struct epochs *table, struct cursor *in) {
    table->count = 0;
    uint32_t count = cursor_be32(in);
    if (count > in->rest.size / ENTRY_SIZE) in->failed = true;
    while (!in->failed && table->count < count) {
        struct epoch_entry entry;
        entry.epoch = (int64_t)cursor_be64(in);
        entry.start = (int64_t)cursor_be64(in);
        if (may_come_next(table, entry))
            epochs_add(table, entry);
        else
            in->failed = true;
    }
}
