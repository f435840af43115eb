/* sources.h: the queues from which a group pops a topic, where it stands in each, and their records
 * as a reply carries them. Changes no offset, so peeks and notifications use it too.
 * Thread: any. */
#ifndef CROCKET_BROKER_POP_SOURCES_H
#define CROCKET_BROKER_POP_SOURCES_H

#include "broker/offsets/offsets.h"
#include "broker/topics/topics.h"
#include "store/read.h"

struct filter;

enum { POP_COUNT_MAX = 32 };

#define PROPERTY_FIRST_POP_TIME SLICE("1ST_POP_TIME")
#define PROPERTY_ORIGIN_GROUP SLICE("ORIGIN_GROUP")

/* As in receipts: the topic itself, %RETRY%group_topic and %RETRY%group+topic. */
enum pop_kind { POP_KIND_TOPIC, POP_KIND_RETRY_V1, POP_KIND_RETRY_V2 };

struct pop_needs {
    const struct broker_config *config;
    struct store *store;
    struct readers *readers;
    struct parking *parking;
    struct commit_wait *commit_wait;
    struct identity *identity;
    struct topics *topics;
    struct groups *groups;
    struct offsets *offsets;
    struct bitmaps *bitmaps;
    struct scripts *scripts;
    const struct role *role;
};

/* What is asked for. The names and the filter are borrowed. */
struct pop_scope {
    struct slice group, topic;
    int32_t queue_id;          /* Negative for all. */
    bool from_first;           /* Where a new group starts: initMode 0. */
    bool ordered;              /* Leaves out the retry topics. */
    struct filter *filter;     /* Or NULL. */
    uint64_t scan_deadline_ns; /* Shared by the reads of one attempt; see pop_scope_begin_scan. */
    /* Set by pop_scope_admit: */
    struct topic_config config;
    int32_t priority_factor;
    struct bitmaps *bitmaps;
    struct scripts *scripts;
};

struct pop_source {
    struct queue *queue;
    struct offset_key key; /* Its topic is the queue's, so a retry topic's own name. */
    enum pop_kind kind;
    int64_t offset; /* Of the next message to pop, within the queue's bounds. */
    int64_t stored; /* The group's offset as found, or negative if it has none. */
    bool exists; /* False for a retry topic that is yet to be made: watch it, but read nothing. */
};

/* Zeroed is empty. Release `items` with free(). */
struct pop_sources {
    struct pop_source *items;
    size_t count, capacity;
};

/* Checks that the group may read the topic now, creating the group if the settings allow.
 * Errors are ready for reply_error. */
int pop_scope_admit(const struct pop_needs *needs, struct pop_scope *scope, crk_error *err);

/* Replaces the list with an admitted scope's queues, in the order in which to read them.
 * `turn` is any number that varies between calls: it spreads the starting queue and the retries. */
void pop_sources_list(const struct pop_needs *needs, const struct pop_scope *scope,
                      struct store_reader *reader, uint64_t turn, struct pop_sources *sources);
/* How many messages lie beyond the sources' offsets, whatever the filter. */
int64_t pop_sources_rest(const struct pop_sources *sources);

/* Gives the pop_source_read calls that follow one time limit between them, if they need one. */
void pop_scope_begin_scan(struct pop_scope *scope, const struct store_reader *reader);
bool pop_scope_scan_is_late(const struct pop_scope *scope);

/* store_read from the source's offset, with the scope's filter and without other groups' retries.
 */
int pop_source_read(const struct pop_scope *scope, const struct pop_source *source,
                    struct store_reader *reader, size_t count_max, size_t bytes_max,
                    struct read_result *result, crk_error *err);

/* Appends a record that pop_source_read returned. A retry takes the name of the scope's topic, and
 * `receipt` as its POP_CK unless that is empty. */
void pop_render(struct buf *out, const struct pop_scope *scope, const struct pop_source *source,
                struct slice record, struct slice receipt);

/* Appends the name of the topic of that kind. */
void pop_topic_name(struct buf *out, enum pop_kind kind, struct slice group, struct slice topic);
enum pop_kind pop_kind_of(struct slice topic); /* Judging by its name, as clients do. */
/* The topic whose POP retries for `group` a topic of this name would hold, or SLICE_NONE. */
struct slice pop_retry_origin(struct slice topic, struct slice group);
/* Whether `group` may have only those records of `topic` that pop_retry_is_for gives it. A pop that
 * names such a topic is refused, as it would hand out others too and they would not come again. */
bool pop_is_guarded_retry(const struct pop_needs *needs, struct slice topic, struct slice group);
/* Whether a record of a retry topic that groups may share was stored for this one. */
bool pop_retry_is_for(const struct record *record, struct slice group);

#endif
