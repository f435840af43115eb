#include "client/producer/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/core/status.h"
#include "client/core/threads.h"
#include "common/base/log.h"

struct outbox {
    size_t count_max, size_max;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t work;     /* For the thread. */
    pthread_cond_t room;     /* For senders. */
    pthread_cond_t progress; /* For those who flush or drain. */
    struct list pending;     /* By sequence. */
    uint64_t next_sequence;
    struct task_queue finished;
    size_t count,
        size; /* Of the sends that do not block, until their callbacks are about to run. */
    size_t callers;
    bool is_shut, is_stopping;
};

static struct outgoing *outgoing_of(struct task *task) {
    return CONTAINER_OF(task, struct outgoing, task);
}

static struct timespec deadline_after(uint64_t timeout_ms) {
    struct timespec at;
    clock_gettime(CLOCK_MONOTONIC, &at);
    long ns = at.tv_nsec + (long)(timeout_ms % 1000) * 1000000;
    at.tv_sec += (time_t)MIN(timeout_ms / 1000, INT32_MAX / 2) + ns / 1000000000;
    at.tv_nsec = ns % 1000000000;
    return at;
}

static void tell(const struct outgoing *o) {
    if (o->stored.queue != NULL) {
        crk_receipt receipt = outgoing_receipt(o);
        if (o->sent != NULL) o->sent(o->context, CRK_OK, &receipt);
    } else if (o->sent != NULL) {
        o->sent(o->context, status_report(o->failure->code, o->failure), NULL);
    } else if (o->failure != NULL) {
        log_limited(LOG_LEVEL_WARN, "%s", o->failure->message);
    }
}

/* With the lock. Their room is given back first, so that their callbacks can send. */
static struct task_queue take_finished(struct outbox *box) {
    struct task_queue sends = box->finished;
    box->finished = (struct task_queue){0};
    for (struct task *task = sends.first; task != NULL; task = task->next) {
        box->count--;
        box->size -= outgoing_of(task)->size;
    }
    pthread_cond_broadcast(&box->room);
    return sends;
}

static void conclude(struct outbox *box, struct task_queue *sends) {
    for (struct task *task = sends->first; task != NULL; task = task->next) tell(outgoing_of(task));
    pthread_mutex_lock(&box->lock);
    for (struct task *task = sends->first; task != NULL; task = task->next)
        list_remove(&outgoing_of(task)->pending);
    pthread_cond_broadcast(&box->progress);
    pthread_mutex_unlock(&box->lock);
    for (struct task *task; (task = task_queue_pop(sends)) != NULL;)
        outgoing_free(outgoing_of(task));
}

static void *run_callbacks(void *context) {
    struct outbox *box = context;
    for (;;) {
        pthread_mutex_lock(&box->lock);
        while (box->finished.first == NULL && !box->is_stopping)
            pthread_cond_wait(&box->work, &box->lock);
        struct task_queue sends = take_finished(box);
        pthread_mutex_unlock(&box->lock);
        if (sends.first == NULL) return NULL;
        conclude(box, &sends);
    }
}

static void destroy(struct outbox *box) {
    pthread_cond_destroy(&box->work);
    pthread_cond_destroy(&box->room);
    pthread_cond_destroy(&box->progress);
    pthread_mutex_destroy(&box->lock);
    free(box);
}

int outbox_create(size_t count_max, size_t size_max, struct outbox **box, crk_error *err) {
    struct outbox *made = mem_alloc(sizeof *made);
    *made = (struct outbox){.count_max = count_max, .size_max = size_max};
    list_init(&made->pending);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->work, NULL);
    pthread_cond_init(&made->room, &monotonic);
    pthread_cond_init(&made->progress, &monotonic);
    pthread_condattr_destroy(&monotonic);
    int status = threads_start(&made->thread, "crk-sent", run_callbacks, made, err);
    if (status != CRK_OK) destroy(made);
    *box = status == CRK_OK ? made : NULL;
    return status;
}

void outbox_drain(struct outbox *box) {
    pthread_mutex_lock(&box->lock);
    while (!list_is_empty(&box->pending) || box->callers > 0)
        pthread_cond_wait(&box->progress, &box->lock);
    box->is_stopping = true;
    pthread_cond_signal(&box->work);
    pthread_mutex_unlock(&box->lock);
    pthread_join(box->thread, NULL);
}

void outbox_free(struct outbox *box) {
    CRK_ASSERT(box->is_stopping);
    destroy(box);
}

static int refuse_closed(crk_error *err) {
    return crk_fail(err, CRK_ECLOSED, "the producer is being closed");
}

int outbox_enter(struct outbox *box, crk_error *err) {
    pthread_mutex_lock(&box->lock);
    bool is_open = !box->is_shut;
    if (is_open) box->callers++;
    pthread_mutex_unlock(&box->lock);
    return is_open ? CRK_OK : refuse_closed(err);
}

void outbox_leave(struct outbox *box) {
    pthread_mutex_lock(&box->lock);
    if (--box->callers == 0 && box->is_shut) pthread_cond_broadcast(&box->progress);
    pthread_mutex_unlock(&box->lock);
}

void outbox_shut(struct outbox *box) {
    pthread_mutex_lock(&box->lock);
    box->is_shut = true;
    pthread_cond_broadcast(&box->room);
    pthread_mutex_unlock(&box->lock);
}

bool outbox_is_calling_back(const struct outbox *box) {
    return pthread_equal(pthread_self(), box->thread) != 0;
}

static bool has_room(const struct outbox *box, const struct outgoing *o) {
    return box->count == 0 || (box->count < box->count_max && box->size + o->size <= box->size_max);
}

static int take_room(struct outbox *box, const struct outgoing *o, crk_error *err) {
    if (!has_room(box, o) && !outbox_is_calling_back(box)) {
        struct timespec deadline = deadline_after(o->timeout_ms);
        while (!has_room(box, o) && !box->is_shut)
            if (pthread_cond_timedwait(&box->room, &box->lock, &deadline) == ETIMEDOUT) break;
    }
    if (box->is_shut) return refuse_closed(err);
    if (!has_room(box, o))
        return crk_fail(err, CRK_EFULL, "the send buffer is full, with %zu messages of %zu bytes",
                        box->count, box->size);
    box->count++;
    box->size += o->size;
    return CRK_OK;
}

int outbox_admit(struct outbox *box, struct outgoing *o, crk_error *err) {
    pthread_mutex_lock(&box->lock);
    int status = box->is_shut ? refuse_closed(err) : CRK_OK;
    if (status == CRK_OK && o->mode != SEND_BLOCKING) status = take_room(box, o, err);
    if (status == CRK_OK) {
        o->sequence = box->next_sequence++;
        list_append(&box->pending, &o->pending);
    }
    pthread_mutex_unlock(&box->lock);
    return status;
}

void outbox_finish(struct outbox *box, struct task_queue *sends) {
    pthread_mutex_lock(&box->lock);
    for (struct task *task; (task = task_queue_pop(sends)) != NULL;)
        task_queue_push(&box->finished, task);
    pthread_mutex_unlock(&box->lock);
    pthread_cond_signal(&box->work);
}

void outbox_retire(struct outbox *box, struct outgoing *o) {
    pthread_mutex_lock(&box->lock);
    list_remove(&o->pending);
    pthread_cond_broadcast(&box->progress);
    pthread_mutex_unlock(&box->lock);
}

static bool has_send_before(const struct outbox *box, uint64_t sequence) {
    return !list_is_empty(&box->pending) &&
           CONTAINER_OF(box->pending.next, struct outgoing, pending)->sequence < sequence;
}

int outbox_flush(struct outbox *box, uint64_t timeout_ms, crk_error *err) {
    struct timespec deadline = deadline_after(timeout_ms);
    pthread_mutex_lock(&box->lock);
    uint64_t mark = box->next_sequence;
    while (has_send_before(box, mark))
        if (pthread_cond_timedwait(&box->progress, &box->lock, &deadline) == ETIMEDOUT) break;
    bool is_done = !has_send_before(box, mark);
    pthread_mutex_unlock(&box->lock);
    if (is_done) return CRK_OK;
    return crk_fail(err, CRK_ETIMEOUT, "some sends had not finished after %" PRIu64 " ms",
                    timeout_ms);
}
