#include "broker/export/export.h"

#include <stdlib.h>

#include "broker/catalog/catalog.h"
#include "broker/groups/groups.h"
#include "broker/offsets/offsets.h"
#include "broker/topics/topics.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"

enum {
    RETRY_DELAY_MS = 30000,
    REST_FACTOR = 20, /* Writing takes at most a twentieth of the time, however big the files. */
    LISTING_SIZE_MAX = FRAME_SIZE_MAX - KIB, /* Leaves room for the header. */
};

static uint64_t version_of_topics(const struct export_sources *s) {
    return catalog_changes(topics_catalog(s->topics));
}

static void write_topics(const struct export_sources *s, struct buf *out) {
    topics_write_json(s->topics, out);
}

static uint64_t version_of_groups(const struct export_sources *s) {
    return groups_version(s->groups);
}

static void write_groups(const struct export_sources *s, struct buf *out) {
    groups_write_json(s->groups, out);
}

static uint64_t version_of_offsets(const struct export_sources *s) {
    return offsets_version(s->offsets);
}

static void write_offsets(const struct export_sources *s, struct buf *out) {
    offsets_write_json(s->offsets, out);
}

static const struct document {
    const char *file_name;
    int32_t request_code;
    uint64_t (*version)(const struct export_sources *sources);
    void (*write)(const struct export_sources *sources, struct buf *out);
} documents[] = {
    {"topics.json", REQ_GET_ALL_TOPIC_CONFIG, version_of_topics, write_topics},
    {"subscriptionGroup.json", REQ_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, version_of_groups,
     write_groups},
    {"consumerOffset.json", REQ_GET_ALL_CONSUMER_OFFSET, version_of_offsets, write_offsets},
};

struct export {
    char *directory;
    struct loops *loops;
    struct export_sources sources;
    struct chore *chore;
    struct worker *lister; /* NULL while stopped. */
    atomic_bool requested; /* The chore will look at the versions again. */
    uv_mutex_t lock;       /* Guards the rest, and is held while files are written. */
    bool running;
    uint64_t rest_until_ms;
    struct {
        bool done;
        uint64_t version;
    } saved[ARRAY_SIZE(documents)];
};

static int save(const struct export *export, const struct document *document, crk_error *err) {
    int status = file_make_directories(export->directory, err);
    if (status != CRK_OK) return status;
    struct buf content = {0};
    document->write(&export->sources, &content);
    char *path = mem_printf("%s/%s", export->directory, document->file_name);
    char *backup = mem_printf("%s.bak", path);
    status = file_replace(path, buf_slice(&content), backup, err);
    free(backup);
    free(path);
    buf_free(&content);
    return status;
}

/* False if something is still unsaved. */
static bool save_changed(struct export *export) {
    bool complete = true;
    for (size_t i = 0; i < ARRAY_SIZE(documents); i++) {
        uint64_t version = documents[i].version(&export->sources);
        if (export->saved[i].done && export->saved[i].version == version) continue;
        crk_error err;
        export->saved[i].done = save(export, &documents[i], &err) == CRK_OK;
        export->saved[i].version = version;
        if (export->saved[i].done) continue;
        log_warn("cannot export %s: %s", documents[i].file_name, err.message);
        complete = false;
    }
    return complete;
}

static uint64_t save_unless_resting(struct export *export) {
    uint64_t began_ms = clock_monotonic_ms();
    if (began_ms < export->rest_until_ms) return export->rest_until_ms - began_ms;
    export->requested = false;
    bool complete = save_changed(export);
    uint64_t took_ms = clock_monotonic_ms() - began_ms;
    uint64_t rest_ms = complete ? MIN(took_ms * REST_FACTOR, RETRY_DELAY_MS) : RETRY_DELAY_MS;
    export->rest_until_ms = began_ms + rest_ms;
    return complete ? CHORE_IDLE : rest_ms;
}

static uint64_t run_chore(void *context) {
    struct export *export = context;
    uv_mutex_lock(&export->lock);
    uint64_t delay_ms = export->running ? save_unless_resting(export) : CHORE_IDLE;
    uv_mutex_unlock(&export->lock);
    return delay_ms;
}

struct export *export_create(const char *store_root, struct loops *loops,
                             const struct export_sources *sources) {
    struct export *export = mem_alloc(sizeof *export);
    export->directory = mem_printf("%s/config", store_root);
    export->loops = loops;
    export->sources = *sources;
    CRK_ASSERT(uv_mutex_init(&export->lock) == 0);
    export->chore = chore_start("export", run_chore, export);
    return export;
}

void export_start(struct export *export) {
    export->lister = worker_start("listings", EXPORT_LISTINGS_MAX);
    uv_mutex_lock(&export->lock);
    export->running = true;
    uv_mutex_unlock(&export->lock);
    chore_request(export->chore, EXPORT_DELAY_MS);
}

void export_stop(struct export *export) {
    worker_stop(export->lister);
    export->lister = NULL;
    uv_mutex_lock(&export->lock);
    if (export->running) save_changed(export);
    export->running = false;
    uv_mutex_unlock(&export->lock);
}

void export_free(struct export *export) {
    if (export == NULL) return;
    worker_stop(export->lister);
    chore_free(export->chore);
    uv_mutex_destroy(&export->lock);
    free(export->directory);
    free(export);
}

void export_progress(struct export *export) {
    if (!export->requested && !atomic_exchange(&export->requested, true))
        chore_request(export->chore, EXPORT_DELAY_MS);
}

struct listing {
    struct task task;
    struct export *export;
    const struct document *document;
    struct reply_to reply_to;
};

static void run_listing(struct task *task) {
    struct listing *listing = CONTAINER_OF(task, struct listing, task);
    struct buf out = {0};
    struct frame_writer w;
    reply_begin_in(&w, &out, &listing->reply_to, RESULT_OK, NULL);
    frame_body(&w);
    listing->document->write(&listing->export->sources, &out);
    if (out.size > LISTING_SIZE_MAX) {
        char *remark = mem_printf("the list takes %zu bytes, which is more than a frame holds; "
                                  "read config/%s in the broker's store instead",
                                  out.size, listing->document->file_name);
        buf_free(&out);
        reply_begin_in(&w, &out, &listing->reply_to, RESULT_SYSTEM_ERROR, remark);
        free(remark);
    }
    frame_end(&w, 0);
    conn_post(listing->export->loops, listing->reply_to.conn, &out);
    free(listing);
}

int export_handle_listing(void *service, struct request *request, crk_error *err) {
    struct export *export = service;
    if (request->reply_to.oneway) return CRK_OK;
    const struct document *document = documents;
    while (document->request_code != request->frame->code)
        CRK_ASSERT(++document < documents + ARRAY_SIZE(documents));
    struct listing *listing = mem_alloc(sizeof *listing);
    *listing = (struct listing){{.run = run_listing}, export, document, request->reply_to};
    if (export->lister != NULL && worker_submit(export->lister, &listing->task)) return CRK_OK;
    free(listing);
    return crk_fail(err, CRK_EBUSY, "too many listings are waiting; try again");
}
