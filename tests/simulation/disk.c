#include "disk.h"

int index_of(int64_t offset) {
    if (offset == INT64_MAX) return RECORDS_MAX;
    CRK_ASSERT(offset >= 0 && offset <= offset_of(RECORDS_MAX) && offset % RECORD_BYTES == 0);
    return (int)(offset / RECORD_BYTES);
}

void disk_replace(struct disk *d) {
    disk_empty_log(d, 0);
    disk_forget(d);
    d->lost_writes = false;
}

void disk_forget(struct disk *d) {
    d->ballot = BALLOT_BLANK;
    d->saved_size = 0;
}

void disk_empty_log(struct disk *d, int first) {
    memset(d->records, 0, sizeof d->records);
    d->min = d->end = d->synced = d->checkpoint = first;
    d->damaged = false;
}

void disk_cut(struct disk *d, int end) {
    d->end = end;
    d->synced = MIN(d->synced, end);
    d->checkpoint = MIN(d->checkpoint, end);
}

void disk_lose_power(struct disk *d, struct timeline *t) {
    disk_cut(d, random_percent(t, 60) ? d->synced : random_between(t, d->synced, d->end));
    d->synced = d->end;
}

int disk_damage(struct disk *d, struct timeline *t) {
    int index = random_between(t, d->min, d->end - 1);
    d->records[index] |= RECORD_DAMAGED;
    d->damaged = true;
    return index;
}

void disk_expire(struct disk *d, int readable, struct timeline *t) {
    d->synced = d->end;
    d->checkpoint = readable;
    int newest = MIN(readable, d->end - 1); /* The last record's segment always stays. */
    if (newest <= d->min || !random_percent(t, 70)) return;
    int first = random_between(t, (d->min + newest) / 2, newest);
    d->min = first - first % SEGMENT_RECORDS;
}
