/* Waking a thread costs more than a quick callback does. So while callbacks are quick, one thread
 * runs them all and the rest sleep. Once they are slow, each thread that takes a job wakes another.
 * A timer on the loop covers the change from one to the other, when no callback has yet returned.
 */
#include "client/consumer/push.h"

#include <stdlib.h>

#include "client/core/threads.h"
#include "client/trace/trace.h"
#include "common/base/clock.h"
#include "common/base/log.h"

enum { SLOW_CALL_NS = 5000, STALL_CHECK_MS = 2, EXPIRY_CHECK_MIN_MS = 10 };

struct runner {
    struct pool *pool;
    pthread_t thread;
    pthread_cond_t wake;
    struct list link;       /* Among the sleepers. */
    struct job *spare;      /* Reused for new messages until it fails. */
    crk_message **messages; /* What the callback is shown. */

    struct task signal; /* The loop's, like the next. */
    bool signal_due;

    struct job *job; /* Locked, like the next. The one that is running. */
    uint64_t began_ns;
    atomic_bool claimed; /* Whoever sets it, the thread or the time-out, settles the job. */
};

/* Locked. */
struct pool {
    struct push *push;
    pthread_mutex_t *lock;
    struct loop *loop;
    struct list sleepers; /* The latest to sleep is woken first, as its memory is warm. */
    size_t awake;
    bool waking, slow, stopping;

    bool watching;
    uint64_t taken, taken_at_check;
    struct task watch_task, expiry_task;
    struct timer stall_check, expiry_check;

    size_t count;
    struct runner runners[];
};

static void send_signal(struct task *task) {
    struct runner *r = CONTAINER_OF(task, struct runner, signal);
    r->signal_due = false;
    pthread_cond_signal(&r->wake);
}

/* The loop signals after all its reads. A thread woken at once would find the lock still taken. */
static void wake_one(struct pool *pool) {
    struct runner *r = CONTAINER_OF(pool->sleepers.previous, struct runner, link);
    list_remove(&r->link);
    pool->awake++;
    pool->waking = true;
    if (loop_current() != pool->loop) {
        pthread_cond_signal(&r->wake);
    } else if (!r->signal_due) {
        r->signal_due = true;
        r->signal.run = send_signal;
        loop_defer(pool->loop, &r->signal);
    }
}

void pool_notify(struct pool *pool) {
    if (pool->waking || list_is_empty(&pool->sleepers)) return;
    if (pool->awake == 0 || pool->slow) {
        wake_one(pool);
    } else if (!pool->watching) {
        pool->watching = true;
        pool->taken_at_check = pool->taken;
        loop_post(pool->loop, &pool->watch_task);
    }
}

static void begin_watch(struct task *task) {
    struct pool *pool = CONTAINER_OF(task, struct pool, watch_task);
    timer_start(&pool->stall_check, pool->loop, STALL_CHECK_MS);
}

static void check_stall(struct timer *timer) {
    struct pool *pool = CONTAINER_OF(timer, struct pool, stall_check);
    pthread_mutex_lock(pool->lock);
    pool->watching = false;
    if (jobs_exist(pool->push)) {
        if (pool->taken == pool->taken_at_check) pool->slow = true;
        pool_notify(pool);
    }
    pthread_mutex_unlock(pool->lock);
}

static uint64_t timeout_ns(const struct pool *pool) {
    return (uint64_t)pool->push->options->consume_timeout_ms * 1000000;
}

/* The callback still reads its messages, so copies of them take over their tickets. */
static void expire(const struct job *running) {
    struct holding *h = running->holding;
    struct job *job = job_new(running->push, running->count);
    holding_pin(h);
    job->holding = h;
    for (; job->count < running->count; job->count++) {
        struct delivery *copy = &job->deliveries[job->count];
        *copy = running->deliveries[job->count];
        copy->message = crk_message_copy(copy->message);
    }
    retry_failed(job);
    log_limited(LOG_LEVEL_WARN, "%s: the callback for message %s of %s has timed out",
                h->consumer->group, crk_message_id(job->deliveries[0].message), h->queue->topic);
}

static void check_expiry(struct timer *timer) {
    struct pool *pool = CONTAINER_OF(timer, struct pool, expiry_check);
    pthread_mutex_lock(pool->lock);
    uint64_t now_ns = clock_monotonic_ns(), next_ns = now_ns + timeout_ns(pool);
    for (struct runner *r = pool->runners; r < pool->runners + pool->count; r++) {
        if (r->job == NULL || r->job->holding == NULL || r->job->holding->dropped) continue;
        uint64_t end_ns = r->began_ns + timeout_ns(pool);
        if (end_ns > now_ns)
            next_ns = MIN(next_ns, end_ns);
        else if (!atomic_exchange(&r->claimed, true))
            expire(r->job);
    }
    pthread_mutex_unlock(pool->lock);
    timer_start(timer, pool->loop, MAX((next_ns - now_ns) / 1000000, EXPIRY_CHECK_MIN_MS));
}

static void begin_expiry(struct task *task) {
    check_expiry(&CONTAINER_OF(task, struct pool, expiry_task)->expiry_check);
}

/* Locked. Returns with a job that is the thread's to run, or NULL when it should end. */
static struct job *next_job(struct runner *r) {
    struct pool *pool = r->pool;
    while (!pool->stopping) {
        r->began_ns = clock_monotonic_ns();
        r->job = jobs_take(pool->push, r->spare, r->began_ns / 1000000);
        if (r->job != NULL) {
            atomic_store_explicit(&r->claimed, false, memory_order_relaxed);
            pool->taken++;
            if (jobs_exist(pool->push)) pool_notify(pool);
            return r->job;
        }
        pool->awake--;
        list_append(&pool->sleepers, &r->link);
        while (!list_is_empty(&r->link)) pthread_cond_wait(&r->wake, pool->lock);
        pool->waking = false;
    }
    return NULL;
}

struct run {
    crk_outcome outcome;
    bool expired;
    uint64_t began_ns, ended_ns;
};

/* Not locked. */
static struct run run_job(struct runner *r, struct job *job) {
    const struct push *push = job->push;
    struct tracer *tracer = push->consumer->tracer;
    struct slice group = slice_text(push->consumer->group);
    for (size_t i = 0; i < job->count; i++) r->messages[i] = job->deliveries[i].message;
    crk_messages messages = {.items = r->messages, .count = job->count};
    struct trace_span span = trace_delivering(tracer, group, &messages);
    struct run run = {.began_ns = clock_monotonic_ns()};
    run.outcome = push->consume(push->context, &messages);
    run.ended_ns = clock_monotonic_ns();
    run.expired = atomic_exchange(&r->claimed, true);
    enum trace_outcome traced = run.outcome == CRK_CONSUMED ? TRACE_CONSUMED : TRACE_FAILED;
    trace_delivered(tracer, group, &messages, span, run.expired ? TRACE_TIMED_OUT : traced);
    if (job->holding == NULL)
        push_answer_direct(job, run.outcome, (run.ended_ns - run.began_ns) / 1000000);
    if (job->holding == NULL || (run.outcome == CRK_CONSUMED && !run.expired))
        job_free_messages(job);
    return run;
}

/* Locked. */
static void settle(struct runner *r, struct job *job, const struct run *run) {
    r->job = NULL;
    r->pool->slow = run->ended_ns - run->began_ns > SLOW_CALL_NS;
    if (job->holding != NULL) {
        job_count(job, run->outcome, run->began_ns, run->ended_ns);
        if (run->outcome != CRK_CONSUMED && !run->expired) {
            if (job == r->spare)
                r->spare = job_new(job->push, (size_t)job->push->options->consume_batch_count);
            retry_failed(job);
            return;
        }
        if (!run->expired) job_finish(job);
        job_end(job);
    }
    if (job != r->spare) free(job);
}

static void *runner_main(void *context) {
    struct runner *r = context;
    pthread_mutex_lock(r->pool->lock);
    for (struct job *job; (job = next_job(r)) != NULL;) {
        pthread_mutex_unlock(r->pool->lock);
        struct run run = run_job(r, job);
        pthread_mutex_lock(r->pool->lock);
        settle(r, job, &run);
    }
    pthread_mutex_unlock(r->pool->lock);
    return NULL;
}

static void runner_free(struct runner *r) {
    pthread_cond_destroy(&r->wake);
    free(r->messages);
    free(r->spare);
}

static int add_runner(struct pool *pool, crk_error *err) {
    size_t batch = (size_t)pool->push->options->consume_batch_count;
    struct runner *r = &pool->runners[pool->count];
    r->pool = pool;
    r->spare = job_new(pool->push, batch);
    r->messages = mem_resize(NULL, batch, sizeof(crk_message *));
    pthread_cond_init(&r->wake, NULL);
    if (threads_start(&r->thread, "crk-consume", runner_main, r, err) != CRK_OK) {
        runner_free(r);
        return err->code;
    }
    pool->count++;
    pool->awake++;
    return CRK_OK;
}

int pool_open(struct push *push, crk_error *err) {
    size_t count = (size_t)push->options->consume_threads;
    struct pool *pool = push->pool = mem_alloc(sizeof *pool + count * sizeof pool->runners[0]);
    pool->push = push;
    pool->lock = &push->consumer->lock;
    pool->loop = push->consumer->loop;
    pool->watch_task.run = begin_watch;
    pool->expiry_task.run = begin_expiry;
    pool->stall_check.fire = check_stall;
    pool->expiry_check.fire = check_expiry;
    list_init(&pool->sleepers);
    int status = CRK_OK;
    pthread_mutex_lock(pool->lock);
    while (status == CRK_OK && pool->count < count) status = add_runner(pool, err);
    pthread_mutex_unlock(pool->lock);
    return status;
}

void pool_start(struct pool *pool) {
    if (!pool->push->options->orderly && !pool->push->consumer->broadcasting)
        loop_post(pool->loop, &pool->expiry_task);
}

void pool_stop(struct pool *pool) {
    pthread_mutex_lock(pool->lock);
    pool->stopping = true;
    while (!list_is_empty(&pool->sleepers)) wake_one(pool);
    pthread_mutex_unlock(pool->lock);
    for (size_t i = 0; i < pool->count; i++) pthread_join(pool->runners[i].thread, NULL);
}

void pool_free(struct pool *pool) {
    for (size_t i = 0; i < pool->count; i++) runner_free(&pool->runners[i]);
    free(pool);
}
