/* files.h: Apache's own small files, and the tree of queue directories. Thread: any. */
#ifndef CROCKET_STORE_APACHE_FILES_H
#define CROCKET_STORE_APACHE_FILES_H

#include "common/protocol/json.h"
#include "store/internal.h"

bool store_has_file(const struct store *store, const char *name);
int store_remove_file(const struct store *store, const char *name, crk_error *err);

/* Apache's `checkpoint`: how far the log, the queues and the key index are on disk. */
struct apache_checkpoint {
    int64_t log_ms, queues_ms, index_ms;
    int64_t log_end, last_record; /* Written for 5.x; not read. */
    bool changed;                 /* On reading: it exists, and is not as we wrote it. */
};

int apache_checkpoint_read(const struct store *store, struct apache_checkpoint *c, crk_error *err);
int apache_checkpoint_write(const struct store *store, const struct apache_checkpoint *c,
                            crk_error *err);

/* A file of config/, or its `.bak` where Apache would use that. `root` is NULL without either. */
struct apache_config {
    struct buf text;
    struct json *root;
};

/* apache_config_free is due even if this fails. */
int apache_config_load(const struct store *store, const char *name, struct apache_config *config,
                       crk_error *err);
void apache_config_free(struct apache_config *config);

struct queue_file {
    const char *path, *topic;
    int64_t queue_id;
    int64_t base, size; /* In bytes. */
};

typedef int queue_file_visitor(void *context, const struct queue_file *file, crk_error *err);
/* Visits the files under `directory`, a consumequeue/: queue by queue, each in ascending order. */
int queue_tree_walk(const char *directory, queue_file_visitor *visit, void *context,
                    crk_error *err);

#endif
