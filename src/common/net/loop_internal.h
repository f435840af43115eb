/* loop_internal.h: what the files of this folder share about a loop. */
#ifndef CROCKET_COMMON_NET_LOOP_INTERNAL_H
#define CROCKET_COMMON_NET_LOOP_INTERNAL_H

#include <pthread.h>

#include "common/base/buf.h"
#include "common/net/loop.h"

enum { LOOP_READ_SIZE = 256 * KIB, LOOP_SPARE_BUFFERS = 256, LOOP_INDEX_BITS = 6 };

struct timer_heap {
    struct timer **timers;
    size_t count, capacity;
    uv_timer_t alarm;
    uint64_t alarm_ms;
};

struct conn_slot {
    struct conn *conn;
    uint64_t generation;
    size_t next_free; /* An index plus one, like `first_free`. */
};

struct conn_slots {
    struct conn_slot *slots;
    size_t count, capacity, first_free;
};

struct loop {
    uv_loop_t uv;
    struct loops *owner;
    size_t index;
    pthread_t thread;
    bool stopping;

    uv_prepare_t turn_end;
    uv_idle_t stay_awake;
    /* In the order in which the end of a turn runs them. */
    struct task_queue posted, deferred, writes, releases;
    struct timer_heap timers;
    struct list stop_hooks, stream_stop_hooks;

    struct conn_slots conns;
    uint8_t *read_buffer;
    struct buf discard;
    struct buf spares[LOOP_SPARE_BUFFERS]; /* Empty output buffers, lent to streams. */
    size_t spare_count, spare_bytes;

    /* An eventfd. With a uv_async_t, a loop that preempts the thread that woke it spins and yields
     * until that thread has finished its call. */
    int doorbell_fd;
    uv_poll_t doorbell;
    struct task stop;
    uv_mutex_t lock; /* Guards what follows. */
    struct task_queue mailbox;
    bool running;
};

int loop_create(struct loops *owner, size_t index, struct loop **loop, crk_error *err);
int loop_start(struct loop *loop, crk_error *err);
void loop_stop(struct loop *loop);
/* Runs what was posted to a stopped loop. False if there was nothing. */
bool loop_run_leftovers(struct loop *loop);
void loop_free(struct loop *loop);

/* A buffer for frames that go nowhere. */
struct buf *loop_discard(struct loop *loop);

void timers_fire_due(struct loop *loop);
void timers_set_alarm(struct loop *loop);
void timers_stop_all(struct loop *loop);

#endif
