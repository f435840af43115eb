#include "broker/pull/parking.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "broker/pull/parking_counts.h"
#include "common/base/list_index.h"
#include "common/base/log.h"

enum { TRIMMED_PARTS = 8 }; /* A connection loses one of these of its excess at a time. */

struct waiting_conn {
    struct list parked[PARKED_KINDS];
    size_t count[PARKED_KINDS];
};

struct queue_list {
    struct queue **items;
    size_t count, capacity;
};

/* One loop's share of the parking. */
struct lot {
    struct parking *parking;
    struct loop *loop;
    struct table by_queue; /* A list_index of watches. */
    struct table by_conn;  /* Of waiting_conn, each kept until its connection closes. */
    struct list ready;     /* To be woken by the next run of `task`. */
    struct list run_end;   /* Marks the place in `ready` at which the present run stops. */
    struct queue_list spare;
    atomic_bool crowded[PARKED_KINDS]; /* Any loop sets these, for the next run of `task`. */

    uv_mutex_t lock; /* Guards the rest, which other threads use. */
    /* The store announces a queue once for each queue_watch, which bounds this. */
    struct queue_list changed;
    bool posted;
    struct task task;
};

struct parking {
    atomic_bool open;
    size_t lot_count;
    struct lot *lots[LOOPS_MAX];
    size_t connection_limit;
    struct parking_counts counts[PARKED_KINDS];
};

#define KEY_OF(value) slice_of(&(value), sizeof(value))

/* Has the lot's task run, to look at `queue` unless that is NULL. Any thread. */
static void alert(struct lot *lot, struct queue *queue) {
    uv_mutex_lock(&lot->lock);
    if (queue != NULL) {
        ARRAY_RESERVE(lot->changed.items, lot->changed.capacity, lot->changed.count + 1);
        lot->changed.items[lot->changed.count++] = queue;
    }
    bool first = !lot->posted;
    lot->posted = true;
    uv_mutex_unlock(&lot->lock);
    if (first) loop_post(lot->loop, &lot->task);
}

static void mark_ready(struct parked *parked) {
    if (list_is_empty(&parked->ready_link)) list_append(&parked->lot->ready, &parked->ready_link);
}

static void watch_add(struct parked *parked, struct watch *watch) {
    struct lot *lot = parked->lot;
    watch->parked = parked;
    list_append(list_index_ensure(&lot->by_queue, KEY_OF(watch->queue)), &watch->link);
    queue_watch(watch->queue, loop_index(lot->loop));
    /* What came between the request's read and the watch is never announced. */
    if (queue_max_offset(watch->queue) == watch->offset) return;
    mark_ready(parked);
    alert(lot, NULL);
}

static void watch_remove(struct lot *lot, struct watch *watch) {
    list_index_remove(&lot->by_queue, KEY_OF(watch->queue), &watch->link);
}

static void wake(struct parked *parked, enum wake_reason reason) {
    for (size_t i = 0; i < parked->watch_count; i++) watch_remove(parked->lot, &parked->watches[i]);
    list_remove(&parked->conn_link);
    list_remove(&parked->ready_link);
    timer_stop(&parked->timer);
    parking_counts_remove(&parked->lot->parking->counts[parked->kind],
                          loop_index(parked->lot->loop), &parked->owner->count[parked->kind]);
    parked->wake(parked, reason);
}

static void mark_changed_queues(struct lot *lot) {
    uv_mutex_lock(&lot->lock);
    struct queue_list changed = lot->changed;
    lot->changed = lot->spare;
    lot->posted = false;
    uv_mutex_unlock(&lot->lock);
    for (size_t i = 0; i < changed.count; i++) {
        struct list *watches = table_get(&lot->by_queue, KEY_OF(changed.items[i]));
        if (watches == NULL) continue;
        LIST_FOR_EACH (link, watches) mark_ready(CONTAINER_OF(link, struct watch, link)->parked);
    }
    changed.count = 0;
    lot->spare = changed;
}

static void wake_oldest(struct waiting_conn *owner, enum parked_kind kind,
                        enum wake_reason reason) {
    wake(CONTAINER_OF(owner->parked[kind].next, struct parked, conn_link), reason);
}

/* An early answer without messages costs a consumer only another request. */
static void trim(struct lot *lot, enum parked_kind kind) {
    size_t share = parking_counts_fair_share(&lot->parking->counts[kind], 0);
    TABLE_FOR_EACH (entry, &lot->by_conn) {
        struct waiting_conn *owner = entry->value;
        size_t excess = owner->count[kind] - MIN(share, owner->count[kind]);
        for (size_t left = howmany(excess, TRIMMED_PARTS); left > 0; left--)
            wake_oldest(owner, kind, WAKE_DEADLINE);
    }
}

static void wake_ready(struct task *task) {
    struct lot *lot = CONTAINER_OF(task, struct lot, task);
    mark_changed_queues(lot);
    for (int kind = 0; kind < PARKED_KINDS; kind++)
        if (lot->crowded[kind] && atomic_exchange(&lot->crowded[kind], false)) trim(lot, kind);
    /* A request that parks again as ready waits for the next run, so that the loop gets a turn. */
    list_append(&lot->ready, &lot->run_end);
    while (lot->ready.next != &lot->run_end)
        wake(CONTAINER_OF(lot->ready.next, struct parked, ready_link), WAKE_CHANGED);
    list_remove(&lot->run_end);
}

static void wake_at_deadline(struct timer *timer) {
    wake(CONTAINER_OF(timer, struct parked, timer), WAKE_DEADLINE);
}

static void wake_conn(struct waiting_conn *owner, enum wake_reason reason) {
    for (int kind = 0; kind < PARKED_KINDS; kind++)
        while (owner->count[kind] > 0) wake_oldest(owner, kind, reason);
}

static void wake_lot(void *context) {
    struct lot *lot = context;
    TABLE_FOR_EACH (entry, &lot->by_conn) wake_conn(entry->value, WAKE_DEADLINE);
}

struct parking *parking_create(struct loops *loops) {
    struct parking *parking = mem_alloc(sizeof *parking);
    parking->lot_count = loops_count(loops);
    for (size_t i = 0; i < parking->lot_count; i++) {
        struct lot *lot = parking->lots[i] = mem_alloc(sizeof *lot);
        lot->parking = parking;
        lot->loop = loops_at(loops, i);
        lot->task.run = wake_ready;
        list_init(&lot->ready);
        CRK_ASSERT(uv_mutex_init(&lot->lock) == 0);
    }
    for (int kind = 0; kind < PARKED_KINDS; kind++)
        parking->counts[kind].loop_count = parking->lot_count;
    parking_limit(parking, SIZE_MAX, SIZE_MAX, SIZE_MAX);
    return parking;
}

void parking_limit(struct parking *parking, size_t pulls, size_t pops, size_t per_connection) {
    parking->counts[PARKED_PULL].limit = pulls;
    parking->counts[PARKED_POP].limit = pops;
    parking->connection_limit = per_connection;
}

void parking_start(struct parking *parking) {
    parking->open = true;
}

void parking_stop(struct parking *parking) {
    if (!atomic_exchange(&parking->open, false)) return;
    for (size_t i = 0; i < parking->lot_count; i++)
        loop_call(parking->lots[i]->loop, wake_lot, parking->lots[i]);
}

void parking_free(struct parking *parking) {
    if (parking == NULL) return;
    for (size_t i = 0; i < parking->lot_count; i++) {
        struct lot *lot = parking->lots[i];
        for (int kind = 0; kind < PARKED_KINDS; kind++)
            CRK_ASSERT(parking->counts[kind].of_loop[i].requests == 0);
        table_free(&lot->by_queue, free);
        table_free(&lot->by_conn, free);
        free(lot->changed.items);
        free(lot->spare.items);
        uv_mutex_destroy(&lot->lock);
        free(lot);
    }
    free(parking);
}

static struct waiting_conn *owner_of(struct lot *lot, conn_id conn) {
    struct waiting_conn *owner = table_get(&lot->by_conn, KEY_OF(conn));
    if (owner == NULL) {
        owner = mem_alloc(sizeof *owner);
        for (int kind = 0; kind < PARKED_KINDS; kind++) list_init(&owner->parked[kind]);
        table_put(&lot->by_conn, KEY_OF(conn), owner);
    }
    return owner;
}

/* Sets `*crowded` if the request comes in at the cost of others. */
static int admit(struct lot *lot, enum parked_kind kind, size_t own_count, bool *crowded,
                 crk_error *err) {
    struct parking *parking = lot->parking;
    struct parking_counts *counts = &parking->counts[kind];
    if (own_count >= parking->connection_limit)
        return crk_fail(err, RESULT_SYSTEM_BUSY,
                        "too many long polls: maxPollingSizePerConnection is %zu",
                        parking->connection_limit);
    if (parking_counts_have_room(counts, loop_index(lot->loop))) return CRK_OK;
    if (own_count >= parking_counts_fair_share(counts, own_count == 0))
        return crk_fail(err, RESULT_SYSTEM_BUSY, "too many long polls: %s is %zu",
                        kind == PARKED_POP ? "maxPopPollingSize" : "maxPullPollingSize",
                        counts->limit);
    *crowded = true;
    return CRK_OK;
}

/* Only once the newcomer is counted, or another loop would find nobody above the fair share. */
static void make_room(struct parking *parking, enum parked_kind kind) {
    for (size_t i = 0; i < parking->lot_count; i++) {
        parking->lots[i]->crowded[kind] = true;
        alert(parking->lots[i], NULL);
    }
}

int parking_park(struct parking *parking, struct loop *loop, struct parked *parked,
                 crk_error *err) {
    if (!parking->open) return crk_fail(err, RESULT_SYSTEM_BUSY, "the broker is stopping");
    struct lot *lot = parking->lots[loop_index(loop)];
    struct waiting_conn *owner = owner_of(lot, parked->conn);
    enum parked_kind kind = parked->kind;
    bool crowded = false;
    if (admit(lot, kind, owner->count[kind], &crowded, err) != CRK_OK) {
        const struct conn *conn = conn_find(loop, parked->conn);
        if (conn != NULL)
            log_limited(LOG_LEVEL_WARN, "refused to hold a request from %s: %s", conn_name(conn),
                        err->message);
        return err->code;
    }
    parked->lot = lot;
    parked->owner = owner;
    parking_counts_add(&parking->counts[kind], loop_index(loop), &owner->count[kind]);
    if (crowded) make_room(parking, kind);
    list_append(&owner->parked[kind], &parked->conn_link);
    list_init(&parked->ready_link);
    uint64_t left_ms = parked->deadline_ms - MIN(parked->deadline_ms, loop_now_ms(loop));
    parked->timer = (struct timer){.fire = wake_at_deadline};
    timer_start(&parked->timer, loop, MIN(left_ms, PARKED_MS_MAX));
    for (size_t i = 0; i < parked->watch_count; i++) watch_add(parked, &parked->watches[i]);
    return CRK_OK;
}

void parking_queue_changed(struct parking *parking, struct queue *queue, uint64_t watchers) {
    for (size_t i = 0; i < parking->lot_count; i++)
        if (watchers >> i & 1) alert(parking->lots[i], queue);
}

void parking_connection_closed(struct parking *parking, const struct conn *conn) {
    conn_id id = conn_get_id(conn);
    struct lot *lot = parking->lots[loop_index(conn_loop(conn))];
    struct waiting_conn *owner = table_remove(&lot->by_conn, KEY_OF(id));
    if (owner == NULL) return;
    wake_conn(owner, WAKE_CLOSED);
    free(owner);
}
