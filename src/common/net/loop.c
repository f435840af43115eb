#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/loop_internal.h"

enum { DISCARD_KEPT = 64 * KIB };

static _Thread_local struct loop *current;

/* Tasks that these queue wait for the next call, so that none can hold the loop for ever. */
static void run_queued(struct task_queue *queue) {
    struct task_queue tasks = *queue;
    *queue = (struct task_queue){0};
    for (struct task *task; (task = task_queue_pop(&tasks)) != NULL;) task->run(task);
}

static bool run_mailbox(struct loop *loop) {
    uv_mutex_lock(&loop->lock);
    struct task_queue tasks = loop->mailbox;
    loop->mailbox = (struct task_queue){0};
    uv_mutex_unlock(&loop->lock);
    bool any = tasks.first != NULL;
    run_queued(&tasks);
    return any;
}

static bool has_turn_work(const struct loop *loop) {
    return loop->deferred.first != NULL || loop->writes.first != NULL;
}

/* A write can resume a paused reader or close a connection, and so cause more work. */
static void finish_turn(struct loop *loop) {
    run_queued(&loop->posted);
    while (has_turn_work(loop)) {
        while (loop->deferred.first != NULL) run_queued(&loop->deferred);
        run_queued(&loop->writes);
    }
    run_queued(&loop->releases);
    if (loop->discard.capacity > DISCARD_KEPT) buf_free(&loop->discard);
}

static void on_idle(uv_idle_t *handle) {
    (void)handle; /* While it is active, libuv polls without sleeping. */
}

/* libuv calls this just before it sleeps, so whatever caused work, none is left waiting. */
static void on_turn_end(uv_prepare_t *handle) {
    struct loop *loop = CONTAINER_OF(handle, struct loop, turn_end);
    timers_fire_due(loop);
    finish_turn(loop);
    timers_set_alarm(loop);
    if (loop->posted.first != NULL) {
        uv_idle_start(&loop->stay_awake, on_idle);
    } else {
        uv_idle_stop(&loop->stay_awake);
    }
}

static void on_doorbell(uv_poll_t *handle, int status, int events) {
    (void)status, (void)events;
    struct loop *loop = CONTAINER_OF(handle, struct loop, doorbell);
    eventfd_t rings;
    eventfd_read(loop->doorbell_fd, &rings); /* First, so that later mail rings again. */
    run_mailbox(loop);
}

static void on_stop(struct task *task) {
    uv_stop(&CONTAINER_OF(task, struct loop, stop)->uv);
}

int loop_create(struct loops *owner, size_t index, struct loop **loop, crk_error *err) {
    struct loop *l = mem_alloc(sizeof *l);
    l->doorbell_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    int cause = l->doorbell_fd < 0 ? uv_translate_sys_error(errno) : uv_loop_init(&l->uv);
    if (cause != 0) {
        if (l->doorbell_fd >= 0) close(l->doorbell_fd);
        free(l);
        return crk_fail(err, CRK_ENET, "cannot create an event loop: %s", uv_strerror(cause));
    }
    CRK_ASSERT(uv_poll_init(&l->uv, &l->doorbell, l->doorbell_fd) == 0 &&
               uv_poll_start(&l->doorbell, UV_READABLE, on_doorbell) == 0);
    CRK_ASSERT(uv_mutex_init(&l->lock) == 0);
    uv_timer_init(&l->uv, &l->timers.alarm);
    uv_idle_init(&l->uv, &l->stay_awake);
    uv_prepare_init(&l->uv, &l->turn_end);
    uv_prepare_start(&l->turn_end, on_turn_end);
    list_init(&l->stop_hooks);
    list_init(&l->stream_stop_hooks);
    l->owner = owner;
    l->index = index;
    l->stop.run = on_stop;
    l->read_buffer = mem_resize(NULL, LOOP_READ_SIZE, 1);
    *loop = l;
    return CRK_OK;
}

static void run_stop_hooks(struct loop *loop, struct list *hooks) {
    while (!list_is_empty(hooks)) {
        struct stop_hook *hook = CONTAINER_OF(hooks->next, struct stop_hook, link);
        list_remove(&hook->link);
        hook->run(hook);
    }
    finish_turn(loop);
}

static void wind_down(struct loop *loop) {
    run_mailbox(loop);
    finish_turn(loop);
    loop->stopping = true;
    timers_stop_all(loop);
    run_stop_hooks(loop, &loop->stop_hooks);
    run_stop_hooks(loop, &loop->stream_stop_hooks);
    uv_mutex_lock(&loop->lock);
    loop->running = false;
    uv_mutex_unlock(&loop->lock);
    run_mailbox(loop); /* A loop_call that found the loop running is waiting for this. */
    finish_turn(loop);
}

static void *loop_main(void *argument) {
    struct loop *loop = current = argument;
    char name[16];
    snprintf(name, sizeof name, "loop-%zu", loop->index);
    pthread_setname_np(pthread_self(), name);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    wind_down(loop);
    return NULL;
}

static void set_running(struct loop *loop, bool running) {
    uv_mutex_lock(&loop->lock);
    loop->running = running;
    uv_mutex_unlock(&loop->lock);
}

int loop_start(struct loop *loop, crk_error *err) {
    set_running(loop, true);
    int cause = pthread_create(&loop->thread, NULL, loop_main, loop);
    if (cause == 0) return CRK_OK;
    set_running(loop, false);
    return crk_fail(err, CRK_EBUSY, "cannot start a thread: %s", strerror(cause));
}

void loop_stop(struct loop *loop) {
    if (loop->running) {
        loop_post(loop, &loop->stop);
        pthread_join(loop->thread, NULL);
    } else if (!loop->stopping) {
        struct loop *outer = current;
        current = loop;
        wind_down(loop);
        current = outer;
    }
}

bool loop_run_leftovers(struct loop *loop) {
    struct loop *outer = current;
    current = loop;
    bool any = run_mailbox(loop) || loop->posted.first != NULL || has_turn_work(loop);
    finish_turn(loop);
    current = outer;
    return any;
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

void loop_free(struct loop *loop) {
    uv_walk(&loop->uv, close_handle, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    CRK_ASSERT(uv_loop_close(&loop->uv) == 0);
    close(loop->doorbell_fd);
    uv_mutex_destroy(&loop->lock);
    for (size_t i = 0; i < loop->spare_count; i++) buf_free(&loop->spares[i]);
    buf_free(&loop->discard);
    free(loop->read_buffer);
    free(loop->conns.slots);
    free(loop->timers.timers);
    free(loop);
}

size_t loop_index(const struct loop *loop) {
    return loop->index;
}

struct loops *loop_owner(const struct loop *loop) {
    return loop->owner;
}

struct loop *loop_current(void) {
    return current;
}

uv_loop_t *loop_uv(struct loop *loop) {
    return &loop->uv;
}

uint64_t loop_now_ms(const struct loop *loop) {
    return loop == current ? uv_now(&loop->uv) : clock_monotonic_ms();
}

bool loop_is_stopping(const struct loop *loop) {
    return loop->stopping;
}

struct buf *loop_discard(struct loop *loop) {
    if (loop->discard.size > DISCARD_KEPT / 2) loop->discard.size = 0;
    return &loop->discard;
}

static bool mail(struct loop *loop, struct task *task, bool only_if_running) {
    uv_mutex_lock(&loop->lock);
    bool accepted = loop->running || !only_if_running;
    bool ring = accepted && loop->mailbox.first == NULL;
    if (accepted) task_queue_push(&loop->mailbox, task);
    uv_mutex_unlock(&loop->lock);
    if (ring) eventfd_write(loop->doorbell_fd, 1);
    return accepted;
}

void loop_post(struct loop *loop, struct task *task) {
    if (loop == current) {
        task_queue_push(&loop->posted, task);
    } else {
        mail(loop, task, false);
    }
}

struct awaited_call {
    struct task task;
    void (*function)(void *context);
    void *context;
    uv_sem_t done;
};

static void run_awaited(struct task *task) {
    struct awaited_call *call = CONTAINER_OF(task, struct awaited_call, task);
    call->function(call->context);
    uv_sem_post(&call->done);
}

void loop_call(struct loop *loop, void (*function)(void *context), void *context) {
    struct awaited_call call = {.task.run = run_awaited, .function = function, .context = context};
    CRK_ASSERT(uv_sem_init(&call.done, 0) == 0);
    if (loop != current && mail(loop, &call.task, true)) {
        uv_sem_wait(&call.done);
    } else {
        function(context);
    }
    uv_sem_destroy(&call.done);
}

void loop_defer(struct loop *loop, struct task *task) {
    task_queue_push(&loop->deferred, task);
}

void loop_on_stop(struct loop *loop, struct stop_hook *hook) {
    if (!loop->stopping) list_append(&loop->stop_hooks, &hook->link);
}

void stop_hook_cancel(struct stop_hook *hook) {
    if (hook->link.next != NULL) list_remove(&hook->link);
}
