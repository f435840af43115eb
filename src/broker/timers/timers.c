#include "broker/timers/timers.h"

#include <pthread.h>
#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/config.h"
#include "broker/expiry/expiry.h"
#include "broker/timers/timer_engine.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/worker.h"
#include "store/office.h"
#include "store/retention/retention.h"

enum {
    SLEEP_MAX_MS = 1000, /* Sleep is monotonic, so this is how soon a clock's jump is noticed. */
    RETRY_BUSY_MS = 5,
    RETRY_FAILED_MS = 1000,
};

/* No record below `queue_end` is pending and due before `next_ms`. */
struct outlook {
    bool known;
    int64_t queue_end, next_ms, waiting;
};

struct timers {
    const struct broker_config *config;
    struct relay_needs needs;
    struct queue *queue;
    struct chore *chore;
    _Atomic int64_t announced_end;
    atomic_bool running;
    pthread_mutex_t lock; /* The chore and retention take turns at the engine. */
    struct timer_engine engine;
    pthread_mutex_t outlook_lock; /* Unlike `lock`, never held across I/O. */
    struct outlook outlook;
};

static void set_outlook(struct timers *timers, struct outlook outlook) {
    pthread_mutex_lock(&timers->outlook_lock);
    timers->outlook = outlook;
    pthread_mutex_unlock(&timers->outlook_lock);
}

static int open_engine(struct timers *timers, crk_error *err) {
    return timer_engine_open(&timers->engine, &timers->needs, timers->config->store_root,
                             timers->config->timer_precision_ms, err);
}

/* Indexes all that is readable, so that no marker is missed, and releases a batch. */
static int turn(struct timers *timers, int64_t *next_ms, crk_error *err) {
    struct timer_engine *engine = &timers->engine;
    int64_t now_ms = clock_wall_ms(), end = queue_max_offset(timers->queue);
    while (timers->running) {
        if (timer_index_end(engine->index) >= end)
            return timer_engine_release(engine, now_ms, next_ms, err);
        if (timer_index_extend(engine->index, err) != CRK_OK) return err->code;
    }
    return crk_fail(err, CRK_EBUSY, "the timer service is stopped");
}

static uint64_t run(void *context) {
    struct timers *timers = context;
    int64_t next_ms = INT64_MAX;
    crk_error err;
    pthread_mutex_lock(&timers->lock);
    int status = timers->running ? turn(timers, &next_ms, &err) : CRK_OK;
    if (status == CRK_OK && timers->running)
        set_outlook(timers, (struct outlook){true, timer_index_end(timers->engine.index), next_ms,
                                             timer_index_waiting(timers->engine.index)});
    pthread_mutex_unlock(&timers->lock);
    if (status == CRK_EBUSY) return RETRY_BUSY_MS;
    if (status != CRK_OK) {
        log_limited(LOG_LEVEL_WARN, "timers are held up: %s", err.message);
        return RETRY_FAILED_MS;
    }
    if (next_ms == INT64_MAX) return CHORE_IDLE;
    int64_t wait_ms = next_ms - clock_wall_ms();
    return (uint64_t)MIN(MAX(wait_ms, 0), SLEEP_MAX_MS);
}

static int carry_batch(struct timers *timers, int64_t log_min, bool *done, crk_error *err) {
    struct timer_engine *engine = &timers->engine;
    if (!timers->running) return crk_fail(err, CRK_EBUSY, "the timer service is stopped");
    /* The chore may not get the lock for a while. It reports any failure to release. */
    int64_t next_ms, end = queue_max_offset(timers->queue);
    if (turn(timers, &next_ms, err) != CRK_OK && timer_index_end(engine->index) < end)
        return err->code;
    return timer_engine_carry(engine, clock_wall_ms(), log_min, done, err);
}

static bool carry_forward(void *context, int64_t log_min) {
    struct timers *timers = context;
    struct store *store = timers->needs.store;
    crk_error err;
    /* A record that is not readable yet would be missed. */
    int status = store_readable_offset(store) < log_min
                     ? store_await_appended(store, COMMIT_BLOCK_MS_MAX, &err)
                     : CRK_OK;
    for (bool done = false; status == CRK_OK && !done;) {
        pthread_mutex_lock(&timers->lock);
        status = carry_batch(timers, log_min, &done, &err);
        pthread_mutex_unlock(&timers->lock);
    }
    if (status != CRK_OK)
        log_limited(LOG_LEVEL_WARN, "cannot carry pending timers forward: %s", err.message);
    return status == CRK_OK;
}

static void carry_or_lose(void *context, int64_t log_min) {
    if (!carry_forward(context, log_min))
        log_error("any timers still pending below log offset %jd are lost", (intmax_t)log_min);
}

struct timers *timers_create(const struct broker_config *config, const struct relay_needs *needs,
                             struct expiry *expiry) {
    struct timers *timers = mem_alloc(sizeof *timers);
    timers->config = config;
    timers->needs = *needs;
    timers->queue = store_queue(needs->store, SLICE(TIMER_TOPIC), 0);
    pthread_mutex_init(&timers->lock, NULL);
    pthread_mutex_init(&timers->outlook_lock, NULL);
    timers->chore = chore_start("timers", run, timers);
    expiry_add_master_holder(expiry, &(struct retention_holder){.let_go = carry_forward,
                                                                .overruled = carry_or_lose,
                                                                .context = timers});
    return timers;
}

int timers_start(struct timers *timers, crk_error *err) {
    CRK_ASSERT(!timers->running);
    if (open_engine(timers, err) != CRK_OK) return error_wrap(err, "cannot start the timers");
    timers->running = true;
    chore_request(timers->chore, 0);
    return CRK_OK;
}

void timers_stop(struct timers *timers) {
    if (!atomic_exchange(&timers->running, false)) return;
    pthread_mutex_lock(&timers->lock);
    timer_engine_close(&timers->engine);
    set_outlook(timers, (struct outlook){0});
    pthread_mutex_unlock(&timers->lock);
}

void timers_free(struct timers *timers) {
    timers_stop(timers);
    chore_free(timers->chore);
    pthread_mutex_destroy(&timers->lock);
    pthread_mutex_destroy(&timers->outlook_lock);
    free(timers);
}

void timers_progress(struct timers *timers) {
    int64_t end = queue_max_offset(timers->queue);
    if (end == timers->announced_end) return;
    timers->announced_end = end;
    chore_request(timers->chore, 0);
}

bool timers_position(struct timers *timers, int64_t now_ms, struct timer_position *position) {
    pthread_mutex_lock(&timers->outlook_lock);
    struct outlook outlook = timers->outlook;
    pthread_mutex_unlock(&timers->outlook_lock);
    int64_t precision_ms = timers->config->timer_precision_ms;
    int64_t live_ms = MIN(now_ms, outlook.next_ms) - TIMER_SLOT_MAX_MS;
    position->read_time_ms = MAX(live_ms / precision_ms, 1) * precision_ms;
    position->queue_offset = outlook.queue_end;
    return outlook.known;
}

struct timer_figures timers_figures(struct timers *timers, int64_t now_ms) {
    pthread_mutex_lock(&timers->outlook_lock);
    struct outlook outlook = timers->outlook;
    pthread_mutex_unlock(&timers->outlook_lock);
    if (!outlook.known) return (struct timer_figures){0};
    return (struct timer_figures){.waiting = outlook.waiting,
                                  .unread = queue_max_offset(timers->queue) - outlook.queue_end,
                                  .overdue_ms = MAX(now_ms - outlook.next_ms, 0)};
}

void timers_add_imported_cursor(struct meta_batch *batch, int64_t read_time_ms,
                                int64_t queue_offset) {
    /* A timer is due after its slot begins and no later than the next one does. */
    struct timer_cursor cursor = {0};
    timer_cursor_advance(&cursor, (struct timer_step){queue_offset, read_time_ms, INT64_MAX});
    timer_cursor_put(&cursor, batch);
}

int timers_walk_pending(struct timers *timers, timer_visitor *visit, void *context,
                        crk_error *err) {
    CRK_ASSERT(!timers->running);
    struct timer_engine *engine = &timers->engine;
    if (open_engine(timers, err) != CRK_OK) return err->code;
    int status = CRK_OK;
    while (status == CRK_OK && timer_index_end(engine->index) < queue_max_offset(timers->queue))
        status = timer_index_extend(engine->index, err);
    if (status == CRK_OK) status = timer_engine_walk(engine, visit, context, err);
    timer_engine_close(engine);
    return status;
}

int timers_list(struct timers *timers, int64_t *queue_offset, timer_lister *list, void *context,
                bool *done, crk_error *err) {
    struct timer_engine *engine = &timers->engine;
    int64_t end = queue_max_offset(timers->queue);
    pthread_mutex_lock(&timers->lock);
    int status =
        timers->running ? CRK_OK : crk_fail(err, CRK_EBUSY, "the timer service is stopped");
    while (status == CRK_OK && timer_index_end(engine->index) < end)
        status = timer_index_extend(engine->index, err);
    if (status == CRK_OK)
        status = timer_engine_list(engine, queue_offset, list, context, done, err);
    pthread_mutex_unlock(&timers->lock);
    return status;
}
