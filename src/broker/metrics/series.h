/* series.h: counts by topic, by group and topic, and by request. Each loop adds to a cache of its
 * own, which reaches the shared series when it is read, every ten seconds of traffic, or when
 * another series needs the place. Only a series' first count allocates, and there is no timer.
 * There is one set for the process, like the log.
 * Thread: any. No other lock is taken under its locks. */
#ifndef CROCKET_BROKER_METRICS_SERIES_H
#define CROCKET_BROKER_METRICS_SERIES_H

#include "broker/metrics/history.h"
#include "common/base/slice.h"

enum {
    SERIES_MAX = 500000,         /* Later ones count only towards their kind's sums. */
    SERIES_LABELLED_MAX = 10000, /* Of one kind. series_list folds later ones together. */
    SERIES_BUCKETS_MAX = 10,
};

enum series_kind {
    /* Messages and bytes, with a history. */
    SERIES_STORED,    /* By the topic that they were appended to. */
    SERIES_SERVED,    /* By topic and group, like the next two. */
    SERIES_SENT_BACK, /* The topic is the one that they were first sent to. */
    SERIES_ACKED,
    SERIES_TIMERS_SET, /* By the topic that they are meant for, like the next. */
    SERIES_TIMERS_FIRED,
    /* Messages and bytes. */
    SERIES_SENT,    /* By producers, and by topic as for SERIES_STORED. Detail: message_type. */
    SERIES_DEAD,    /* By topic and group, like the next. */
    SERIES_REVIVED, /* Popped, and not acknowledged in time. */
    SERIES_COMMITTED,
    SERIES_ROLLED_BACK,
    SERIES_THROTTLED, /* Refused for a rate, by topic. Without bytes. */
    /* Events, and how long they took in microseconds. */
    SERIES_VERDICTS,
    SERIES_REQUESTS,
    SERIES_SYNCS,
    SERIES_SLAVE_WAITS,
    SERIES_KINDS,
};

struct series_key {
    enum series_kind kind;
    uint32_t detail;
    struct slice topic, group; /* Either may be empty. */
};

struct amounts {
    struct volume volume;
    uint64_t buckets[SERIES_BUCKETS_MAX]; /* Of a histogram, and not cumulative. */
};

struct bounds {
    size_t count; /* One bucket more takes what is above them all. */
    uint64_t upper[SERIES_BUCKETS_MAX - 1];
};

const struct bounds *series_bounds(enum series_kind kind); /* Empty unless it is a histogram. */
/* Counts one value, such as a message's size. */
void amounts_note(struct amounts *amounts, enum series_kind kind, uint64_t value);

void series_add(const struct series_key *key, const struct amounts *more);
void series_add_one(const struct series_key *key, uint64_t value);
/* Also remembers `next` as the offset up to which that queue has been served. */
void series_add_served(const struct series_key *key, const struct amounts *more, int32_t queue_id,
                       int64_t next);

/* False if nothing has been counted. The kind must have a history. */
bool series_recent(const struct series_key *key, struct recent recent[PERIOD_LENGTHS]);
void series_recent_of_all(enum series_kind kind, struct recent recent[PERIOD_LENGTHS]);
int64_t series_served_offset(const struct series_key *key, int32_t queue_id); /* Or 0. */

struct series_copy {
    struct series_key key;
    struct amounts amounts;
};

struct series_list {
    struct series_copy *items;
    size_t count;
    struct amounts overflow; /* All that have no place of their own. */
};

/* The totals since the start. Release `items`, which holds the names too, with free(). */
struct series_list series_list(enum series_kind kind);

/* The cost is in proportion to the number of series that go. */
void series_forget_topic(struct slice topic);
void series_forget_group(struct slice group);

#endif
