#include "filtersrv/pool.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "filtersrv/process.h"

enum {
    QUEUE_COUNT_MAX = 256,
    QUEUE_SIZE_MAX = 32 * MIB,
    QUEUE_WAIT_MAX_MS = 4000,
    IDLE_MS = 60000,
};

_Static_assert(QUEUE_WAIT_MAX_MS + PROCESS_DEADLINE_MS < SCRIPT_CALL_TIMEOUT_MS,
               "a broker must hear the cause before it gives up");

struct job {
    struct list link;
    struct reply_to reply_to;
    uint64_t arrived_ms;
    size_t count, size;
    uint8_t batch[];
};

struct script {
    struct pool *pool;
    struct buf key; /* The name, a NUL, and the source. */
    struct slice source;
    struct process *process; /* NULL until it is needed, and after its death. */
    struct list jobs;        /* The first is with the worker. */
    size_t job_count, job_bytes;
    bool has_run; /* A source that was only checked may never come again. */
    uint64_t used_ms;
    struct timer idle;
};

static const char *name_of(const struct script *script) {
    return (const char *)script->key.data;
}

static struct job *first_job(const struct script *script) {
    return CONTAINER_OF(script->jobs.next, struct job, link);
}

static struct script_answer refusal(const char *cause) {
    return (struct script_answer){SCRIPT_UNAVAILABLE, SLICE_NONE, slice_text(cause)};
}

static void reply(struct loop *loop, const struct reply_to *to, struct script_answer answer) {
    char *cause = answer.cause.size > 0 ? slice_dup(answer.cause) : NULL;
    struct frame_writer w;
    reply_begin(&w, loop, to, (int32_t)answer.outcome, cause);
    frame_body(&w);
    buf_add(w.out, answer.verdicts);
    frame_end(&w, 0);
    free(cause);
}

static void finish_job(struct script *script, struct job *job, struct script_answer answer) {
    if (answer.outcome != SCRIPT_ANSWERED)
        log_limited(LOG_LEVEL_WARN, "script %s: %.*s", name_of(script), SLICE_ARG(answer.cause));
    reply(script->pool->loop, &job->reply_to, answer);
    list_remove(&job->link);
    CRK_ASSERT(script->jobs.next != &job->link); /* Which an analyser cannot work out. */
    script->job_count--;
    script->job_bytes -= job->size;
    free(job);
}

static void script_free(struct script *script) {
    LIST_FOR_EACH (link, &script->jobs) {
        finish_job(script, CONTAINER_OF(link, struct job, link),
                   refusal("mqfiltersrv is stopping"));
    }
    process_end(script->process);
    timer_stop(&script->idle);
    table_remove(&script->pool->scripts, buf_slice(&script->key));
    buf_free(&script->key);
    free(script);
}

static void on_idle(struct timer *timer) {
    script_free(CONTAINER_OF(timer, struct script, idle));
}

static void advance(struct script *script);

static void on_news(void *context, const struct script_answer *answer, bool alive) {
    struct script *script = context;
    if (!alive) script->process = NULL;
    if (answer == NULL) return;
    finish_job(script, first_job(script), *answer);
    advance(script);
}

static int start_job(struct script *script, const struct job *job, crk_error *err) {
    struct pool *pool = script->pool;
    if (conn_find(pool->loop, job->reply_to.conn) == NULL)
        return crk_fail(err, CRK_ENET, "the broker that asked has gone");
    if (loop_now_ms(pool->loop) - job->arrived_ms > QUEUE_WAIT_MAX_MS)
        return crk_fail(err, CRK_EBUSY,
                        "the request waited over %d ms for the script's earlier ones",
                        QUEUE_WAIT_MAX_MS);
    if (script->process == NULL) {
        struct process_options options = {
            .name = name_of(script),
            .source = script->source,
            .budget = {(uint64_t)pool->config->timeout_ms, (size_t)pool->config->memory_max},
            .news = on_news,
            .context = script,
        };
        if (process_start(pool->loop, &options, &script->process, err) != CRK_OK)
            return error_wrap(err, "cannot start a worker");
    }
    process_ask(script->process, slice_of(job->batch, job->size), job->count);
    return CRK_OK;
}

/* The worker, if there is one, has nothing to do. */
static void advance(struct script *script) {
    LIST_FOR_EACH (link, &script->jobs) {
        struct job *job = CONTAINER_OF(link, struct job, link);
        crk_error err;
        if (start_job(script, job, &err) == CRK_OK) return;
        finish_job(script, job, refusal(err.message));
    }
    script->used_ms = loop_now_ms(script->pool->loop);
    timer_start(&script->idle, script->pool->loop, script->has_run ? IDLE_MS : 0);
}

static int make_room(struct pool *pool, crk_error *err) {
    if (pool->scripts.count < (size_t)pool->config->workers_max) return CRK_OK;
    struct script *oldest = NULL;
    TABLE_FOR_EACH (entry, &pool->scripts) {
        struct script *script = entry->value;
        if (script->job_count == 0 && (oldest == NULL || script->used_ms < oldest->used_ms))
            oldest = script;
    }
    if (oldest == NULL)
        return crk_fail(err, CRK_EBUSY,
                        "all %zu workers are busy with other scripts (scriptMaxWorkers)",
                        pool->scripts.count);
    script_free(oldest);
    return CRK_OK;
}

static struct script *find_script(struct pool *pool, const struct script_request *asked,
                                  crk_error *err) {
    struct buf key = {0};
    buf_add(&key, asked->name);
    buf_add_u8(&key, 0);
    buf_add(&key, asked->source);
    struct script *script = table_get(&pool->scripts, buf_slice(&key));
    if (script != NULL || make_room(pool, err) != CRK_OK) {
        buf_free(&key);
        return script;
    }
    script = mem_alloc(sizeof *script);
    *script = (struct script){.pool = pool, .key = key, .idle.fire = on_idle};
    script->source = slice_skip(buf_slice(&key), asked->name.size + 1);
    list_init(&script->jobs);
    table_put(&pool->scripts, buf_slice(&key), script);
    return script;
}

static int enqueue(struct pool *pool, const struct request *request, crk_error *err) {
    struct script_request asked;
    size_t count;
    if (script_request_read(request->frame, &asked, &count, err) != CRK_OK) return err->code;
    struct script *script = find_script(pool, &asked, err);
    if (script == NULL) return err->code;
    if (script->job_count == QUEUE_COUNT_MAX ||
        script->job_bytes + asked.batch.size > QUEUE_SIZE_MAX)
        return crk_fail(err, CRK_EBUSY, "the script's queue is full, at %d requests or %d MiB",
                        QUEUE_COUNT_MAX, QUEUE_SIZE_MAX / MIB);
    struct job *job = mem_alloc(sizeof *job + asked.batch.size);
    job->reply_to = request->reply_to;
    job->arrived_ms = loop_now_ms(pool->loop);
    job->count = count;
    job->size = asked.batch.size;
    memcpy(job->batch, asked.batch.data, job->size);
    list_append(&script->jobs, &job->link);
    script->job_bytes += job->size;
    script->has_run |= count > 0;
    timer_stop(&script->idle);
    if (++script->job_count == 1) advance(script);
    return CRK_OK;
}

void pool_handle(struct pool *pool, const struct request *request) {
    crk_error err;
    if (enqueue(pool, request, &err) == CRK_OK) return;
    log_limited(LOG_LEVEL_WARN, "refused a request: %s", err.message);
    reply(pool->loop, &request->reply_to, refusal(err.message));
}

void pool_close(struct pool *pool) {
    TABLE_FOR_EACH (entry, &pool->scripts) {
        script_free(entry->value);
    }
    table_free(&pool->scripts, NULL);
}
