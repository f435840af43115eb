#include "broker/scripts/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "broker/catalog/replacement.h"
#include "broker/catalog/update.h"
#include "common/base/checksum.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/protocol/codes.h"

#define TABLE_KEY "filterScriptTable"

struct library {
    struct store *store;
    struct catalog *catalog; /* The stored form. Its config is the time of the update. */
    uv_mutex_t lock;
    struct table scripts;
};

static void replace(struct library *library, struct slice name, struct script *script) {
    uv_mutex_lock(&library->lock);
    struct script *old = script != NULL ? table_put(&library->scripts, name, script)
                                        : table_remove(&library->scripts, name);
    uv_mutex_unlock(&library->lock);
    script_unref(old);
}

static void apply_change(void *context, const struct meta_entry *entry) {
    struct library *library = context;
    struct script *script = NULL;
    struct json *root = NULL;
    crk_error err;
    if (entry->value.data == NULL) {
        catalog_remove(library->catalog, entry->key);
    } else if (json_parse(entry->value, &root, &err) == CRK_OK) {
        script = script_create(entry->key, json_text(json_get(root, "source")),
                               json_int(json_get(root, "updateTimestamp"), 0));
        catalog_put(library->catalog, entry->key, entry->value, &script->updated_ms);
    } else {
        log_error("ignoring the filter script %.*s: %s", SLICE_ARG(entry->key), err.message);
    }
    replace(library, entry->key, script);
    json_free(root);
}

struct library *library_create(struct store *store) {
    struct library *library = mem_alloc(sizeof *library);
    library->store = store;
    library->catalog = catalog_create(sizeof(int64_t));
    CRK_ASSERT(uv_mutex_init(&library->lock) == 0);
    store_follow_meta(store, META_FILTER_SCRIPT, apply_change, library);
    return library;
}

void library_free(struct library *library) {
    store_follow_meta(library->store, META_FILTER_SCRIPT, NULL, NULL);
    TABLE_FOR_EACH (entry, &library->scripts) script_unref(entry->value);
    table_free(&library->scripts, NULL);
    catalog_free(library->catalog);
    uv_mutex_destroy(&library->lock);
    free(library);
}

int library_find(struct library *library, struct slice name, struct script **script,
                 crk_error *err) {
    uv_mutex_lock(&library->lock);
    *script = table_get(&library->scripts, name);
    if (*script != NULL) script_ref(*script);
    uv_mutex_unlock(&library->lock);
    if (*script != NULL) return CRK_OK;
    return crk_fail(err, RESULT_QUERY_NOT_FOUND, "this broker has no filter script '%.*s'",
                    SLICE_ARG(name));
}

enum sql_result library_verdict(struct library *library, struct slice name, int64_t log_offset) {
    uv_mutex_lock(&library->lock);
    const struct script *script = table_get(&library->scripts, name);
    enum sql_result verdict = script != NULL ? script_verdict(script, log_offset) : SQL_PENDING;
    uv_mutex_unlock(&library->lock);
    return verdict;
}

static int by_name(const void *a, const void *b) {
    return slice_compare((*(struct script *const *)a)->name, (*(struct script *const *)b)->name);
}

/* References, by name. The caller frees the array. */
static struct script **find_all(struct library *library, size_t *count) {
    uv_mutex_lock(&library->lock);
    struct script **all = mem_resize(NULL, library->scripts.count + 1, sizeof(struct script *));
    *count = 0;
    TABLE_FOR_EACH (entry, &library->scripts) all[(*count)++] = script_ref(entry->value);
    uv_mutex_unlock(&library->lock);
    qsort(all, *count, sizeof(struct script *), by_name);
    return all;
}

static void describe(struct json_writer *w, const struct script *script, bool with_source) {
    char hash[sizeof "FFFFFFFF"];
    snprintf(hash, sizeof hash, "%08x", checksum_crc32(script->source));
    json_begin_object(w, NULL);
    json_add(w, "name", script->name);
    json_add_int(w, "size", (int64_t)script->source.size);
    json_add_text(w, "hash", hash);
    json_add_int(w, "updateTimestamp", script->updated_ms);
    if (with_source) json_add(w, "source", script->source);
    json_end_object(w);
}

int library_list(struct library *library, struct slice name, struct buf *out, crk_error *err) {
    struct script *one = NULL;
    if (name.size > 0 && library_find(library, name, &one, err) != CRK_OK) return err->code;
    size_t count = 1;
    struct script **listed = one != NULL ? &one : find_all(library, &count);
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_array(&w, "scripts");
    for (size_t i = 0; i < count; i++) {
        describe(&w, listed[i], name.size > 0);
        script_unref(listed[i]);
    }
    json_end_array(&w);
    json_end_object(&w);
    if (listed != &one) free(listed);
    return CRK_OK;
}

static struct slice write_stored(struct buf *out, struct slice source, int64_t updated_ms) {
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_add(&w, "source", source);
    json_add_int(&w, "updateTimestamp", updated_ms);
    json_end_object(&w);
    return buf_slice(out);
}

int library_put(struct library *library, struct slice name, struct slice source, int64_t *end,
                crk_error *err) {
    struct update update = {.catalog = library->catalog,
                            .kind = META_FILTER_SCRIPT,
                            .noun = "filter script",
                            .count_max = SCRIPTS_MAX};
    struct buf json = {0};
    int status =
        update_put(&update, META_PUT, name, write_stored(&json, source, clock_wall_ms()), err);
    buf_free(&json);
    return update_finish(&update, status, library->store, end, err);
}

int library_delete(struct library *library, struct slice name, int64_t *end, crk_error *err) {
    struct script *script;
    if (library_find(library, name, &script, err) != CRK_OK) return err->code;
    script_unref(script);
    struct meta_batch batch = {0};
    meta_batch_add(&batch, META_DELETE, META_FILTER_SCRIPT, name, SLICE_NONE);
    return store_append_meta(library->store, &batch, end, err);
}

uint64_t library_version(struct library *library) {
    return catalog_changes(library->catalog);
}

void library_write_json(struct library *library, struct buf *out) {
    struct catalog_view view = catalog_view_since(library->catalog, 0);
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    catalog_view_write(&view, &w, TABLE_KEY);
    json_end_object(&w);
    catalog_view_free(&view);
}

static int import_one(struct replacement *r, const struct json *item, crk_error *err) {
    struct slice name = json_text(item->key), source = json_text(json_get(item, "source"));
    if (script_check_name(name, err) != CRK_OK || script_check_source(source, err) != CRK_OK)
        return error_wrap(err, "script %.*s", SLICE_ARG(name));
    struct buf json = {0};
    write_stored(&json, source, json_int(json_get(item, "updateTimestamp"), 0));
    int status = replacement_put(r, name, buf_slice(&json), err);
    buf_free(&json);
    return status;
}

int library_import(struct library *library, const struct json *root, struct meta_batch *changes,
                   crk_error *err) {
    struct replacement r = {library->catalog, META_FILTER_SCRIPT, SCRIPTS_MAX, changes, {0}};
    int status = CRK_OK;
    JSON_FOR_EACH (item, json_get(root, TABLE_KEY)) {
        if (status == CRK_OK) status = import_one(&r, item, err);
    }
    replacement_end(&r, replacement_delete, &r);
    return status;
}
