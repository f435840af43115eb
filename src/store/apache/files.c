#include "store/apache/files.h"

#include <stdlib.h>

#include "common/base/checksum.h"
#include "store/apache/apache.h"

/* Apache rewrites the fields in place and ignores the rest of the page, where a checksum of ours
 * shows whether it has. */
enum {
    LOG_TIME_AT = 0,
    QUEUES_TIME_AT = 8,
    INDEX_TIME_AT = 16,
    CONFIRMED_OFFSET_AT = 32,
    QUEUES_OFFSET_AT = 40,
    CHECKPOINT_SIZE = 4096,
    STAMP_AT = CHECKPOINT_SIZE - 4,
};

enum { CONFIG_SIZE_MAX = GIB };

bool store_has_file(const struct store *store, const char *name) {
    char *path = store_path(store, name);
    bool exists = file_exists(path);
    free(path);
    return exists;
}

int store_remove_file(const struct store *store, const char *name, crk_error *err) {
    char *path = store_path(store, name);
    int status = file_remove(path, err);
    free(path);
    return status;
}

int apache_checkpoint_read(const struct store *store, struct apache_checkpoint *c, crk_error *err) {
    char *path = store_path(store, APACHE_CHECKPOINT_NAME);
    struct buf bytes = {0};
    int status = file_load(path, MIB, &bytes, err);
    *c = (struct apache_checkpoint){.changed = status == CRK_OK};
    if (status == CRK_OK && bytes.size == CHECKPOINT_SIZE) {
        c->log_ms = (int64_t)load_be64(bytes.data + LOG_TIME_AT);
        c->queues_ms = (int64_t)load_be64(bytes.data + QUEUES_TIME_AT);
        c->index_ms = (int64_t)load_be64(bytes.data + INDEX_TIME_AT);
        c->changed =
            load_be32(bytes.data + STAMP_AT) != checksum_crc32(slice_of(bytes.data, STAMP_AT));
    }
    buf_free(&bytes);
    free(path);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int apache_checkpoint_write(const struct store *store, const struct apache_checkpoint *c,
                            crk_error *err) {
    uint8_t page[CHECKPOINT_SIZE] = {0};
    store_be64(page + LOG_TIME_AT, (uint64_t)c->log_ms);
    store_be64(page + QUEUES_TIME_AT, (uint64_t)c->queues_ms);
    store_be64(page + INDEX_TIME_AT, (uint64_t)c->index_ms);
    store_be64(page + CONFIRMED_OFFSET_AT, (uint64_t)c->log_end);
    store_be64(page + QUEUES_OFFSET_AT, (uint64_t)c->last_record);
    store_be32(page + STAMP_AT, checksum_crc32(slice_of(page, STAMP_AT)));
    char *path = store_path(store, APACHE_CHECKPOINT_NAME);
    int status = file_replace(path, slice_of(page, sizeof page), NULL, err);
    free(path);
    return status;
}

static int load_copy(const struct store *store, const char *name, const char *suffix,
                     struct apache_config *config, crk_error *err) {
    char *path = mem_printf("%s/config/%s%s", store->options.root, name, suffix);
    *config = (struct apache_config){0};
    int status = file_load(path, CONFIG_SIZE_MAX, &config->text, err);
    if (status == CRK_OK && config->text.size == 0) status = CRK_ENOTFOUND;
    if (status == CRK_OK && json_parse(buf_slice(&config->text), &config->root, err) != CRK_OK) {
        error_wrap(err, "%s is damaged; mend it or restore it from a backup", path);
        status = err->code = CRK_ECORRUPT;
        config->root = NULL;
    }
    free(path);
    return status;
}

int apache_config_load(const struct store *store, const char *name, struct apache_config *config,
                       crk_error *err) {
    int status = load_copy(store, name, "", config, err);
    if (status != CRK_ENOTFOUND && status != CRK_ECORRUPT) return status;
    apache_config_free(config);
    crk_error backup_err;
    int backup_status = load_copy(store, name, ".bak", config, &backup_err);
    if (backup_status == CRK_OK) return CRK_OK;
    if (status == CRK_ECORRUPT) return status;
    if (backup_status == CRK_ENOTFOUND) return CRK_OK;
    *err = backup_err;
    return backup_status;
}

void apache_config_free(struct apache_config *config) {
    json_free(config->root);
    buf_free(&config->text);
}

struct tree_walk {
    const char *directory;
    queue_file_visitor *visit;
    void *context;
    struct queue_file file;
};

/* Passes over whatever is not a directory. */
static int descend(struct tree_walk walk, const char *name,
                   int (*visit)(void *context, const char *name, crk_error *err), crk_error *err) {
    char *path = mem_printf("%s%s/", walk.directory, name);
    walk.directory = path;
    int status = file_exists(path) ? file_list(path, visit, &walk, err) : CRK_OK;
    free(path);
    return status;
}

static int visit_file(void *context, const char *name, crk_error *err) {
    const struct tree_walk *walk = context;
    struct queue_file file = walk->file;
    if (!segment_name_parse(name, &file.base)) return CRK_OK;
    char *path = mem_printf("%s%s", walk->directory, name);
    file.path = path;
    int status = file_size_at(path, &file.size, err);
    if (status == CRK_OK) status = walk->visit(walk->context, &file, err);
    free(path);
    return status;
}

static int visit_queue(void *context, const char *name, crk_error *err) {
    struct tree_walk *walk = context;
    if (!slice_to_i64(slice_text(name), &walk->file.queue_id)) return CRK_OK;
    return descend(*walk, name, visit_file, err);
}

static int visit_topic(void *context, const char *name, crk_error *err) {
    struct tree_walk *walk = context;
    walk->file.topic = name;
    return descend(*walk, name, visit_queue, err);
}

int queue_tree_walk(const char *directory, queue_file_visitor *visit, void *context,
                    crk_error *err) {
    struct tree_walk walk = {.directory = "", .visit = visit, .context = context};
    return descend(walk, directory, visit_topic, err);
}
