#include "namesrv/kv.h"

#include <libgen.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/table.h"
#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

struct kv {
    char *path;
    pthread_mutex_t mutex; /* The thread that makes changes may read without it. */
    struct table spaces;   /* Of tables, whose values are `struct buf`. */
};

static void free_value(void *value) {
    if (value != NULL) buf_free(value);
    free(value);
}

static void free_space(void *space) {
    table_free(space, free_value);
    free(space);
}

static struct table *make_space(struct kv *kv, struct slice name) {
    struct table *space = table_get(&kv->spaces, name);
    if (space == NULL) {
        space = mem_alloc(sizeof *space);
        table_put(&kv->spaces, name, space);
    }
    return space;
}

static void set_value(struct table *space, struct slice key, struct slice text) {
    free_value(table_remove(space, key));
    if (text.data == NULL) return;
    struct buf *value = mem_alloc(sizeof *value);
    buf_add(value, text);
    table_put(space, key, value);
}

static const struct buf *find_value(const struct kv *kv, struct slice name, struct slice key) {
    const struct table *space = table_get(&kv->spaces, name);
    return space != NULL ? table_get(space, key) : NULL;
}

static int load_spaces(struct kv *kv, const struct json *root, crk_error *err) {
    const struct json *spaces = json_get(root, "configTable");
    if (spaces == NULL && root->type == JSON_OBJECT && root->first == NULL) return CRK_OK;
    if (spaces == NULL || spaces->type != JSON_OBJECT)
        return crk_fail(err, CRK_ECORRUPT, "it has no configTable object");
    JSON_FOR_EACH (entries, spaces) {
        if (entries->type != JSON_OBJECT)
            return crk_fail(err, CRK_ECORRUPT, "namespace %.*s is not an object",
                            SLICE_ARG(entries->key->text));
        struct table *space = make_space(kv, entries->key->text);
        JSON_FOR_EACH (entry, entries) set_value(space, entry->key->text, json_text(entry));
    }
    return CRK_OK;
}

static int load(struct kv *kv, crk_error *err) {
    struct buf text = {0};
    struct json *root = NULL;
    int status = file_load(kv->path, KV_FILE_SIZE_MAX, &text, err);
    if (status == CRK_OK && slice_trim(buf_slice(&text)).size > 0) {
        status = json_parse(buf_slice(&text), &root, err);
        if (status == CRK_OK) status = load_spaces(kv, root, err);
        if (status != CRK_OK) error_wrap(err, "cannot load %s", kv->path);
    }
    json_free(root);
    buf_free(&text);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int kv_open(const char *path, struct kv **kv, crk_error *err) {
    struct kv *opened = mem_alloc(sizeof *opened);
    opened->path = mem_strdup(path);
    pthread_mutex_init(&opened->mutex, NULL);
    int status = load(opened, err);
    if (status == CRK_OK)
        *kv = opened;
    else
        kv_free(opened);
    return status;
}

void kv_free(struct kv *kv) {
    if (kv == NULL) return;
    table_free(&kv->spaces, free_space);
    pthread_mutex_destroy(&kv->mutex);
    free(kv->path);
    free(kv);
}

/* Writes a namespace as it would be after `change`, which may be NULL. */
static void write_space(struct json_writer *w, struct slice name, const struct table *space,
                        const struct kv_change *change) {
    json_key(w, name);
    json_begin_object(w, NULL);
    TABLE_FOR_EACH (entry, space) {
        if (change != NULL && slice_equal(entry->key, change->key)) continue;
        json_key(w, entry->key);
        json_add(w, NULL, buf_slice(entry->value));
    }
    if (change != NULL && change->value.data != NULL) {
        json_key(w, change->key);
        json_add(w, NULL, change->value);
    }
    json_end_object(w);
}

static void write_file_after(const struct kv *kv, const struct kv_change *change, struct buf *out) {
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "configTable");
    TABLE_FOR_EACH (space, &kv->spaces) {
        bool changes = slice_equal(space->key, change->space);
        write_space(&w, space->key, space->value, changes ? change : NULL);
    }
    if (table_get(&kv->spaces, change->space) == NULL)
        write_space(&w, change->space, &(struct table){0}, change);
    json_end_object(&w);
    json_end_object(&w);
}

static int save(const char *path, struct slice content, crk_error *err) {
    if (content.size > KV_FILE_SIZE_MAX)
        return crk_fail(err, CRK_ELIMIT, "the KV config would pass its limit of %d bytes",
                        KV_FILE_SIZE_MAX);
    char *copy = mem_strdup(path);
    int status = file_make_directories(dirname(copy), err);
    free(copy);
    return status == CRK_OK ? file_replace(path, content, NULL, err) : status;
}

int kv_apply(struct kv *kv, const struct kv_change *change, crk_error *err) {
    if (change->value.data == NULL && find_value(kv, change->space, change->key) == NULL)
        return CRK_OK;
    struct buf content = {0};
    write_file_after(kv, change, &content);
    int status = save(kv->path, buf_slice(&content), err);
    buf_free(&content);
    if (status != CRK_OK) return status;

    pthread_mutex_lock(&kv->mutex);
    set_value(make_space(kv, change->space), change->key, change->value);
    pthread_mutex_unlock(&kv->mutex);
    return CRK_OK;
}

bool kv_get(struct kv *kv, struct slice space, struct slice key, struct buf *out) {
    pthread_mutex_lock(&kv->mutex);
    const struct buf *value = find_value(kv, space, key);
    if (value != NULL) buf_add(out, buf_slice(value));
    pthread_mutex_unlock(&kv->mutex);
    return value != NULL;
}

bool kv_list(struct kv *kv, struct slice space, struct buf *out) {
    pthread_mutex_lock(&kv->mutex);
    const struct table *entries = table_get(&kv->spaces, space);
    if (entries != NULL) {
        struct json_writer w = {.out = out};
        json_begin_object(&w, NULL);
        write_space(&w, SLICE("table"), entries, NULL);
        json_end_object(&w);
    }
    pthread_mutex_unlock(&kv->mutex);
    return entries != NULL;
}
