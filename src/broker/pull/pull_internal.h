/* pull_internal.h: a pull on its way from request to reply. For this folder only.
 * Thread: the connection's loop. */
#ifndef CROCKET_BROKER_PULL_PULL_INTERNAL_H
#define CROCKET_BROKER_PULL_PULL_INTERNAL_H

#include "broker/filter/cache.h"
#include "broker/filter/scan.h"
#include "broker/pull/pacer.h"
#include "broker/pull/pull.h"

enum {
    PULL_FLAG_COMMIT = 1,
    PULL_FLAG_SUSPEND = 2,
    PULL_FLAG_SUBSCRIPTION = 4,
    PULL_FLAG_CLASS = 8
};

/* A refusal's forbiddenType. */
enum forbidden {
    FORBIDDEN_NONE,
    FORBIDDEN_BROKER,
    FORBIDDEN_GROUP,
    FORBIDDEN_TOPIC,
    FORBIDDEN_BROADCAST,
    FORBIDDEN_SUBSCRIPTION,
};

struct pulls {
    struct pull_needs needs;
    int64_t recent_bytes; /* How much of the log's end counts as being in memory. */
    struct filter_cache filters[LOOPS_MAX];
    struct pacer pacers[LOOPS_MAX];
    struct {
        struct list pulls; /* Oldest first. */
        size_t count;
    } cold[LOOPS_MAX];
};

struct pull {
    struct pulls *pulls;
    struct loop *loop;
    struct reply_to reply_to;
    struct slice group, topic;
    int32_t queue_id, flags;
    int64_t offset, subscription_version;
    size_t count_max;
    uint64_t deadline_ms; /* Until when it may wait for a message; 0 for not at all. */
    bool has_waited;
    bool office_proven;    /* See pull_needs_proof. */
    struct filter *filter; /* A reference, or NULL. */

    /* Set by pull_admit: */
    struct queue *queue;
    int64_t topic_generation;
    int32_t topic_sys_flag, group_sys_flag;
    int64_t usual_broker_id, slow_broker_id; /* Where the group wants to read. */
    enum forbidden forbidden;
};

/* Reads the request into `pull`, which borrows its names. The caller releases the filter. */
int pull_parse(struct pull *pull, const struct frame *frame, crk_error *err);
/* Checks that the group may read the queue now, and finds the queue and the current filter. */
int pull_admit(struct pull *pull, crk_error *err);
/* Any thread. Adds what filterSupportRetry asks for to a query, which then borrows the pull. */
int pull_filter_retries(const struct pull *pull, const struct store_reader *reader,
                        struct read_query *query, crk_error *err);

/* Fails on a slave that must serve nobody. */
int pull_check_copy(const struct pull *pull, crk_error *err);
/* A slave soon sends an idle consumer back to a master that is up. */
int64_t pull_wait_limit_ms(const struct pull *pull, int64_t limit_ms);
/* Whether an offset outside the queue stays as it is: the master may hold what a slave lacks. */
bool pull_keeps_offset(const struct pull *pull, const struct read_result *result);
/* Whether to prove that this is still the group's master before the consumer is sent back: one that
 * has been replaced without knowing it lacks what the consumer has read from its successor. */
bool pull_needs_proof(const struct pull *pull, const struct read_result *result);
int64_t pull_suggest_broker(const struct pull *pull, const struct read_result *result);

void pull_reply(const struct pull *pull, const struct read_result *result);
/* Leaves the consumer at its offset, although that is outside the queue. */
void pull_reply_kept(const struct pull *pull, const struct read_result *result);
void pull_redirect(const struct pull *pull, int64_t target); /* After a reset. */
void pull_refuse(const struct pull *pull, const crk_error *err);

#endif
