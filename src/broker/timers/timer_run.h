/* timer_run.h: the sorted index of one interval of the timer queue's offsets. It grows on the heap,
 * and once its interval is complete becomes a mapped file that never changes. See docs/store.md.
 * Thread: one at a time. Zeroed is empty. */
#ifndef CROCKET_BROKER_TIMERS_TIMER_RUN_H
#define CROCKET_BROKER_TIMERS_TIMER_RUN_H

#include "common/base/error.h"

enum { TIMER_RUN_SPAN = 32768 }; /* Queue offsets. */

/* For a timer, its due time and queue offset. For a record that cancels another, its slot and the
 * CRC-32 of the key. */
struct timer_entry {
    int64_t time_ms, order, log_offset;
};

struct timer_entries {
    struct timer_entry *items;
    size_t count, capacity;
};

/* The interval's last record. It ties a file to the log that it was made from. */
struct timer_stamp {
    int64_t log_offset, store_ms;
};

struct timer_run {
    int64_t first; /* Queue offset. */
    struct timer_entries timers, cancellers;
    size_t next, settled; /* The timers before these have been taken, and have gone out. */
    uint8_t *map;
    size_t map_size;
};

int timer_entry_compare(const void *left, const void *right);
void timer_entries_add(struct timer_entries *entries, struct timer_entry entry);
/* Moves `more`, in any order, into `sorted`. Returns the lowest position that changed. */
size_t timer_entries_merge(struct timer_entries *sorted, struct timer_entries *more);
/* The position of the first entry that is not below `wanted`. */
size_t timer_entries_search(const struct timer_entries *sorted, const struct timer_entry *wanted);

/* Writes the file, unsynced, and maps it in place of the heap's copy, which a failure leaves. */
int timer_run_save(struct timer_run *run, const char *path, struct timer_stamp stamp,
                   crk_error *err);
/* CRK_ECORRUPT if the file is damaged or has another stamp. A failure leaves `run` as it was. */
int timer_run_load(struct timer_run *run, const char *path, struct timer_stamp stamp,
                   crk_error *err);
void timer_run_free(struct timer_run *run);

#endif
