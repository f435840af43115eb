/* disk.h: what a simulated member keeps across restarts, and what accidents do to it.
 * Records are all of one size, so the simulation counts in records where the member has bytes. */
#ifndef CROCKET_TESTS_SIMULATION_DISK_H
#define CROCKET_TESTS_SIMULATION_DISK_H

#include "broker/failover/election.h"
#include "timeline.h"

enum {
    RECORD_BYTES = 100,
    SEGMENT_RECORDS = 4,
    RECORDS_MAX = 512,
    MESSAGES_MAX = 4096,     /* A record is the number of its message, from 1 up. */
    RECORD_DAMAGED = 0x8000, /* Added to that number. */
    SAVED_BYTES_MAX = 4 * KIB,
};

struct disk {
    uint16_t records[RECORDS_MAX];
    int min, end;
    int synced;     /* A power cut keeps at least this much. */
    int checkpoint; /* Readable after a restart. */
    struct ballot ballot;
    uint8_t saved[SAVED_BYTES_MAX]; /* The member's own record. */
    size_t saved_size;
    bool lost_writes, damaged; /* Evidence that the member has yet to be told of. */
};

static inline int64_t offset_of(int index) {
    return (int64_t)index * RECORD_BYTES;
}

int index_of(int64_t offset); /* INT64_MAX, for "no limit", gives RECORDS_MAX. */

void disk_replace(struct disk *d);
void disk_forget(struct disk *d); /* Only the log stays. */
void disk_empty_log(struct disk *d, int first);
void disk_cut(struct disk *d, int end);
void disk_lose_power(struct disk *d, struct timeline *t);
/* Spoils a record and gives its index. The log must have one. */
int disk_damage(struct disk *d, struct timeline *t);
/* Takes a checkpoint, and may drop the segments before it. */
void disk_expire(struct disk *d, int readable, struct timeline *t);

#endif
