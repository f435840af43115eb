#include <stdlib.h>

#include "store/apache/files.h"
#include "store/apache/survey.h"

static int window_load(struct entry_window *window, int64_t offset, crk_error *err) {
    const struct queue_files *files = &window->store->queue_files;
    const int64_t capacity = sizeof window->bytes / QUEUE_ENTRY_SIZE;
    int64_t file_first = queue_files_first(files, offset);
    int64_t index = (offset - file_first) / capacity * capacity;
    window->first = file_first + index;
    window->count = MIN(capacity, files->entries_per_file - index);

    char *path = queue_files_path(files, window->queue, offset);
    struct file file;
    int status = file_open(&file, path, FILE_READ, err);
    if (status == CRK_OK)
        status = file_read(&file, window->bytes, (size_t)window->count * QUEUE_ENTRY_SIZE,
                           index * QUEUE_ENTRY_SIZE, err);
    file_close(&file);
    free(path);
    if (status != CRK_OK) memset(window->bytes, 0, sizeof window->bytes);
    return status == CRK_ENOTFOUND || status == CRK_ECORRUPT ? CRK_OK : status;
}

int entry_window_get(struct entry_window *window, int64_t offset, struct queue_entry *entry,
                     crk_error *err) {
    bool loaded = offset >= window->first && offset < window->first + window->count;
    int status = loaded ? CRK_OK : window_load(window, offset, err);
    *entry = queue_entry_decode(window->bytes + (offset - window->first) * QUEUE_ENTRY_SIZE);
    return status;
}

struct listing {
    struct store *store;
    struct table *found;
};

static int add_file(void *context, const struct queue_file *file, crk_error *err) {
    const struct listing *listing = context;
    struct queue *queue =
        store_queue(listing->store, slice_text(file->topic), (int32_t)file->queue_id);
    struct slice key = slice_of(&queue, sizeof queue);
    struct found_queue *found = table_get(listing->found, key);
    if (found == NULL) {
        found = mem_alloc(sizeof *found);
        found->queue = queue;
        found->first = file->base / QUEUE_ENTRY_SIZE;
        table_put(listing->found, key, found);
    }
    /* Most of a quiet queue's file is a hole, which need not be read. */
    struct file opened;
    int64_t used = 0, begin, end;
    int status = file_open(&opened, file->path, FILE_READ, err);
    while (status == CRK_OK && used < file->size && file_next_data(&opened, used, &begin, &end))
        used = MIN(end, file->size);
    file_close(&opened);
    found->end = (file->base + used + QUEUE_ENTRY_SIZE - 1) / QUEUE_ENTRY_SIZE;
    return status;
}

int survey_list_queues(struct store *store, struct table *found, crk_error *err) {
    return queue_tree_walk(store->queue_files.directory, add_file, &(struct listing){store, found},
                           err);
}

/* The queue offset that the entry's record states, or -1 if this queue has no record there. The
 * checksum is left to readers: a damaged message still has its offset. */
static int stated_offset(struct store *store, const struct queue *queue,
                         const struct queue_entry *entry, int64_t *offset, crk_error *err) {
    struct segment *segment;
    *offset = -1;
    int status = segments_pin(&store->segments, entry->log_offset, true, &segment, err);
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    struct slice rest = slice_skip(slice_of(segment->map, (size_t)store->segments.size),
                                   (size_t)(entry->log_offset - segment->base));
    struct record r;
    if (record_decode(rest, &r, err) == CRK_OK && r.log_offset == entry->log_offset &&
        r.bytes.size == (size_t)entry->size) {
        if (slice_is(queue->topic->name, META_TOPIC_NAME))
            *offset = 0; /* A hand-over's entry, which names the last record of any topic. */
        else if (r.queue_id == queue->id && slice_equal(r.topic, queue->topic->name))
            *offset = r.queue_offset;
    }
    segments_unpin(&store->segments, segment);
    return CRK_OK;
}

int survey_queue_end(struct store *store, struct found_queue *found, int64_t log_end,
                     crk_error *err) {
    struct entry_window window = {.store = store, .queue = found->queue};
    struct queue_entry entry;
    int64_t offset = found->end, fillers_end = 0;
    found->covered_to = 0;
    found->misplaced = INT64_MAX;
    while (found->covered_to == 0 && --offset >= found->first) {
        int status = entry_window_get(&window, offset, &entry, err);
        if (status != CRK_OK) return status;
        if (queue_entry_is_filler(&entry)) {
            fillers_end = MAX(fillers_end, offset + 1);
            continue;
        }
        if (!queue_entry_names_record(&entry) || entry.log_offset > log_end - entry.size) continue;
        int64_t stated = offset; /* An expired entry is all that is left of its offset. */
        if (entry.log_offset >= store->min)
            status = stated_offset(store, found->queue, &entry, &stated, err);
        if (status != CRK_OK) return status;
        if (stated == offset) found->covered_to = entry.log_offset + entry.size;
        /* After a hole, Apache 4.9 goes on in the first free slot. */
        if (stated > offset) found->misplaced = entry.log_offset;
    }
    queue_restore(found->queue, found->first, MAX(offset + 1, fillers_end));
    return CRK_OK;
}

/* Passes over the fill before a queue's first entry, and over entries that have expired. */
static int find_min(struct entry_window *window, struct queue *queue, crk_error *err) {
    struct store *store = window->store;
    const int64_t per_file = store->queue_files.entries_per_file;
    struct queue_entry entry;
    int64_t min = queue->min;
    for (; min + per_file <= queue->max; min += per_file) {
        int status = entry_window_get(window, min + per_file - 1, &entry, err);
        if (status != CRK_OK) return status;
        if (!queue_entry_names_record(&entry) || entry.log_offset >= store->min) break;
    }
    for (int64_t offset = min; offset < queue->max; offset++) {
        int status = entry_window_get(window, offset, &entry, err);
        if (status != CRK_OK) return status;
        bool names_record = queue_entry_names_record(&entry);
        if (names_record && entry.log_offset >= store->min) {
            if (offset == min) queue->since = entry.log_offset;
            break;
        }
        if (names_record || (offset == min && queue_entry_is_filler(&entry))) min = offset + 1;
    }
    queue_restore(queue, min, queue->max);
    return CRK_OK;
}

int survey_queue_rest(struct store *store, const struct found_queue *found, int64_t from,
                      crk_error *err) {
    struct queue *queue = found->queue;
    struct entry_window window = {.store = store, .queue = queue};
    int status = find_min(&window, queue, err);
    for (int64_t offset = queue->max - 1; status == CRK_OK && offset >= queue->min; offset--) {
        struct queue_entry entry;
        status = entry_window_get(&window, offset, &entry, err);
        if (queue_entry_is_filler(&entry)) continue;
        if (!queue_entry_names_record(&entry))
            queue_mark_damaged(queue, offset, offset + 1);
        else if (entry.log_offset < from)
            break;
    }
    return status;
}
