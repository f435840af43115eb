#include "common/base/worker.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "common/base/clock.h"

struct thread {
    pthread_t id;
    uv_mutex_t lock;
    uv_cond_t wake; /* libuv's, for its monotonic time-outs. */
    bool stopping;
};

struct worker {
    struct thread thread;
    struct task_queue queue;
    size_t count, count_max;
};

struct chore {
    struct thread thread;
    uint64_t (*run)(void *context);
    void *context;
    uint64_t due_ms;
};

void task_queue_push(struct task_queue *q, struct task *task) {
    task->next = NULL;
    *(q->first == NULL ? &q->first : &q->last->next) = task;
    q->last = task;
}

struct task *task_queue_pop(struct task_queue *q) {
    struct task *task = q->first;
    if (task != NULL) q->first = task->next;
    return task;
}

static bool thread_start(struct thread *t, const char *name, void *(*body)(void *), void *owner) {
    CRK_ASSERT(uv_mutex_init(&t->lock) == 0 && uv_cond_init(&t->wake) == 0);
    if (pthread_create(&t->id, NULL, body, owner) != 0) {
        uv_cond_destroy(&t->wake);
        uv_mutex_destroy(&t->lock);
        return false;
    }
    char short_name[16];
    snprintf(short_name, sizeof short_name, "%s", name);
    pthread_setname_np(t->id, short_name);
    return true;
}

static void thread_stop(struct thread *t) {
    uv_mutex_lock(&t->lock);
    bool running = !t->stopping;
    t->stopping = true;
    uv_cond_signal(&t->wake);
    uv_mutex_unlock(&t->lock);
    if (running) pthread_join(t->id, NULL);
}

static void thread_destroy(struct thread *t) {
    thread_stop(t);
    uv_cond_destroy(&t->wake);
    uv_mutex_destroy(&t->lock);
}

static void *worker_main(void *owner) {
    struct worker *w = owner;
    uv_mutex_lock(&w->thread.lock);
    while (w->count > 0 || !w->thread.stopping) {
        struct task *task = task_queue_pop(&w->queue);
        if (task == NULL) {
            uv_cond_wait(&w->thread.wake, &w->thread.lock);
            continue;
        }
        w->count--;
        uv_mutex_unlock(&w->thread.lock);
        task->run(task);
        uv_mutex_lock(&w->thread.lock);
    }
    uv_mutex_unlock(&w->thread.lock);
    return NULL;
}

struct worker *worker_try_start(const char *name, size_t queue_max) {
    struct worker *w = mem_alloc(sizeof *w);
    w->count_max = queue_max;
    if (thread_start(&w->thread, name, worker_main, w)) return w;
    free(w);
    return NULL;
}

struct worker *worker_start(const char *name, size_t queue_max) {
    struct worker *w = worker_try_start(name, queue_max);
    if (w == NULL) core_abort("cannot start a thread", __FILE__, __LINE__);
    return w;
}

bool worker_submit(struct worker *w, struct task *task) {
    uv_mutex_lock(&w->thread.lock);
    bool accepted = w->count < w->count_max;
    if (accepted) {
        task_queue_push(&w->queue, task);
        w->count++;
        uv_cond_signal(&w->thread.wake);
    }
    uv_mutex_unlock(&w->thread.lock);
    return accepted;
}

void worker_stop(struct worker *w) {
    if (w == NULL) return;
    thread_destroy(&w->thread);
    free(w);
}

static bool bring_forward(struct chore *c, uint64_t delay_ms) {
    if (delay_ms == CHORE_IDLE) return false;
    uint64_t due_ms = delay_ms == 0 ? 0 : clock_monotonic_ms() + delay_ms;
    if (due_ms >= c->due_ms) return false;
    c->due_ms = due_ms;
    return true;
}

static void *chore_main(void *owner) {
    struct chore *c = owner;
    uv_mutex_lock(&c->thread.lock);
    while (!c->thread.stopping) {
        uint64_t now_ms = clock_monotonic_ms();
        if (c->due_ms == CHORE_IDLE) {
            uv_cond_wait(&c->thread.wake, &c->thread.lock);
        } else if (c->due_ms > now_ms) {
            uv_cond_timedwait(&c->thread.wake, &c->thread.lock, (c->due_ms - now_ms) * 1000000);
        } else {
            c->due_ms = CHORE_IDLE;
            uv_mutex_unlock(&c->thread.lock);
            uint64_t delay_ms = c->run(c->context);
            uv_mutex_lock(&c->thread.lock);
            bring_forward(c, delay_ms);
        }
    }
    uv_mutex_unlock(&c->thread.lock);
    return NULL;
}

struct chore *chore_start(const char *name, uint64_t (*run)(void *context), void *context) {
    struct chore *c = mem_alloc(sizeof *c);
    *c = (struct chore){.run = run, .context = context, .due_ms = CHORE_IDLE};
    if (!thread_start(&c->thread, name, chore_main, c))
        core_abort("cannot start a thread", __FILE__, __LINE__);
    return c;
}

void chore_request(struct chore *c, uint64_t delay_ms) {
    uv_mutex_lock(&c->thread.lock);
    bool sooner = bring_forward(c, delay_ms);
    uv_mutex_unlock(&c->thread.lock);
    if (sooner) uv_cond_signal(&c->thread.wake);
}

void chore_stop(struct chore *c) {
    if (c != NULL) thread_stop(&c->thread);
}

void chore_free(struct chore *c) {
    if (c == NULL) return;
    thread_destroy(&c->thread);
    free(c);
}
