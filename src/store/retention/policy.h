/* policy.h: which segments to delete, and when to refuse sends. Does no I/O and reads no clock.
 * Thread: any. */
#ifndef CROCKET_STORE_RETENTION_POLICY_H
#define CROCKET_STORE_RETENTION_POLICY_H

#include "common/base/file.h"

/* Segments a round, so that a disk's figures can catch up and its other work goes on. */
enum { RETENTION_BATCH_MAX = 10 };

struct retention_rules {
    int64_t reserved_ms;   /* fileReservedTime */
    uint32_t hours;        /* deleteWhen, a bit for each. */
    int64_t clean_percent; /* diskMaxUsedSpaceRatio */
    int64_t force_percent; /* diskSpaceCleanForciblyRatio */
    int64_t full_percent;  /* diskSpaceWarningLevelRatio */
    bool may_force;        /* cleanFileForciblyEnable */
    int64_t size_max;      /* maxStoreSize; 0 for none. */
    int64_t free_min;      /* diskMinFreeSpace */
    int64_t interval_ms;   /* cleanResourceInterval */
};

struct retention_disk {
    const char *path;
    struct disk_space space; /* Zeroed if unknown, which counts as having room. */
};

struct old_segment {
    int64_t modified_ms;
    int64_t next_base; /* The log's min once it has gone. */
};

struct retention_figures {
    int64_t now_ms;
    int hour;                        /* Local. */
    bool requested;                  /* By an operator. */
    struct retention_disk log, root; /* The best of the log's disks, and that of the queues. */
    bool needs_segment;              /* The next one could not be made. */
    int64_t segment_size, store_size;
    int64_t held_from;             /* The lowest log offset that a holder needs. */
    const struct old_segment *old; /* All before the one being written, oldest first. */
    size_t old_count;
};

/* Both count from the oldest segment, so the larger is how many go. */
struct retention_plan {
    size_t expired, forced;
    const char *forced_by; /* The setting, or the circumstance. */
};

/* Parses hours separated by semicolons, as in "04;16". */
int policy_parse_hours(struct slice text, uint32_t *hours, crk_error *err);
/* Raises percentages that are below Apache's minimums, as it does. */
void policy_clamp(struct retention_rules *rules);

/* As df and Apache give it: of what an ordinary user can fill, rounded up. */
int64_t policy_used_percent(const struct disk_space *space);
/* The bytes to free before the disk is neither over the forcing level nor under the floor. */
int64_t policy_excess(const struct retention_rules *rules, const struct disk_space *space);

struct retention_plan policy_plan(const struct retention_rules *rules,
                                  const struct retention_figures *figures);
/* CRK_ENOSPC, with the cause, if sends are to be refused. `refusing` is whether they are now. */
int policy_admit(const struct retention_rules *rules, const struct retention_figures *figures,
                 bool refusing, crk_error *err);

#endif
