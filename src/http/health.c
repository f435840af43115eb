#include "http/health.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Both its loop and the thread that waits hold it, since the wait may end first. */
struct probe {
    struct task task;
    sem_t answered;
    atomic_int holders;
};

/* A stuck loop keeps every probe that it is sent. */
enum { PROBES_MAX = 4 * HTTP_CONNECTIONS_MAX };
static atomic_int probe_count;

static void probe_release(struct probe *probe) {
    if (atomic_fetch_sub(&probe->holders, 1) > 1) return;
    sem_destroy(&probe->answered);
    free(probe);
    atomic_fetch_sub(&probe_count, 1);
}

static void probe_answer(struct task *task) {
    struct probe *probe = CONTAINER_OF(task, struct probe, task);
    sem_post(&probe->answered);
    probe_release(probe);
}

static bool loop_answers(struct loop *loop, const struct timespec *deadline) {
    if (atomic_load(&probe_count) >= PROBES_MAX) return false;
    atomic_fetch_add(&probe_count, 1);
    struct probe *probe = mem_alloc(sizeof *probe);
    probe->task.run = probe_answer;
    atomic_init(&probe->holders, 2);
    sem_init(&probe->answered, 0, 0);
    loop_post(loop, &probe->task);
    int result;
    do result = sem_clockwait(&probe->answered, CLOCK_MONOTONIC, deadline);
    while (result != 0 && errno == EINTR);
    probe_release(probe);
    return result == 0;
}

int health_test_loops(struct loops *loops, crk_error *err) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += HEALTH_LOOP_TIMEOUT_S;
    for (size_t i = 0; i < loops_count(loops); i++)
        if (!loop_answers(loops_at(loops, i), &deadline))
            return crk_fail(err, CRK_ETIMEOUT, "event loop %zu has not taken a turn for %d s", i,
                            HEALTH_LOOP_TIMEOUT_S);
    return CRK_OK;
}

bool health_answer(const struct health *health, const struct http_request *request,
                   struct http_reply *reply) {
    bool readiness = strcmp(request->path, "/readyz") == 0;
    if (!readiness && strcmp(request->path, "/healthz") != 0) return false;
    if (!http_require_method(request, "GET", reply)) return true;
    crk_error err;
    int status = health->live(health->context, &err);
    if (status == CRK_OK && readiness && health->ready != NULL)
        status = health->ready(health->context, &err);
    if (status == CRK_OK)
        http_reply_text(reply, HTTP_OK, "ok");
    else
        http_reply_text(reply, HTTP_UNAVAILABLE, err.message);
    return true;
}

void health_handle(void *context, const struct http_request *request, struct http_reply *reply) {
    if (!health_answer(context, request, reply))
        http_reply_text(reply, HTTP_NOT_FOUND, "this port serves /healthz and /readyz");
}
