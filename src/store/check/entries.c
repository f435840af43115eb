#include <stdlib.h>

#include "store/check/survey.h"

static int fill_cache(const struct queue_files *files, const struct queue *queue,
                      struct entry_cache *cache, int64_t offset, crk_error *err) {
    int64_t index = offset % files->entries_per_file, size = 0;
    *cache = (struct entry_cache){.first = offset,
                                  .count = MIN(ENTRY_CACHE_COUNT, files->entries_per_file - index)};
    char *path = queue_files_path(files, queue, offset);
    struct file file;
    int status = file_open(&file, path, FILE_READ, err);
    free(path);
    if (status == CRK_OK) status = file_size(&file, &size, err);
    if (status == CRK_OK && size == files->entries_per_file * QUEUE_ENTRY_SIZE)
        status = file_read(&file, cache->bytes, (size_t)cache->count * QUEUE_ENTRY_SIZE,
                           index * QUEUE_ENTRY_SIZE, err);
    file_close(&file);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int entries_read(const struct store *store, const struct queue *queue, struct entry_cache *cache,
                 int64_t offset, struct queue_entry *entry, crk_error *err) {
    int status = CRK_OK;
    if (offset < cache->first || offset >= cache->first + cache->count)
        status = fill_cache(&store->queue_files, queue, cache, offset, err);
    *entry = queue_entry_decode(cache->bytes + (offset - cache->first) * QUEUE_ENTRY_SIZE);
    return status;
}

struct walk {
    struct store *store;
    const char *topic;
    int64_t first, last; /* The first entries of a queue's first and last files. */
};

static int note_file(void *context, const char *name, crk_error *err) {
    (void)err;
    struct walk *walk = context;
    int64_t base;
    if (!segment_name_parse(name, &base)) return CRK_OK;
    walk->last = queue_files_first(&walk->store->queue_files, base / QUEUE_ENTRY_SIZE);
    if (walk->first < 0) walk->first = walk->last;
    return CRK_OK;
}

/* A blank entry ends the queue. If that is damage, the log's records show it later. */
static int find_end(const struct walk *walk, const struct queue *queue, int64_t *end,
                    crk_error *err) {
    struct entry_cache cache = {0};
    for (*end = walk->last; *end < walk->last + walk->store->queue_files.entries_per_file; ++*end) {
        struct queue_entry entry;
        int status = entries_read(walk->store, queue, &cache, *end, &entry, err);
        if (status != CRK_OK || entry_is_blank(&entry)) return status;
    }
    return CRK_OK;
}

static int load_queue(void *context, const char *name, crk_error *err) {
    struct walk *walk = context;
    int64_t id, end = 0;
    if (!slice_to_i64(slice_text(name), &id) || id < 0 || id >= STORE_QUEUES_PER_TOPIC_MAX)
        return CRK_OK;
    struct queue *queue = store_queue(walk->store, slice_text(walk->topic), (int32_t)id);
    char *directory = queue_files_directory(&walk->store->queue_files, queue);
    walk->first = -1;
    int status = file_list(directory, note_file, walk, err);
    free(directory);
    if (status != CRK_OK || walk->first < 0) return status;
    status = find_end(walk, queue, &end, err);
    queue_restore(queue, walk->first, end);
    return status;
}

static int load_topic(void *context, const char *name, crk_error *err) {
    if (strcmp(name, META_TOPIC_NAME) == 0) return CRK_OK; /* A hand-over's fence, not a queue. */
    struct walk walk = {.store = context, .topic = name};
    char *path = mem_printf("%s/%s/", walk.store->queue_files.directory, name);
    int status = file_exists(path) ? file_list(path, load_queue, &walk, err) : CRK_OK;
    free(path);
    return status;
}

int entries_load_bounds(struct store *store, crk_error *err) {
    return file_list(store->queue_files.directory, load_topic, store, err);
}
