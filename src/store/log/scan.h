/* scan.h: walks the log's records in order, and finds the next good one after damage. May block.
 * Thread: one for each scan. */
#ifndef CROCKET_STORE_LOG_SCAN_H
#define CROCKET_STORE_LOG_SCAN_H

#include "common/protocol/record.h"
#include "store/log/segments.h"

enum { BLANK_MARKER_SIZE = 8 };

/* Every broker leaves room in a segment for the blank marker that will close it. */
static inline bool log_can_end_at(const struct segments *segments, int64_t offset) {
    return segments->size - offset % segments->size >= BLANK_MARKER_SIZE;
}

/* Whether `bytes` begins with an undamaged record that belongs at `offset`. From `sealed_from` on
 * every record is ours, and its whole-record CRC must match; earlier ones have only their body's.
 */
bool log_record_check(struct slice bytes, int64_t offset, int64_t sealed_from, struct record *r);
/* The checksum part of that, for a decoded record whose `log_offset` is known to be right. */
bool log_record_is_intact(const struct record *r, int64_t sealed_from);

/* Set the first four fields and zero the rest; finish with log_scan_end. */
struct log_scan {
    struct segments *segments;
    int64_t offset, limit;
    int64_t sealed_from;
    struct segment *pinned;
};

/* Gives the record at `offset` and moves past it. The record lasts until the next call.
 * CRK_ENOTFOUND at `limit`. CRK_ECORRUPT, with `offset` unmoved, if no good record is there, which
 * is also how an unknown end of the log shows. */
int log_scan_next(struct log_scan *scan, struct record *r, crk_error *err);
/* The same without the checksum, for records that are known to be good. */
int log_scan_next_unchecked(struct log_scan *scan, struct record *r, crk_error *err);
/* After CRK_ECORRUPT: moves to the next good record. CRK_ENOTFOUND, unmoved, if there is none. */
int log_scan_skip_damage(struct log_scan *scan, crk_error *err);
/* As log_scan_next, for a range whose damage is already known: passes over it. */
int log_scan_next_good(struct log_scan *scan, struct record *r, crk_error *err);
void log_scan_end(struct log_scan *scan);

/* How far into a pinned segment its last byte that is not zero lies, looking from `position` on. */
int log_used_size(const struct segments *s, const struct segment *segment, int64_t position,
                  int64_t *used_size, crk_error *err);
/* Whether the scan is at a missing segment that others follow. No power cut does that, since a
 * segment's name is synced before the next segment is made. */
bool log_scan_lacks_segment(const struct log_scan *scan);

#endif
