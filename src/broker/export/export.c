#include "broker/export/export.h"

#include <stdlib.h>

#include "broker/export/hashes.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"

enum {
    RETRY_DELAY_MS = 30000,
    REST_FACTOR = 20, /* Writing takes at most a twentieth of the time, however big the files. */
    LISTING_SIZE_MAX = FRAME_SIZE_MAX - KIB, /* Leaves room for the header. */
};

struct export {
    char *root;
    struct loops *loops;
    struct document_owners owners;
    struct chore *chore;
    struct worker *lister; /* NULL while stopped. */
    atomic_bool requested; /* The chore will look at the versions again. */
    uv_mutex_t lock;       /* Guards the rest, and is held while files are written. */
    bool running;
    uint64_t rest_until_ms;
    struct hashes hashes;
    bool hashes_unsaved;
    struct {
        bool done;
        uint64_t version;
    } saved[ARRAY_SIZE(documents)];
};

static int save(const struct export *export, const struct document *document,
                struct file_hash *hash, crk_error *err) {
    char *directory = mem_printf("%s/config", export->root);
    int status = file_make_directories(directory, err);
    free(directory);
    if (status != CRK_OK) return status;
    struct buf content = {0};
    document->write(&export->owners, &content);
    char *path = document_path(document, export->root, "");
    char *backup = document_path(document, export->root, DOCUMENT_BACKUP);
    status = file_replace(path, buf_slice(&content), backup, err);
    if (status == CRK_OK) *hash = file_hash_of(buf_slice(&content));
    free(backup);
    free(path);
    buf_free(&content);
    return status;
}

/* Tries every file. Fails, with the last cause, if something is still unsaved. */
static int save_changed(struct export *export, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < ARRAY_SIZE(documents); i++) {
        uint64_t version = documents[i].version(&export->owners);
        if (export->saved[i].done && export->saved[i].version == version) continue;
        export->saved[i].done = save(export, &documents[i], &export->hashes.of[i], err) == CRK_OK;
        export->saved[i].version = version;
        if (export->saved[i].done)
            export->hashes_unsaved = true;
        else
            status = error_wrap(err, "cannot export %s", documents[i].file_name);
    }
    if (!export->hashes_unsaved) return status;
    if (hashes_save(&export->hashes, export->root, err) != CRK_OK) return err->code;
    export->hashes_unsaved = false;
    return status;
}

static uint64_t save_unless_resting(struct export *export) {
    uint64_t began_ms = clock_monotonic_ms();
    if (began_ms < export->rest_until_ms) return export->rest_until_ms - began_ms;
    export->requested = false;
    crk_error err;
    bool complete = save_changed(export, &err) == CRK_OK;
    if (!complete) log_warn("%s", err.message);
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
                             const struct document_owners *owners) {
    struct export *export = mem_alloc(sizeof *export);
    export->root = mem_strdup(store_root);
    export->loops = loops;
    export->owners = *owners;
    CRK_ASSERT(uv_mutex_init(&export->lock) == 0);
    export->chore = chore_start("export", run_chore, export);
    return export;
}

void export_start(struct export *export, const struct hashes *found) {
    export->lister = worker_start("listings", EXPORT_LISTINGS_MAX);
    uv_mutex_lock(&export->lock);
    export->hashes = *found;
    export->running = true;
    uv_mutex_unlock(&export->lock);
    chore_request(export->chore, EXPORT_DELAY_MS);
}

int export_stop(struct export *export, struct store *store, crk_error *err) {
    worker_stop(export->lister);
    export->lister = NULL;
    uv_mutex_lock(&export->lock);
    int status = export->running ? save_changed(export, err) : CRK_OK;
    while (status == CRK_ENOSPC && store_release_reserve(store)) status = save_changed(export, err);
    export->running = false;
    uv_mutex_unlock(&export->lock);
    return status;
}

void export_free(struct export *export) {
    if (export == NULL) return;
    worker_stop(export->lister);
    chore_free(export->chore);
    uv_mutex_destroy(&export->lock);
    free(export->root);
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
    listing->document->write(&listing->export->owners, &out);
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
