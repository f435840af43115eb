#include "store/store.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/apache/apache.h"
#include "store/apache/files.h"
#include "store/check/damage.h"
#include "store/confirm/internal.h"
#include "store/copy/internal.h"
#include "store/index/index.h"
#include "store/internal.h"
#include "store/recovery/recovery.h"
#include "store/retention/reserve.h"

char *store_path(const struct store *store, const char *name) {
    return mem_printf("%s/%s", store->options.root, name);
}

/* A synced file is lost all the same if the name of a directory above it is. An earlier start may
 * have made any of those and died, as far up as we are allowed to make them. */
int store_make_durable_directory(const char *path, crk_error *err) {
    int status = file_make_directories(path, err);
    char *copy = mem_strdup(path), *above = copy;
    while (status == CRK_OK && strcmp(above, "/") != 0 && strcmp(above, ".") != 0) {
        above = dirname(above);
        if (access(above, R_OK | W_OK) != 0) break;
        status = file_sync_directory(above, err);
    }
    free(copy);
    return status;
}

int store_make_directories(const struct store *store, crk_error *err) {
    char *own = store_path(store, "crocket");
    int status = store_make_durable_directory(own, err);
    free(own);
    for (size_t i = 0; i < store->segments.paths.count && status == CRK_OK; i++)
        status = store_make_durable_directory(store->segments.paths.items[i], err);
    return status;
}

int store_sync_own_directory(const struct store *store, crk_error *err) {
    char *path = store_path(store, "crocket");
    int status = file_sync_directory(path, err);
    free(path);
    return status;
}

static int take_lock(struct store *store, crk_error *err) {
    const char *root = store->options.root;
    char *path = store_path(store, "lock");
    int status = file_make_directories(root, err);
    if (status == CRK_OK) status = file_open(&store->lock_file, path, FILE_CREATE, err);
    free(path);
    if (status == CRK_OK) status = file_lock(&store->lock_file, err);
    return status == CRK_EBUSY
               ? crk_fail(err, CRK_EBUSY, "another broker is using the store %s", root)
               : status;
}

static struct store *store_new(const struct store_options *options) {
    struct store *store = mem_alloc(sizeof *store);
    *store = (struct store){
        .options = *options,
        .unsynced_max = pressure_unsynced_max(),
        .copying = options->copying || options->confirming,
        .last_record = -1,
        .seed_offset = SEED_NONE,
        .append_lock = PTHREAD_MUTEX_INITIALIZER,
        .derive_lock = PTHREAD_MUTEX_INITIALIZER,
        .sync_lock = PTHREAD_MUTEX_INITIALIZER,
        .checkpoint_lock = PTHREAD_MUTEX_INITIALIZER,
        .rebuild_lock = PTHREAD_MUTEX_INITIALIZER,
        .obstacle_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    CRK_ASSERT(uv_cond_init(&store->progressed) == 0);
    if (!store->copying) office_begin(store);
    bool has_log_paths = options->log_paths != NULL && options->log_paths[0] != '\0';
    store->options.read_only_log_paths = NULL; /* Only `segments` keeps them. */
    store->options.root = mem_strdup(options->root);
    store->options.log_paths =
        has_log_paths ? mem_strdup(options->log_paths) : store_path(store, "commitlog");
    queue_table_init(&store->queues);
    queue_files_init(&store->queue_files, options->root, options->queue_file_size);
    store->index = index_create(store);
    store->flusher = chore_start("store-flush", flush_run, store);
    store->preparer = chore_start("store-segment", append_prepare_next_segment, store);
    store->checkpointer = chore_start("store-checkpt", checkpoint_run, store);
    store->rebuilder = chore_start("store-rebuild", rebuild_run, store);
    return store;
}

/* They call on each other, so all stop before any is freed. */
static void for_each_chore(struct store *store, void (*action)(struct chore *chore)) {
    struct chore *chores[] = {store->rebuilder, store->checkpointer, store->preparer,
                              store->flusher};
    for (size_t i = 0; i < ARRAY_SIZE(chores); i++) action(chores[i]);
}

void store_free(struct store *store) {
    for_each_chore(store, chore_stop);
    index_free(store->index);
    for_each_chore(store, chore_free);
    meta_clear(store);
    queue_files_free(&store->queue_files);
    queue_table_free(&store->queues);
    segments_free(&store->segments);
    file_close(&store->marker);
    file_close(&store->lock_file);
    uv_cond_destroy(&store->progressed);
    free((char *)store->options.log_paths);
    free((char *)store->options.root);
    free(store);
}

int store_load(const struct store_options *options, struct store **store, crk_error *err) {
    struct store *loaded = *store = store_new(options);
    struct segments *segments = &loaded->segments;
    bool has_lock = store_has_file(loaded, "lock");
    int status = segments_init(segments, loaded->options.log_paths, options->segment_size, err);
    if (status == CRK_OK)
        status = log_paths_add_read_only(&segments->paths, options->read_only_log_paths, err);
    if (status == CRK_OK && has_lock) status = take_lock(loaded, err);
    if (status == CRK_OK) status = segments_load(segments, err);
    if (status == CRK_OK && segments->count == 0)
        return crk_fail(err, CRK_ENOTFOUND,
                        "%s has no log: give the broker's storePathRootDir, and its config file if "
                        "that sets storePathCommitLog",
                        options->root);
    return status != CRK_OK || has_lock ? status : take_lock(loaded, err);
}

int store_lock(const struct store_options *options, struct store **store, crk_error *err) {
    struct store *locked = *store = store_new(options);
    struct segments *segments = &locked->segments;
    int status = segments_init(segments, locked->options.log_paths, options->segment_size, err);
    if (status == CRK_OK)
        status = log_paths_add_read_only(&segments->paths, options->read_only_log_paths, err);
    return status != CRK_OK ? status : take_lock(locked, err);
}

/* Sets `again` if it failed for want of space and has made some. */
static int try_open(const struct store_options *options, struct store **store, bool *again,
                    crk_error *err) {
    struct store *opened;
    int status = store_lock(options, &opened, err);
    if (status == CRK_OK) status = wipe_resume(opened, err);
    if (status == CRK_OK) status = segments_load(&opened->segments, err);
    if (status == CRK_OK) status = recovery_run(opened, err);
    *again = status == CRK_ENOSPC && reserve_release(opened, true);
    if (status != CRK_OK) {
        store_free(opened);
        return status;
    }
    /* On a full disk the store still opens, to be read. */
    if (append_ready_segment(opened, err) != CRK_OK) chore_request(opened->preparer, 0);
    index_start(opened->index);
    checkpoint_schedule(opened);
    *store = opened;
    return CRK_OK;
}

int store_open(const struct store_options *options, struct store **store, crk_error *err) {
    int status = CRK_OK;
    for (bool again = true; again;) status = try_open(options, store, &again, err);
    return status;
}

static int complete_index(struct store *store, crk_error *err) {
    int status = index_complete(store->index, err);
    while (status == CRK_ENOSPC && reserve_release(store, false))
        status = index_complete(store->index, err);
    return status;
}

/* Apache would serve an unconfirmed tail, so the marker stays with one. */
static int mark_stop(struct store *store, crk_error *err) {
    int status = cut_remove_blank_segments(store, err);
    if (status != CRK_OK) return status;
    if (store->keep_marker || store->readable < store->appended) {
        if (!store->options.confirming) return CRK_OK;
        status = flush_note_progress(store, err);
        return status != CRK_OK ? status : marker_park(&store->marker, err);
    }
    status = hand_over(store, err);
    if (status != CRK_OK) return status;
    return marker_remove(log_paths_marker_directory(&store->segments.paths), &store->marker, err);
}

int store_close(struct store *store, crk_error *err) {
    store->closing = true;
    for_each_chore(store, chore_stop);
    int status = store_flush(store, err);
    if (status == CRK_OK && store->soiled_until > store->appended)
        status = append_ready_segment(store, err);
    /* Without a complete index the marker stays, but the checkpoint is still worth having. */
    crk_error index_err;
    bool indexed = status != CRK_OK || complete_index(store, &index_err) == CRK_OK;
    if (status == CRK_OK) status = checkpoint_take(store, err);
    if (status == CRK_OK && !indexed) status = (*err = index_err).code;
    if (status == CRK_OK) status = mark_stop(store, err);
    if (status == CRK_OK) damage_warn(store);
    store_free(store);
    return status;
}

void store_keep_marker(struct store *store) {
    store->keep_marker = true;
}

bool store_release_reserve(struct store *store) {
    return reserve_release(store, false);
}

void store_observe(struct store *store, const struct store_observer *observer) {
    pthread_mutex_lock(&store->derive_lock);
    store->observer = observer != NULL ? *observer : (struct store_observer){0};
    pthread_mutex_unlock(&store->derive_lock);
}

void store_observe_appends(struct store *store, store_append_listener *listener, void *context) {
    pthread_mutex_lock(&store->append_lock);
    store->append_listener = listener;
    store->append_context = context;
    pthread_mutex_unlock(&store->append_lock);
}

bool store_may_have_lost_tail(struct store *store) {
    return store->may_have_lost_tail;
}

int64_t store_min_offset(struct store *store) {
    return store->min;
}

int64_t store_appended_offset(struct store *store) {
    return store->appended;
}

int64_t store_readable_offset(struct store *store) {
    return store->readable;
}

struct queue *store_queue(struct store *store, struct slice topic, int32_t id) {
    return queue_table_get(&store->queues, topic, id);
}

struct queue *store_find_queue(struct store *store, struct slice topic, int32_t id) {
    return queue_table_find(&store->queues, topic, id);
}
