#include <stdlib.h>

#include "store/recovery/recovery.h"

static int read_entry(struct store *store, struct queue_file_cache *cache, struct queue *queue,
                      int64_t offset, struct queue_entry *entry, crk_error *err) {
    uint8_t bytes[QUEUE_ENTRY_SIZE] = {0};
    size_t count = 1;
    int status =
        queue_files_read(&store->queue_files, cache, queue, offset, true, bytes, &count, err);
    *entry = queue_entry_decode(bytes);
    if (status == CRK_OK && (entry->size < RECORD_SIZE_MIN || entry->log_offset < 0))
        return crk_fail(err, CRK_ECORRUPT, "a queue entry is blank");
    return status;
}

/* Reading every entry would make a start as slow as the store is large. Readers find the rest. */
static int check_queue(struct store *store, struct queue_file_cache *cache, struct queue *queue,
                       crk_error *err) {
    const struct queue_files *files = &store->queue_files;
    for (int64_t from = queue->min, to; from < queue->max; from = to) {
        to = MIN(queue_files_first(files, from) + files->entries_per_file, queue->max);
        char *path = queue_files_path(files, queue, from);
        int64_t size = 0;
        int status = file_size_at(path, &size, err);
        free(path);
        if (status == CRK_OK && size != files->entries_per_file * QUEUE_ENTRY_SIZE)
            status = CRK_ECORRUPT;
        struct queue_entry last;
        if (status == CRK_OK && to == queue->max)
            status = read_entry(store, cache, queue, to - 1, &last, err);
        if (status == CRK_ECORRUPT || status == CRK_ENOTFOUND)
            queue_mark_damaged(queue, from, to);
        else if (status != CRK_OK)
            return status;
    }
    return CRK_OK;
}

int recover_queues_check(struct store *store, crk_error *err) {
    struct queue_file_cache cache = {0};
    struct queue *queue;
    int status = CRK_OK;
    for (size_t i = 0; status == CRK_OK && (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        status = check_queue(store, &cache, queue, err);
    queue_file_cache_free(&cache);
    return status;
}

static int cut_queue(struct store *store, struct queue_file_cache *cache, struct queue *queue,
                     int64_t log_end, crk_error *err) {
    int64_t max = queue->max;
    for (; max > queue->min; max--) {
        struct queue_entry entry;
        int status = read_entry(store, cache, queue, max - 1, &entry, err);
        if (status == CRK_ECORRUPT)
            break; /* Its rebuild will put fillers where records are gone. */
        if (status != CRK_OK) return status;
        if (queue_entry_is_filler(&entry) || entry.log_offset <= log_end - entry.size) break;
    }
    queue_restore(queue, queue->min, max);
    return CRK_OK;
}

int recover_queues_cut(struct store *store, int64_t log_end, crk_error *err) {
    struct queue_file_cache cache = {0};
    struct queue *queue;
    int status = CRK_OK;
    for (size_t i = 0; status == CRK_OK && (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        status = cut_queue(store, &cache, queue, log_end, err);
    queue_file_cache_free(&cache);
    return status;
}

struct walk {
    struct store *store;
    const char *topic;
};

static int trim_queue(void *context, const char *name, crk_error *err) {
    const struct walk *walk = context;
    int64_t id;
    if (!slice_to_i64(slice_text(name), &id) || id < 0 || id >= STORE_QUEUES_PER_TOPIC_MAX)
        return CRK_OK;
    struct queue *queue = store_queue(walk->store, slice_text(walk->topic), (int32_t)id);
    if (queue->max == 0) queue_restart(queue, 0);
    int status = queue_files_write_tail(&walk->store->queue_files, queue, err);
    if (status == CRK_ENOSPC) status = CRK_OK; /* The tail is served from memory meanwhile. */
    return status != CRK_OK ? status : queue_files_trim(&walk->store->queue_files, queue, err);
}

static int trim_topic(void *context, const char *name, crk_error *err) {
    struct store *store = context;
    char *path =
        mem_printf("%s/%s/", store->queue_files.directory, name); /* Only as a directory. */
    int status =
        file_exists(path) ? file_list(path, trim_queue, &(struct walk){store, name}, err) : CRK_OK;
    free(path);
    return status;
}

int recover_queues_trim(struct store *store, crk_error *err) {
    return file_list(store->queue_files.directory, trim_topic, store, err);
}
