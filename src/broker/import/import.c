#include "broker/import/import.h"

#include <stdlib.h>

#include "broker/import/json_file.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "store/copy.h"

#define REJECTED ".rejected"

/* What is to become of one document. */
struct plan {
    const struct document *document;
    struct json_file file, backup;
    const struct json_file *source; /* The copy to import, or NULL. */
    bool reject;                    /* The file is moved aside. */
};

static int plan_after_apache(struct plan *plan, crk_error *err) {
    const struct document *document = plan->document;
    struct json_file *file = &plan->file, *backup = &plan->backup;
    if (json_file_parse(file, document->table_key)) {
        plan->source = file;
        return CRK_OK;
    }
    if (json_file_load(backup, err) != CRK_OK) return err->code;
    if (json_file_parse(backup, document->table_key)) {
        log_warn("cannot use %s (%s): using the last good copy, %s", file->path, file->flaw.message,
                 backup->path);
        plan->source = backup;
        plan->reject = file->exists;
        return CRK_OK;
    }
    if (file->exists || backup->exists)
        return crk_fail(err, CRK_ECORRUPT,
                        "cannot use %s (%s) nor its " DOCUMENT_BACKUP
                        " (%s): restore the file from a backup or a slave, or remove both copies "
                        "to start with no %s",
                        file->path, file->flaw.message, backup->flaw.message, document->content);
    /* Apache writes a file only once it has something to put there, or has run for a while. */
    log_warn("there is no %s: starting with no %s", file->path, document->content);
    return CRK_OK;
}

/* The log holds all that the file did, so the start can go on whatever has happened to it. */
static void plan_after_crocket(struct plan *plan, struct file_hash last, bool stopped_cleanly) {
    struct json_file *file = &plan->file;
    if (!file->exists || file_hash_matches(last, buf_slice(&file->text))) return;
    if (!json_file_parse(file, plan->document->table_key)) {
        log_warn(
            "cannot use %s (%s): writing it again from the last good copy, which is in the log",
            file->path, file->flaw.message);
        plan->reject = true;
    } else if (stopped_cleanly) {
        plan->source = file;
    } else if (last.size > 0) {
        log_warn("%s has changed, but the last stop was not clean, so it may be out of date: "
                 "writing it again from the log",
                 file->path);
        plan->reject = true;
    }
}

/* A change of its own would make a slave's log differ from its master's. */
static void plan_for_slave(struct plan *plan, struct file_hash last) {
    struct json_file *file = &plan->file;
    if (!file->exists || file_hash_matches(last, buf_slice(&file->text))) return;
    log_warn("%s has changed, but a slave's %s come from its master: writing it again", file->path,
             plan->document->content);
    plan->reject = true;
}

static int make_plan(struct plan *plan, struct store *store, const char *root,
                     struct file_hash last, crk_error *err) {
    plan->file.path = document_path(plan->document, root, "");
    plan->backup.path = document_path(plan->document, root, DOCUMENT_BACKUP);
    if (json_file_load(&plan->file, err) != CRK_OK) return err->code;
    if (store_is_copy(store) && !store_needs_import(store)) {
        plan_for_slave(plan, last);
        return CRK_OK;
    }
    /* Such as a file that was put into a new store: the log cannot stand in for it. */
    bool foreign = plan->file.exists && last.size == 0 && store_stopped_cleanly(store);
    if (foreign || store_needs_import(store)) return plan_after_apache(plan, err);
    plan_after_crocket(plan, last, store_stopped_cleanly(store));
    return CRK_OK;
}

int import_changes(struct store *store, struct meta_batch *changes, crk_error *err) {
    if (store_is_copy(store)) return store_put_local_meta(store, changes, err);
    return store_append_meta(store, changes, NULL, err);
}

/* Flushes, because the next document builds on this one, which is in effect only then. */
static int import_one(const struct plan *plan, struct store *store,
                      const struct document_owners *owners, crk_error *err) {
    if (plan->source == NULL) return CRK_OK;
    struct meta_batch changes = {0};
    int status = plan->document->read(owners, plan->source->root, &changes, err);
    if (status == CRK_OK && changes.changes.size > 0) status = import_changes(store, &changes, err);
    buf_free(&changes.changes);
    if (status == CRK_OK) status = store_flush(store, err);
    if (status != CRK_OK) return error_wrap(err, "cannot import %s", plan->source->path);
    log_info("imported %s", plan->source->path);
    return CRK_OK;
}

/* Left in place, the next export would make it the backup, over a good one. */
static void set_aside(const struct plan *plan, const char *root) {
    char *path = document_path(plan->document, root, REJECTED);
    crk_error err;
    if (file_rename(plan->file.path, path, &err) == CRK_OK)
        log_warn("the file that was not used is now %s", path);
    else
        log_warn("%s", err.message);
    free(path);
}

/* Once the import is durable. The hashes only spare a repeated import, or a needless warning, until
 * the first export replaces them, so a full disk here must not stop the start. */
static void record(const struct plan *plans, const char *root, struct hashes *hashes) {
    bool changed = false;
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        if (plans[i].reject) set_aside(&plans[i], root);
        if (plans[i].source == NULL) continue;
        hashes->of[i] = file_hash_of(buf_slice(&plans[i].source->text));
        changed = true;
    }
    crk_error err;
    if (changed && hashes_save(hashes, root, &err) != CRK_OK) log_warn("%s", err.message);
}

int import_documents(struct store *store, const char *store_root,
                     const struct document_owners *owners, struct hashes *hashes, crk_error *err) {
    struct plan plans[DOCUMENT_COUNT] = {0};
    int status = hashes_load(hashes, store_root, err);
    for (size_t i = 0; i < DOCUMENT_COUNT && status == CRK_OK; i++) {
        plans[i].document = &documents[i];
        status = make_plan(&plans[i], store, store_root, hashes->of[i], err);
    }
    for (size_t i = 0; i < DOCUMENT_COUNT && status == CRK_OK; i++)
        status = import_one(&plans[i], store, owners, err);
    if (status == CRK_OK && store_needs_import(store)) status = store_finish_import(store, err);
    if (status == CRK_OK) record(plans, store_root, hashes);
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        json_file_free(&plans[i].file);
        json_file_free(&plans[i].backup);
    }
    return status;
}
