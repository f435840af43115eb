/* pop_internal.h: the service's state, and a pop on its way from request to reply.
 * Thread: a pop's loop, unless a function says otherwise. */
#ifndef CROCKET_BROKER_POP_POP_INTERNAL_H
#define CROCKET_BROKER_POP_POP_INTERNAL_H

#include "broker/commit_wait.h"
#include "broker/filter/cache.h"
#include "broker/pop/ordered.h"
#include "broker/pop/pop.h"
#include "broker/pop/revive.h"
#include "broker/pull/parking.h"
#include "broker/readers/readers.h"
#include "broker/scripts/scripts.h"

enum { CLAIM_LOCKS = 256 };

struct pops_on_loop {
    struct journal journal;
    uint64_t turn;
    struct filter_cache filters;
    uv_mutex_t polling_lock;
    struct list polling; /* The parked pops, which other loops count. */
};

struct pops {
    struct pop_needs needs;
    struct ordered *ordered;
    struct reviver *reviver;
    /* By group and topic. One is held from checking an offset until it has moved, and so across
     * the checkpoint's append; never across a wait for the disk. */
    uv_mutex_t claim_locks[CLAIM_LOCKS];
    struct pops_on_loop on_loop[LOOPS_MAX];
};

/* What a pop has read from one source. */
struct portion {
    struct ordered_turn turn;
    bool blocked;
    int64_t next;        /* Where reading stopped. */
    size_t first, count; /* Among the pop's `offsets`. */
};

struct pop {
    struct pops *pops;
    struct loop *loop;
    struct reply_to reply_to;
    struct pop_scope scope;
    struct slice attempt_id;
    size_t count_max;
    int64_t invisible_ms;
    uint64_t deadline_ms; /* Until when it may wait, on the loop's clock. */
    size_t script_waits;

    /* Of one attempt: */
    struct pop_sources sources;
    struct portion *portions; /* One for each source. */
    struct buf raw;           /* The records read; record i ends at `ends[i]`. */
    int64_t offsets[POP_COUNT_MAX];
    size_t ends[POP_COUNT_MAX], count;
    struct script_wait undecided; /* The first place where a read stopped, or no queue. */
    bool overtaken;               /* Another request moved an offset meanwhile. */

    /* The reply: */
    int64_t pop_ms, log_end;
    int32_t revive_queue;
    size_t claimed;
    struct buf body, start_info, offset_info, count_info;

    struct parked parked;
    struct list polling_link;
    struct watch *watches;
    struct cold_read cold;
    crk_error *cold_error;
    struct commit_waiter waiter;
    uint8_t names[];
};

/* The filter in a pop's or a notification's header; leaves `*filter` alone if there is none. */
int pops_parse_filter(struct pops *pops, const struct request *request, struct filter **filter,
                      crk_error *err);

void pop_plan(struct pop *pop, struct store_reader *reader);                /* Lists the sources. */
int pop_read(struct pop *pop, struct store_reader *reader, crk_error *err); /* Any thread. */
/* Under the claim lock. Takes what was read and is still the group's next, and builds the reply. */
int pop_claim(struct pop *pop, crk_error *err);

/* RESULT_POLLING_FULL if `multiple` times popCkMaxBufferSize checkpoints await their acks. */
int pops_check_load(const struct pops *pops, int64_t multiple, crk_error *err);

#endif
