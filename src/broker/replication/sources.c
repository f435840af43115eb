#include "broker/replication/sources.h"

#include <stdlib.h>

#include "broker/replication/classic_source.h"
#include "common/base/log.h"
#include "common/base/worker.h"

struct seat {
    const struct source_needs *needs;
    struct worker *worker;
    struct bell bell;
    atomic_bool taken; /* While it is set, the rest is the worker's. */
    struct task task;
    struct link link;
    struct acquaintance peer; /* On a Crocket link. */
    int64_t first_report;     /* On a classic one. */
};

struct sources {
    const struct source_needs *needs;
    _Atomic size_t count;
    struct seat *seats[REPLICAS_MAX];
};

struct sources *sources_create(const struct source_needs *needs) {
    struct sources *sources = mem_alloc(sizeof *sources);
    sources->needs = needs;
    return sources;
}

void sources_stop(struct sources *sources) {
    size_t count = atomic_load(&sources->count);
    for (size_t i = 0; i < count; i++) bell_cancel(&sources->seats[i]->bell);
    for (size_t i = 0; i < count; i++) {
        worker_stop(sources->seats[i]->worker);
        sources->seats[i]->worker = NULL;
    }
}

void sources_free(struct sources *sources) {
    for (size_t i = 0; i < atomic_load(&sources->count); i++) {
        bell_close(&sources->seats[i]->bell);
        free(sources->seats[i]);
    }
    free(sources);
}

void sources_ring(struct sources *sources) {
    size_t count = atomic_load(&sources->count);
    if (count == 0) return;
    /* Orders the caller's news before the look at each bell, however the news was stored. */
    atomic_fetch_add(&sources->count, 0);
    for (size_t i = 0; i < count; i++) bell_ring(&sources->seats[i]->bell);
}

void sources_fence(struct sources *sources) {
    size_t count = atomic_load(&sources->count);
    for (size_t i = 0; i < count; i++) bell_fence(&sources->seats[i]->bell);
}

static void vacate(struct seat *seat, const crk_error *cause) {
    if (!bell_is_cancelled(&seat->bell))
        log_limited(cause->code == CRK_ENET ? LOG_LEVEL_INFO : LOG_LEVEL_WARN,
                    "the replication link from %s has ended: %s", seat->link.name, cause->message);
    link_close(&seat->link);
    atomic_store(&seat->taken, false);
}

static void run_crocket(struct task *task) {
    struct seat *seat = CONTAINER_OF(task, struct seat, task);
    crk_error cause;
    source_run(seat->needs, &seat->link, &seat->peer, &cause);
    vacate(seat, &cause);
}

static void run_classic(struct task *task) {
    struct seat *seat = CONTAINER_OF(task, struct seat, task);
    crk_error cause;
    classic_source_run(seat->needs, &seat->link, seat->first_report, &cause);
    vacate(seat, &cause);
}

/* NULL on failure, like the next. */
static struct seat *add_seat(struct sources *sources, crk_error *err) {
    struct seat *seat = mem_alloc(sizeof *seat);
    if (bell_open(&seat->bell, err) != CRK_OK) {
        free(seat);
        return NULL;
    }
    seat->needs = sources->needs;
    seat->worker = worker_start("ha-source", 1);
    sources->seats[atomic_load(&sources->count)] = seat;
    atomic_fetch_add(&sources->count, 1);
    return seat;
}

static struct seat *find_seat(struct sources *sources, crk_error *err) {
    size_t count = atomic_load(&sources->count);
    for (size_t i = 0; i < count; i++)
        if (!atomic_load(&sources->seats[i]->taken)) return sources->seats[i];
    if (count < REPLICAS_MAX) return add_seat(sources, err);
    error_set(err, CRK_ELIMIT, "a broker serves at most %d replication links", REPLICAS_MAX);
    return NULL;
}

static void occupy(struct seat *seat, struct link *link, void (*run)(struct task *task)) {
    atomic_store(&seat->taken, true);
    bell_reset(&seat->bell);
    seat->link = *link;
    seat->link.bell = &seat->bell;
    seat->task = (struct task){.run = run};
    bool submitted = worker_submit(seat->worker, &seat->task);
    CRK_ASSERT(submitted);
}

int sources_serve(struct sources *sources, struct link *link, const struct acquaintance *peer,
                  crk_error *err) {
    struct seat *seat = find_seat(sources, err);
    if (seat == NULL) return err->code;
    seat->peer = *peer;
    occupy(seat, link, run_crocket);
    return CRK_OK;
}

int sources_serve_classic(struct sources *sources, struct link *link, int64_t first_report,
                          crk_error *err) {
    struct seat *seat = find_seat(sources, err);
    if (seat == NULL) return err->code;
    seat->first_report = first_report;
    occupy(seat, link, run_classic);
    return CRK_OK;
}
