#include "broker/readers/readers.h"

#include "store/queue/queue_files.h"
#include <stdatomic.h>
#include <stdlib.h>

struct cold_thread {
    struct readers *readers;
    struct worker *worker; /* NULL while stopped. */
    struct store_reader *reader;
    atomic_size_t load; /* Reads that are queued or running. */
    size_t results;     /* Of reads that have begun, and are not yet done. Under the lock. */
    uv_cond_t room;
};

struct readers {
    struct store_reader *of_loop[LOOPS_MAX];
    size_t loop_count;
    uv_mutex_t lock; /* Keeps a worker from being stopped under a submission. */
    struct cold_thread threads[COLD_THREADS];
};

struct readers *readers_create(struct store *store, struct loops *loops) {
    struct readers *r = mem_alloc(sizeof *r);
    CRK_ASSERT(uv_mutex_init(&r->lock) == 0);
    r->loop_count = loops_count(loops);
    for (size_t i = 0; i < r->loop_count; i++) r->of_loop[i] = store_reader_create(store, false);
    for (size_t i = 0; i < COLD_THREADS; i++) {
        r->threads[i].readers = r;
        r->threads[i].reader = store_reader_create(store, true);
        CRK_ASSERT(uv_cond_init(&r->threads[i].room) == 0);
    }
    return r;
}

static void replace_worker(struct readers *r, struct cold_thread *thread, struct worker *worker) {
    uv_mutex_lock(&r->lock);
    struct worker *old = thread->worker;
    thread->worker = worker;
    uv_mutex_unlock(&r->lock);
    uv_cond_signal(&thread->room);
    worker_stop(old);
}

void readers_start(struct readers *r) {
    for (struct cold_thread *t = r->threads; t < r->threads + COLD_THREADS; t++)
        if (t->worker == NULL)
            replace_worker(r, t, worker_start("cold-read", COLD_READS_MAX / COLD_THREADS));
}

void readers_stop(struct readers *r) {
    for (size_t i = 0; i < COLD_THREADS; i++) replace_worker(r, &r->threads[i], NULL);
}

void readers_free(struct readers *r) {
    if (r == NULL) return;
    readers_stop(r);
    for (size_t i = 0; i < r->loop_count; i++) store_reader_free(r->of_loop[i]);
    for (size_t i = 0; i < COLD_THREADS; i++) {
        store_reader_free(r->threads[i].reader);
        uv_cond_destroy(&r->threads[i].room);
    }
    uv_mutex_destroy(&r->lock);
    free(r);
}

size_t readers_descriptors_max(size_t loop_count) {
    enum { SERVICE_READERS = 12 };
    return (loop_count + COLD_THREADS + SERVICE_READERS) * QUEUE_FILE_CACHE_SIZE;
}

struct store_reader *readers_of_loop(struct readers *r, const struct loop *loop) {
    return r->of_loop[loop_index(loop)];
}

static void finish_on_loop(struct task *task) {
    struct cold_read *cold = CONTAINER_OF(task, struct cold_read, task);
    struct cold_thread *thread = cold->thread;
    cold->done(cold);
    uv_mutex_lock(&thread->readers->lock);
    thread->results--;
    uv_mutex_unlock(&thread->readers->lock);
    uv_cond_signal(&thread->room);
}

/* Not while stopping, when the loops may no longer be running. */
static void await_room(struct cold_thread *thread) {
    uv_mutex_t *lock = &thread->readers->lock;
    uv_mutex_lock(lock);
    while (thread->results >= COLD_RESULTS_PER_THREAD_MAX && thread->worker != NULL)
        uv_cond_wait(&thread->room, lock);
    thread->results++;
    uv_mutex_unlock(lock);
}

static void read_on_thread(struct task *task) {
    struct cold_read *cold = CONTAINER_OF(task, struct cold_read, task);
    await_room(cold->thread);
    cold->read(cold, cold->thread->reader);
    store_reader_release(cold->thread->reader);
    cold->thread->load--;
    task->run = finish_on_loop;
    loop_post(cold->loop, task);
}

/* A thread that is stuck on a slow read stays loaded, so new reads go round it. */
static struct cold_thread *least_loaded(struct readers *r) {
    struct cold_thread *best = NULL;
    for (struct cold_thread *t = r->threads; t < r->threads + COLD_THREADS; t++)
        if (t->worker != NULL && (best == NULL || t->load < best->load)) best = t;
    return best;
}

int readers_submit(struct readers *r, struct loop *loop, struct cold_read *cold, crk_error *err) {
    cold->task.run = read_on_thread;
    cold->loop = loop;
    uv_mutex_lock(&r->lock);
    struct cold_thread *thread = cold->thread = least_loaded(r);
    bool accepted = false;
    if (thread != NULL) {
        thread->load++;
        accepted = worker_submit(thread->worker, &cold->task);
        if (!accepted) thread->load--;
    }
    uv_mutex_unlock(&r->lock);
    if (thread == NULL) return crk_fail(err, RESULT_SYSTEM_BUSY, "the broker is stopping");
    if (!accepted)
        return crk_fail(err, RESULT_SYSTEM_BUSY, "%d reads are already waiting for the disk",
                        COLD_READS_MAX);
    return CRK_OK;
}
