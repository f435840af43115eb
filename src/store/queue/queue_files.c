#include "store/queue/queue_files.h"

#include <stdlib.h>

#include "store/log/segments.h"

enum { READ_AHEAD_ENTRIES = 256 };

void queue_files_init(struct queue_files *f, const char *root, int64_t file_size) {
    *f = (struct queue_files){.directory = mem_printf("%s/consumequeue", root),
                              .entries_per_file =
                                  (file_size + QUEUE_ENTRY_SIZE - 1) / QUEUE_ENTRY_SIZE,
                              .write_lock = PTHREAD_MUTEX_INITIALIZER};
}

void queue_files_free(struct queue_files *f) {
    free(f->directory);
}

static void close_slot(struct cached_queue_file *slot) {
    file_close(&slot->file);
    buf_free(&slot->ahead);
}

void queue_file_cache_free(struct queue_file_cache *cache) {
    for (size_t i = 0; i < QUEUE_FILE_CACHE_SIZE; i++) close_slot(&cache->slots[i]);
    *cache = (struct queue_file_cache){0};
}

char *queue_files_directory(const struct queue_files *f, const struct queue *queue) {
    return mem_printf("%s/%.*s/%d", f->directory, SLICE_ARG(queue->topic->name), queue->id);
}

char *queue_files_path(const struct queue_files *f, const struct queue *queue, int64_t offset) {
    return mem_printf("%s/%.*s/%d/%020jd", f->directory, SLICE_ARG(queue->topic->name), queue->id,
                      (intmax_t)(queue_files_first(f, offset) * QUEUE_ENTRY_SIZE));
}

/* Retention deletes these, and a deleted file keeps its disk space for as long as it is open. */
static void close_expired(const struct queue_files *f, struct queue_file_cache *cache) {
    for (size_t i = 0; i < QUEUE_FILE_CACHE_SIZE; i++) {
        struct cached_queue_file *slot = &cache->slots[i];
        if (slot->file.path != NULL && slot->first + f->entries_per_file <= slot->queue->min)
            close_slot(slot);
    }
}

static int open_cached(const struct queue_files *f, struct queue_file_cache *cache,
                       const struct cached_queue_file *wanted, struct cached_queue_file **found,
                       crk_error *err) {
    for (struct cached_queue_file *slot = cache->slots; slot < cache->slots + QUEUE_FILE_CACHE_SIZE;
         slot++) {
        *found = slot;
        if (slot->queue == wanted->queue && slot->first == wanted->first &&
            slot->version == wanted->version && slot->file.path != NULL)
            return CRK_OK;
    }
    close_expired(f, cache);
    struct cached_queue_file *slot = &cache->slots[cache->next_victim++ % QUEUE_FILE_CACHE_SIZE];
    close_slot(slot);
    *slot = *wanted;
    *found = slot;
    char *path = queue_files_path(f, wanted->queue, wanted->first);
    int status = file_open(&slot->file, path, FILE_READ, err);
    free(path);
    return status == CRK_ENOTFOUND ? (err->code = CRK_ECORRUPT) : status;
}

static int64_t position_in(const struct cached_queue_file *slot, int64_t offset) {
    return (offset - slot->first) * QUEUE_ENTRY_SIZE;
}

/* Spares most pulls of a backlog a system call. While loops serve, entries before `end` change only
 * with the version. Whatever is amiss with those further on, their own read will report. */
static int read_without_blocking(struct cached_queue_file *slot, int64_t offset, int64_t end,
                                 uint8_t *entries, size_t size, crk_error *err) {
    struct buf *ahead = &slot->ahead;
    int64_t position = position_in(slot, offset),
            at = position - position_in(slot, slot->ahead_offset);
    if (at < 0 || (size_t)at + size > ahead->size) {
        size_t wanted = (size_t)MIN(end - offset, READ_AHEAD_ENTRIES) * QUEUE_ENTRY_SIZE;
        ahead->size = 0;
        if (wanted <= size || file_read_cached(&slot->file, buf_reserve(ahead, wanted), wanted,
                                               position, err) != CRK_OK)
            return file_read_cached(&slot->file, entries, size, position, err);
        ahead->size = wanted;
        slot->ahead_offset = offset;
        at = 0;
    }
    if (size > 0) memcpy(entries, ahead->data + at, size);
    return CRK_OK;
}

int queue_files_read(const struct queue_files *f, struct queue_file_cache *cache,
                     struct queue *queue, int64_t offset, bool may_block, uint8_t *entries,
                     size_t *count, crk_error *err) {
    struct cached_queue_file wanted = {.queue = queue, .first = queue_files_first(f, offset)};
    pthread_mutex_lock(&queue->lock);
    wanted.version = queue->generation + queue->rebuild_count;
    bool in_memory = offset >= queue->tail_offset;
    bool damaged = offset >= queue->damaged_from && offset < queue->damaged_to;
    int64_t end =
        in_memory ? queue->max : MIN(queue->tail_offset, wanted.first + f->entries_per_file);
    if (offset < queue->damaged_from) end = MIN(end, queue->damaged_from);
    *count = MIN(*count, (size_t)MAX(end - offset, 0));
    size_t size = *count * QUEUE_ENTRY_SIZE;
    if (in_memory && size > 0)
        memcpy(entries, queue->tail.data + (offset - queue->tail_offset) * QUEUE_ENTRY_SIZE, size);
    pthread_mutex_unlock(&queue->lock);
    if (in_memory) return CRK_OK;
    if (damaged)
        return crk_fail(err, CRK_ECORRUPT, "queue %d of %.*s is being rebuilt from the log",
                        queue->id, SLICE_ARG(queue->topic->name));

    struct cached_queue_file *slot = NULL;
    int status = open_cached(f, cache, &wanted, &slot, err);
    if (status != CRK_OK) return status;
    if (may_block) return file_read(&slot->file, entries, size, position_in(slot, offset), err);
    return read_without_blocking(slot, offset, end, entries, size, err);
}

/* A queue that begins part of the way through a file has fillers before its first entry, since
 * Apache takes zeros for the end. Expired entries are left alone unless they may be damaged: until
 * a checkpoint has the new min, a crash brings them back into use. */
static int fill_start(const struct file *file, int64_t count, bool mending, crk_error *err) {
    uint8_t last[QUEUE_ENTRY_SIZE];
    int status = file_read(file, last, sizeof last, (count - 1) * QUEUE_ENTRY_SIZE, err);
    if (status != CRK_OK || (!mending && queue_entry_decode(last).size != 0)) return status;
    struct buf fillers = {0};
    for (int64_t i = 0; i < count; i++)
        queue_entry_encode(buf_extend(&fillers, QUEUE_ENTRY_SIZE), &QUEUE_ENTRY_FILLER);
    status = file_write(file, buf_slice(&fillers), 0, err);
    buf_free(&fillers);
    return status;
}

static int open_for_writing(const struct queue_files *f, const struct queue *queue, int64_t offset,
                            struct file *file, crk_error *err) {
    char *path = queue_files_path(f, queue, offset);
    int status = file_open(file, path, FILE_CREATE, err);
    if (status == CRK_ENOTFOUND) {
        char *directory = queue_files_directory(f, queue);
        status = file_make_directories(directory, err);
        free(directory);
        if (status == CRK_OK) status = file_open(file, path, FILE_CREATE, err);
    }
    free(path);
    int64_t size = 0, full_size = f->entries_per_file * QUEUE_ENTRY_SIZE;
    if (status == CRK_OK) status = file_size(file, &size, err);
    if (status == CRK_OK && size != full_size) status = file_resize(file, full_size, err);
    return status;
}

static int write_locked(const struct queue_files *f, const struct queue *queue, int64_t offset,
                        struct slice entries, bool mending, crk_error *err) {
    int status = CRK_OK;
    while (entries.size > 0 && status == CRK_OK) {
        int64_t index = offset % f->entries_per_file;
        size_t size = MIN(entries.size, (size_t)(f->entries_per_file - index) * QUEUE_ENTRY_SIZE);
        struct file file;
        status = open_for_writing(f, queue, offset, &file, err);
        if (status == CRK_OK && index > 0 && offset <= queue->min)
            status = fill_start(&file, index, mending, err);
        if (status == CRK_OK)
            status = file_write(&file, slice_of(entries.data, size), index * QUEUE_ENTRY_SIZE, err);
        file_close(&file);
        entries = slice_skip(entries, size);
        offset += (int64_t)(size / QUEUE_ENTRY_SIZE);
    }
    return status;
}

int queue_files_write(struct queue_files *f, struct queue *queue, uint64_t generation,
                      int64_t offset, struct slice entries, crk_error *err) {
    pthread_mutex_lock(&f->write_lock);
    int status = queue->generation == generation
                     ? write_locked(f, queue, offset, entries, true, err)
                     : CRK_OK;
    pthread_mutex_unlock(&f->write_lock);
    return status;
}

static int remove_files(const struct queue_files *f, const struct queue *queue, crk_error *err) {
    char *path = queue_files_directory(f, queue);
    int status = file_remove_tree(path, err);
    *strrchr(path, '/') = '\0';
    file_remove(path, &(crk_error){0}); /* The topic's directory goes with its last queue. */
    free(path);
    return status;
}

int queue_files_write_tail(struct queue_files *f, struct queue *queue, crk_error *err) {
    struct buf entries = {0};
    pthread_mutex_lock(&f->write_lock);
    pthread_mutex_lock(&queue->lock);
    buf_add(&entries, buf_slice(&queue->tail));
    uint64_t generation = queue->generation;
    int64_t offset = queue->tail_offset;
    bool stale = queue->files_are_stale;
    pthread_mutex_unlock(&queue->lock);

    int status = stale ? remove_files(f, queue, err) : CRK_OK;
    if (status == CRK_OK) status = write_locked(f, queue, offset, buf_slice(&entries), false, err);

    pthread_mutex_lock(&queue->lock);
    if (status == CRK_OK && queue->generation == generation) {
        queue->files_are_stale = false;
        queue->tail_offset += (int64_t)(entries.size / QUEUE_ENTRY_SIZE);
        buf_drop_front(&queue->tail, entries.size);
        if (queue->tail.size == 0) buf_free(&queue->tail);
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_mutex_unlock(&f->write_lock);
    buf_free(&entries);
    return status;
}

struct trimming {
    const char *directory;
    int64_t end, file_size; /* In bytes. */
};

static int zero_from(const char *path, int64_t position, int64_t file_size, crk_error *err) {
    struct file file;
    int status = file_open(&file, path, FILE_UPDATE, err);
    for (int64_t begin, end;
         status == CRK_OK && position < file_size && file_next_data(&file, position, &begin, &end);
         position = end)
        status = file_zero(&file, begin, end - begin, err);
    file_close(&file);
    return status;
}

static int trim_file(void *context, const char *name, crk_error *err) {
    const struct trimming *t = context;
    int64_t base;
    if (!segment_name_parse(name, &base) || base <= t->end - t->file_size) return CRK_OK;
    char *path = mem_printf("%s/%s", t->directory, name);
    int status =
        base >= t->end ? file_remove(path, err) : zero_from(path, t->end - base, t->file_size, err);
    free(path);
    return status;
}

int queue_files_trim(struct queue_files *f, struct queue *queue, crk_error *err) {
    char *directory = queue_files_directory(f, queue);
    pthread_mutex_lock(&f->write_lock);
    struct trimming t = {directory, queue->tail_offset * QUEUE_ENTRY_SIZE,
                         f->entries_per_file * QUEUE_ENTRY_SIZE};
    int status = file_list(directory, trim_file, &t, err);
    pthread_mutex_unlock(&f->write_lock);
    free(directory);
    return status;
}
