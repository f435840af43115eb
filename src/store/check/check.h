/* check.h: examines a store that no broker is using, ours or Apache's, and repairs it.
 * Both calls hold the store's lock, block, and give their findings as data. Thread: any one. */
#ifndef CROCKET_STORE_CHECK_CHECK_H
#define CROCKET_STORE_CHECK_CHECK_H

#include "store/store.h"

/* Apache's maxHashSlotNum and maxIndexNum, for a store that does not record its own. */
enum { INDEX_SLOTS_USUAL = 5000000, INDEX_ENTRIES_USUAL = 20000000 };

enum finding_kind {
    FINDING_NOTE, /* No damage: such as what an unclean stop leaves, and any start puts right. */
    FINDING_SEGMENT,
    FINDING_LOST_RANGE,    /* Log offsets from..to - 1. Its FINDING_LOST_MESSAGES follow it. */
    FINDING_LOST_MESSAGES, /* Queue offsets from..to - 1. */
    FINDING_QUEUE,         /* Some of the entries from..to - 1 are wrong. */
    FINDING_CHECKPOINT,
    FINDING_INDEX,
};

struct finding {
    enum finding_kind kind;
    int64_t from, to;
    char *text; /* Says all of it, for a person. */
};

struct check_report {
    struct finding *findings;
    size_t count, capacity;
    size_t damage_count; /* Findings that are not notes. */
    bool unclean;        /* The last stop was. */
    int64_t log_begin, log_end, record_count;
};

struct check_progress {
    /* Called often, as a step begins and goes on. `total` is 0 if unknown. May be NULL. */
    void (*tell)(void *context, const char *step, int64_t done, int64_t total);
    void *context;
};

/* Reads everything and changes nothing. Damage is no error: it is in `report`, which the caller
 * frees whatever the result. */
int store_check(const struct store_options *options, const struct check_progress *progress,
                struct check_report *report, crk_error *err);
/* As store_check, and then mends what `report` says, moving no good record. A store without damage
 * is left alone. After an interruption it can be run again. */
int store_repair(const struct store_options *options, const struct check_progress *progress,
                 struct check_report *report, crk_error *err);
void check_report_free(struct check_report *report);

#endif
