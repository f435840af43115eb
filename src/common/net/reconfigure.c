#include "common/net/reconfigure.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/config_file.h"
#include "common/base/log.h"
#include "common/base/nearest.h"
#include "common/base/overrides.h"

enum { KEY_SHOWN_MAX = 80 };

struct reconfigure {
    const struct settings_schema *schema;
    void *config;
    struct reconfigure_hooks hooks;
    struct worker *worker;
    int64_t change_count, changed_ms; /* Apache's dataVersion. */
};

/* Goes to the worker, and comes back to the loop to be answered. */
struct job {
    struct task task;
    struct reconfigure *service;
    struct loop *loop;
    struct reply_to reply_to;
    char *peer;
    struct buf body; /* Of the request, and then of the reply. */
    char *version;
    int status;
    crk_error err;
};

static void job_free(struct job *job) {
    buf_free(&job->body);
    free(job->peer);
    free(job->version);
    free(job);
}

static void answer(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    if (job->status != CRK_OK) {
        reply_error(job->loop, &job->reply_to, &job->err);
    } else {
        struct frame_writer w;
        reply_begin(&w, job->loop, &job->reply_to, RESULT_OK, NULL);
        if (job->version != NULL) frame_add_text(&w, "version", job->version);
        frame_body(&w);
        buf_add(w.out, buf_slice(&job->body));
        frame_end(&w, 0);
    }
    job_free(job);
}

static void return_to_loop(struct job *job) {
    job->task.run = answer;
    loop_post(job->loop, &job->task);
}

struct draft {
    const struct settings_schema *schema;
    void *config;
    size_t entry_count;
    crk_error refusal; /* Without the line number that the parser adds. */
};

static int refuse_unknown(const struct settings_schema *schema, struct slice key, crk_error *err) {
    key.size = MIN(key.size, (size_t)KEY_SHOWN_MAX);
    struct nearest nearest = {.typed = key};
    for (size_t i = 0; i < schema->row_count; i++)
        nearest_offer(&nearest, slice_text(schema->rows[i].key));
    bool found = nearest.best.data != NULL;
    return crk_fail(err, CRK_EINVAL, "Crocket has no setting \"%.*s\"%s%.*s%s", SLICE_ARG(key),
                    found ? "; did you mean " : "", SLICE_ARG(nearest.best), found ? "?" : "");
}

static int set_entry(struct draft *draft, const struct config_entry *entry, crk_error *err) {
    const struct setting *s = settings_find(draft->schema, entry->key);
    if (s == NULL) return refuse_unknown(draft->schema, entry->key, err);
    if (!s->live)
        return crk_fail(err, RESULT_NO_PERMISSION,
                        "%s cannot be changed remotely: edit the config file and restart", s->key);
    return overrides_set(draft->schema, s, draft->config, entry->value, err);
}

static int draft_entry(void *context, const struct config_entry *entry, crk_error *err) {
    struct draft *draft = context;
    draft->entry_count++;
    if (set_entry(draft, entry, err) == CRK_OK) return CRK_OK;
    draft->refusal = *err;
    return err->code;
}

static int draft_fill(struct draft *draft, struct slice body, crk_error *err) {
    if (config_file_parse(body, "the request", draft_entry, draft, err) != CRK_OK) {
        if (draft->refusal.code != CRK_OK) *err = draft->refusal;
        return err->code;
    }
    if (draft->entry_count == 0) return crk_fail(err, CRK_EINVAL, "the request names no setting");
    return settings_check(draft->schema, draft->config, err);
}

static void adopt(struct reconfigure *r, const struct setting *s, const struct draft *draft,
                  const char *peer) {
    char *old = setting_text(s, r->config), *new = setting_text(s, draft->config);
    if (strcmp(old, new) != 0) {
        crk_error err; /* The draft took the same value. */
        int status = overrides_set(r->schema, s, r->config, slice_text(new), &err);
        CRK_ASSERT(status == CRK_OK);
        log_notice("%s changed %s from %s to %s", peer, s->key, old, new);
        if (strcmp(s->key, "logLevel") == 0)
            log_set_level(
                (enum log_level)settings_find_choice(slice_text(s->choices), slice_text(new)));
    }
    free(old);
    free(new);
}

/* Returns whether a hook has taken over the reply. */
static bool commit(struct job *job, const struct draft *draft) {
    struct reconfigure *r = job->service;
    void *before = settings_copy(r->schema, r->config);
    for (size_t i = 0; i < r->schema->row_count; i++)
        if (r->schema->rows[i].live) adopt(r, &r->schema->rows[i], draft, job->peer);
    r->change_count++;
    r->changed_ms = clock_wall_ms();
    bool taken =
        r->hooks.changed != NULL && r->hooks.changed(r->hooks.context, before, &job->reply_to);
    settings_free(r->schema, before);
    return taken;
}

static void update(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    struct reconfigure *r = job->service;
    struct draft draft = {.schema = r->schema, .config = settings_copy(r->schema, r->config)};
    job->status = draft_fill(&draft, buf_slice(&job->body), &job->err);
    if (job->status == CRK_OK) job->status = overrides_save(r->schema, draft.config, &job->err);
    if (job->status != CRK_OK)
        log_limited(LOG_LEVEL_WARN, "changed no setting for %s: %s", job->peer, job->err.message);
    bool taken = job->status == CRK_OK && commit(job, &draft);
    settings_free(r->schema, draft.config);
    job->body.size = 0;
    if (taken)
        job_free(job);
    else
        return_to_loop(job);
}

static void list(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    struct reconfigure *r = job->service;
    void *copy = settings_copy(r->schema, r->config);
    if (r->hooks.describe != NULL) r->hooks.describe(r->hooks.context, copy, &job->body);
    settings_print(r->schema, copy, &job->body);
    settings_free(r->schema, copy);
    job->version = mem_printf("{\"counter\":%jd,\"stateVersion\":0,\"timestamp\":%jd}",
                              (intmax_t)r->change_count, (intmax_t)r->changed_ms);
    return_to_loop(job);
}

static int submit(struct reconfigure *r, const struct request *request, void (*run)(struct task *),
                  struct slice body, crk_error *err) {
    struct job *job = mem_alloc(sizeof *job);
    *job = (struct job){.task.run = run,
                        .service = r,
                        .loop = request->loop,
                        .reply_to = request->reply_to,
                        .peer = mem_strdup(conn_name(request->conn))};
    buf_add(&job->body, body);
    if (worker_submit(r->worker, &job->task)) return CRK_OK;
    job_free(job);
    return crk_fail(err, RESULT_SYSTEM_BUSY, "%d requests about settings are already waiting",
                    RECONFIGURE_PENDING_MAX);
}

int reconfigure_handle_update(void *service, struct request *request, crk_error *err) {
    if (request->frame->body.size > RECONFIGURE_BODY_MAX)
        return crk_fail(err, CRK_EINVAL, "a change of settings is limited to %d bytes",
                        RECONFIGURE_BODY_MAX);
    return submit(service, request, update, request->frame->body, err);
}

int reconfigure_handle_get(void *service, struct request *request, crk_error *err) {
    return submit(service, request, list, SLICE_NONE, err);
}

struct reconfigure *reconfigure_create(const struct settings_schema *schema, const void *config,
                                       const struct reconfigure_hooks *hooks) {
    struct reconfigure *r = mem_alloc(sizeof *r);
    *r = (struct reconfigure){
        .schema = schema, .config = (void *)config, .hooks = *hooks, .changed_ms = clock_wall_ms()};
    overrides_announce(schema, r->config);
    r->worker = worker_start("settings", RECONFIGURE_PENDING_MAX);
    return r;
}

void reconfigure_stop(struct reconfigure *r) {
    worker_stop(r->worker);
    r->worker = NULL;
}

void reconfigure_free(struct reconfigure *r) {
    if (r == NULL) return;
    reconfigure_stop(r);
    free(r);
}
