/* Whose store is it, and how was it set up? */
#include <stdlib.h>

#include "store/apache/apache.h"
#include "store/apache/files.h"
#include "store/recovery/snapshot.h"

enum { DEFAULT_SEGMENT_SIZE = GIB, DEFAULT_QUEUE_FILE_SIZE = 300000 * QUEUE_ENTRY_SIZE };

static bool is_new(struct store *store) {
    return segments_end(&store->segments) == 0 && !store_has_file(store, "consumequeue") &&
           !store_has_file(store, "config/topics.json");
}

/* Records of ours follow the snapshot too, if it is the older one. */
static int check_log_after(struct store *store, int64_t offset, bool *foreign, crk_error *err) {
    struct segments *segments = &store->segments;
    for (size_t i = 0; i < segments->count; i++) {
        int64_t size = 0;
        if (segments->items[i]->base + segments->size <= offset) continue;
        int status = file_size_at(segments->items[i]->path, &size, err);
        if (status != CRK_OK) return status;
        if (size == segments->size) continue;
        /* Reading past the end of a short file is fatal. */
        if (segments->items[i]->base <= offset) return CRK_OK;
        break;
    }
    struct log_scan scan = {segments, offset, offset + 1, INT64_MAX, NULL};
    struct record record;
    int status = log_scan_next(&scan, &record, err);
    *foreign = status == CRK_OK && !record_is_sealed(&record);
    log_scan_end(&scan);
    return status == CRK_ECORRUPT || status == CRK_ENOTFOUND ? CRK_OK : status;
}

/* Apache can delete a topic without writing to the log or to its checkpoint, but every start of its
 * puts a word in the lock file, which we leave empty. */
static int check_traces(struct store *store, bool *foreign, crk_error *err) {
    struct apache_checkpoint checkpoint;
    int64_t lock_size = 0;
    int status = apache_checkpoint_read(store, &checkpoint, err);
    if (status == CRK_OK) status = file_size(&store->lock_file, &lock_size, err);
    *foreign = checkpoint.changed || lock_size > 0 || store_has_file(store, APACHE_ABORT_NAME);
    return status;
}

int apache_detect(struct store *store, enum last_stop stop, bool *foreign, crk_error *err) {
    *foreign = store_has_file(store, ADOPTING_NAME);
    if (stop != STOP_CLEAN) return CRK_OK;
    struct snapshot_head head;
    int status = snapshot_peek(store->options.root, &head, err);
    if (status != CRK_OK || *foreign) return status;
    status = check_traces(store, foreign, err);
    if (status != CRK_OK || *foreign) return status;
    if (!head.found) *foreign = !is_new(store);
    if (!head.found || head.segment_size != store->segments.size) return CRK_OK;
    return check_log_after(store, head.offset, foreign, err);
}

struct size_probe {
    const char *directory;
    int64_t size;
};

static int note_segment(void *context, const char *name, crk_error *err) {
    struct size_probe *probe = context;
    int64_t base, size = 0;
    if (!segment_name_parse(name, &base)) return CRK_OK;
    char *path = mem_printf("%s/%s", probe->directory, name);
    int status = file_size_at(path, &size, err);
    probe->size = MAX(probe->size, size);
    free(path);
    return status;
}

static int probe_segments(const char *root, struct store_options *options, crk_error *err) {
    bool has_log_paths = options->log_paths != NULL && options->log_paths[0] != '\0';
    char *text = has_log_paths ? mem_strdup(options->log_paths) : mem_printf("%s/commitlog", root);
    struct log_paths paths = {0};
    struct size_probe probe = {0};
    int status = log_paths_add(&paths, text, err);
    for (size_t i = 0; i < paths.count && status == CRK_OK; i++) {
        probe.directory = paths.items[i];
        status = file_list(probe.directory, note_segment, &probe, err);
    }
    log_paths_free(&paths);
    free(text);
    options->segment_size = probe.size > 0 ? probe.size : DEFAULT_SEGMENT_SIZE;
    return status;
}

static int note_queue_file(void *context, const struct queue_file *file, crk_error *err) {
    (void)err;
    int64_t *size = context;
    *size = MAX(*size, file->size);
    return CRK_OK;
}

int store_probe_options(const char *root, struct store_options *options, crk_error *err) {
    struct snapshot_head head;
    options->root = root;
    int status = snapshot_peek(root, &head, err);
    if (status != CRK_OK) return status;
    if (head.found) {
        options->segment_size = head.segment_size;
        options->queue_file_size = head.queue_file_size;
        return CRK_OK;
    }
    char *queues = mem_printf("%s/consumequeue", root);
    int64_t size = 0;
    status = queue_tree_walk(queues, note_queue_file, &size, err);
    free(queues);
    options->queue_file_size = size > 0 ? size : DEFAULT_QUEUE_FILE_SIZE;
    return status != CRK_OK ? status : probe_segments(root, options, err);
}
