/* After a clean stop Apache trusts the queues: it takes each one's next offset from its files, and
 * makes entries only for records after the last that any of them names. */
#include <stdlib.h>

#include "common/base/clock.h"
#include "store/apache/apache.h"
#include "store/apache/files.h"
#include "store/apache/survey.h"
#include "store/retention/reserve.h"

static int write_entry(struct store *store, struct queue *queue, int64_t offset,
                       const struct queue_entry *entry, crk_error *err) {
    uint8_t bytes[QUEUE_ENTRY_SIZE];
    queue_entry_encode(bytes, entry);
    return queue_files_write(&store->queue_files, queue, queue->generation, offset,
                             slice_of(bytes, sizeof bytes), err);
}

/* Apache takes a last filler for a record that ends at 2 GiB, and ignores all before that. So the
 * last message is repeated in its place, or else an entry that has expired is made up. */
static int replace_last_filler(struct entry_window *window, struct queue *queue,
                               struct queue_entry *last, crk_error *err) {
    struct store *store = window->store;
    int status = CRK_OK;
    for (int64_t offset = queue->max - 2;
         status == CRK_OK && offset >= queue->min && !queue_entry_names_record(last); offset--)
        status = entry_window_get(window, offset, last, err);
    if (status != CRK_OK) return status;
    if (!queue_entry_names_record(last) && store->min == 0) {
        /* Every message is lost and none can pass for expired: Apache has to begin it again. */
        char *directory = queue_files_directory(&store->queue_files, queue);
        status = file_remove_tree(directory, err);
        free(directory);
        return status;
    }
    if (!queue_entry_names_record(last)) *last = (struct queue_entry){.size = RECORD_SIZE_MIN};
    last->tags_code = QUEUE_TAGS_STAND_IN;
    return write_entry(store, queue, queue->max - 1, last, err);
}

/* Raises `covered_to` to the end of the queue's last record. */
static int finish_queue(struct store *store, struct queue *queue, int64_t *covered_to,
                        crk_error *err) {
    if (queue->max == 0) return CRK_OK;
    struct entry_window window = {.store = store, .queue = queue};
    struct queue_entry last;
    int status = entry_window_get(&window, queue->max - 1, &last, err);
    if (status == CRK_OK && !queue_entry_names_record(&last))
        status = replace_last_filler(&window, queue, &last, err);
    if (status == CRK_OK && queue_entry_names_record(&last) &&
        last.log_offset <= store->readable - last.size)
        *covered_to = MAX(*covered_to, last.log_offset + last.size);
    return status;
}

/* CRK_ENOTFOUND if the log has no last record. */
static int describe_last_record(struct store *store, struct queue_entry *entry, int64_t *time_ms,
                                crk_error *err) {
    if (store->last_record < store->min) return CRK_ENOTFOUND;
    struct log_scan scan = {&store->segments, store->last_record, store->readable, INT64_MAX, NULL};
    struct record record;
    int status = log_scan_next(&scan, &record, err);
    if (status == CRK_OK) {
        *entry = (struct queue_entry){record.log_offset, (int32_t)record.bytes.size, 0};
        *time_ms = record.store_ms;
    }
    log_scan_end(&scan);
    return status == CRK_ECORRUPT ? CRK_ENOTFOUND : status;
}

/* Messages after the last that a queue names are those of deleted topics, and Apache would bring
 * them back. An entry for the log's last record, under a name that no client can use, stops it. */
static int fence_deleted_messages(struct store *store, int64_t covered_to, crk_error *err) {
    struct log_scan scan = {&store->segments, MAX(covered_to, store->min), store->readable,
                            store->sealed_from, NULL};
    struct record record;
    int status;
    do status = log_scan_next_good(&scan, &record, err);
    while (status == CRK_OK && !derive_has_queue(&record));
    log_scan_end(&scan);

    struct queue_entry entry;
    if (status == CRK_OK) status = describe_last_record(store, &entry, &(int64_t){0}, err);
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    return write_entry(store, store_queue(store, SLICE(META_TOPIC_NAME), 0), 0, &entry, err);
}

static int finish_queues(struct store *store, crk_error *err) {
    /* The flag has called off any rebuild in the background, which is now finished here. */
    store->closing = false;
    int status = rebuild_queues(store, err);
    store->closing = true;
    int64_t covered_to = 0;
    struct queue *queue;
    for (size_t i = 0; status == CRK_OK && (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        status = finish_queue(store, queue, &covered_to, err);
    return status != CRK_OK ? status : fence_deleted_messages(store, covered_to, err);
}

static int write_files(struct store *store, crk_error *err) {
    struct queue_entry last = {0};
    int64_t last_ms = 0;
    int status = describe_last_record(store, &last, &last_ms, err);
    if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
    struct apache_checkpoint checkpoint = {
        .log_ms = last_ms,
        .queues_ms = last_ms,
        /* After a crash of its own, Apache deletes index files that end later than this. */
        .index_ms = MAX(last_ms, clock_wall_ms()),
        .log_end = store->readable,
        .last_record = last.log_offset,
    };
    status = store_remove_file(store, APACHE_ABORT_NAME, err);
    if (status == CRK_OK) status = file_resize(&store->lock_file, 0, err);
    if (status == CRK_OK) status = file_sync(&store->lock_file, err);
    return status != CRK_OK ? status : apache_checkpoint_write(store, &checkpoint, err);
}

int hand_over(struct store *store, crk_error *err) {
    int status;
    do {
        status = finish_queues(store, err);
        if (status == CRK_OK && file_sync_all(&store->lock_file, err) != CRK_OK)
            return store_fail(store, err);
        if (status == CRK_OK) status = write_files(store, err);
    } while (status == CRK_ENOSPC && reserve_release(store, false));
    return status;
}

int hand_over_undo(struct store *store, crk_error *err) {
    char *fence = mem_printf("%s/" META_TOPIC_NAME, store->queue_files.directory);
    int status = file_exists(fence) ? file_remove_tree(fence, err) : CRK_OK;
    free(fence);
    return status;
}
