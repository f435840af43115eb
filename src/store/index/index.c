/* The index's thread: follows the readable offset, and fills the gaps that lost files leave. */
#include <stdlib.h>
#include <time.h>

#include "common/base/log.h"
#include "store/index/internal.h"

enum {
    /* Few wake-ups, yet the records are still in the cache. A look-up does not wait this out. */
    FOLLOW_DELAY_MS = 20,
    START_DELAY_MS = 200,
    RETRY_MS = 500,
    NAME_ROOM = 1000, /* Names that are left free for files that are yet to be rebuilt. */
};

/* Apache names a file by the local time. */
static int64_t name_at(int64_t time_ms) {
    time_t seconds = time_ms / 1000;
    struct tm t;
    if (time_ms < 0 || localtime_r(&seconds, &t) == NULL || t.tm_year + 1900 > 9999) return 0;
    const int parts[] = {t.tm_mon + 1, t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec};
    int64_t name = t.tm_year + 1900;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) name = name * 100 + parts[i];
    return name * 1000 + time_ms % 1000;
}

/* Apache takes the order of the names for that of the log, whatever the clock has done. */
static int64_t choose_name(struct index *index) {
    int64_t name = name_at(index->batch.keys[0].store_ms), before = -1, after = INT64_MAX;
    uv_mutex_lock(&index->lock);
    for (size_t i = 0; i < index->file_count; i++) {
        const struct index_file *file = &index->files[i];
        if (file->range.from < index->batch.range.from)
            before = MAX(before, file->name);
        else
            after = MIN(after, file->name);
    }
    uv_mutex_unlock(&index->lock);
    if (after == INT64_MAX && index->gap_count > 0 && index->batch.range.from >= index->position)
        name = MAX(name, before) + NAME_ROOM;
    if (name >= after) name = before >= 0 ? before : after - NAME_ROOM;
    for (name = MAX(name, before + 1);; name++) {
        char *path = index_path(index, name);
        uv_mutex_lock(&index->lock);
        bool taken = list_find(index, name) != NULL;
        uv_mutex_unlock(&index->lock);
        taken = taken || file_exists(path);
        free(path);
        if (!taken) return name;
    }
}

static int write_batch(struct index *index, struct index_writer *w, crk_error *err) {
    if (!writer_has_file(w)) {
        if (index->batch.count == 0) return CRK_OK;
        int status = writer_create(index, w, choose_name(index), index->batch.range.from, err);
        if (status != CRK_OK) return status;
    }
    return writer_add(index, w, err);
}

static int finish_head(struct index *index, crk_error *err) {
    int status = writer_write_out(index, &index->head, err);
    if (status != CRK_OK) return status;
    uv_mutex_lock(&index->head_lock);
    uv_mutex_lock(&index->lock);
    index->head.state.open = false;
    list_put(index, &index->head.state);
    uv_mutex_unlock(&index->lock);
    writer_release(index, &index->head);
    uv_mutex_unlock(&index->head_lock);
    return CRK_OK;
}

static int follow(struct index *index, int64_t log_end, crk_error *err) {
    struct index_writer *w = &index->head;
    int status = batch_collect(index, w, (struct log_range){index->position, log_end}, err);
    if (status != CRK_OK) return status;
    uv_mutex_lock(&index->head_lock);
    status = write_batch(index, w, err);
    if (status == CRK_OK) {
        uv_mutex_lock(&index->lock);
        if (writer_has_file(w)) list_put(index, &w->state);
        index->position = index->batch.range.to;
        uv_mutex_unlock(&index->lock);
    }
    uv_mutex_unlock(&index->head_lock);
    return status == CRK_OK && index->batch.fills_file ? finish_head(index, err) : status;
}

static int mend(struct index *index, crk_error *err) {
    struct index_writer *w = &index->mender;
    struct log_range rest = index->gaps[0];
    if (writer_has_file(w)) rest.from = w->state.range.to;
    int status = batch_collect(index, w, rest, err);
    if (status == CRK_OK) status = write_batch(index, w, err);
    if (status != CRK_OK) return status;
    rest.from = index->batch.range.to;
    if (writer_has_file(w)) {
        if (rest.from < rest.to && !index->batch.fills_file) return CRK_OK;
        if (writer_write_out(index, w, err) != CRK_OK) return err->code;
        w->state.open = false;
    }
    uv_mutex_lock(&index->lock);
    if (writer_has_file(w)) list_put(index, &w->state);
    index->gaps[0] = rest;
    if (rest.from >= rest.to)
        memmove(index->gaps, index->gaps + 1, --index->gap_count * sizeof *index->gaps);
    uv_mutex_unlock(&index->lock);
    writer_release(index, w);
    return CRK_OK;
}

/* Drops one file that a look-up found damaged, if there is one. */
static bool drop_damaged(struct index *index) {
    struct index_file dropped = {0};
    uv_mutex_lock(&index->head_lock);
    uv_mutex_lock(&index->lock);
    for (size_t i = 0; i < index->file_count && !dropped.damaged; i++) {
        dropped = index->files[i];
        if (dropped.damaged) list_drop(index, &index->files[i]);
    }
    uv_mutex_unlock(&index->lock);
    if (dropped.damaged && dropped.open) writer_release(index, &index->head);
    uv_mutex_unlock(&index->head_lock);
    if (!dropped.damaged) return false;
    char *path = index_path(index, dropped.name);
    crk_error err;
    if (file_remove(path, &err) != CRK_OK) log_warn("%s", err.message);
    free(path);
    return true;
}

static bool has_work(const struct index *index, int64_t log_end) {
    return index->position < log_end || index->gap_count > 0;
}

/* One batch at the head and one in a gap, so that neither holds up the other. */
static int step(struct index *index, int64_t log_end, crk_error *err) {
    int status = index->loaded ? CRK_OK : index_load(index, err);
    if (status != CRK_OK) return status;
    while (drop_damaged(index)) continue;
    if (index->position < log_end) status = follow(index, log_end, err);
    if (status == CRK_OK && index->gap_count > 0) status = mend(index, err);
    return status;
}

static void announce(struct index *index, const crk_error *outcome) {
    bool was_paused = index->pause.code != CRK_OK, paused = outcome->code != CRK_OK;
    if (paused && !was_paused) log_error("the key index is paused: %s", outcome->message);
    if (was_paused && !paused) log_info("the key index is catching up");
    uv_mutex_lock(&index->lock);
    index->pause = *outcome;
    uv_cond_broadcast(&index->progressed);
    uv_mutex_unlock(&index->lock);
}

static uint64_t run(void *context) {
    struct index *index = context;
    index->scheduled = false;
    int64_t log_end = index->store->readable;
    crk_error outcome;
    do {
        outcome.code = step(index, log_end, &outcome);
        announce(index, &outcome);
    } while (outcome.code == CRK_OK && index->position < log_end && !index->store->closing);
    if (outcome.code == CRK_OK) return has_work(index, log_end) ? 0 : CHORE_IDLE;
    index->scheduled = true; /* New records are no reason to try sooner. */
    return RETRY_MS;
}

struct index *index_create(struct store *store) {
    const struct store_options *options = &store->options;
    struct index *index = mem_alloc(sizeof *index);
    index->store = store;
    index->directory = store_path(store, "index");
    index->shape =
        (struct index_shape){(uint32_t)options->index_slots, (uint32_t)options->index_entries};
    index->enabled = !options->index_off && options->index_slots > 0 && options->index_entries > 1;
    index->scheduled = true; /* Recovery moves the readable offset too. */
    CRK_ASSERT(uv_mutex_init(&index->lock) == 0 && uv_mutex_init(&index->head_lock) == 0 &&
               uv_cond_init(&index->progressed) == 0);
    return index;
}

void index_start(struct index *index) {
    struct store *store = index->store;
    uv_mutex_lock(&index->lock);
    if (index->listed_under < store->sealed_from) { /* Apache has had the files since. */
        index->listed = false;
        list_cut(index, 0);
    }
    index->listed_under = store->sealed_from;
    list_cut(index, store->readable);
    uv_mutex_unlock(&index->lock);
    if (!index->enabled) return;
    index->chore = chore_start("store-index", run, index);
    if (store->readable > 0)
        chore_request(index->chore, START_DELAY_MS);
    else
        index->scheduled = false;
}

void index_schedule(struct index *index) {
    if (index->scheduled) return;
    index->scheduled = true;
    chore_request(index->chore, FOLLOW_DELAY_MS);
}

int index_complete(struct index *index, crk_error *err) {
    if (!index->enabled) return CRK_OK;
    chore_stop(index->chore);
    int64_t log_end = index->store->readable;
    int status;
    do status = step(index, log_end, err);
    while (status == CRK_OK && has_work(index, log_end));
    if (status == CRK_OK && writer_has_file(&index->head))
        status = writer_write_out(index, &index->head, err);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "cannot complete the key index");
}

void index_free(struct index *index) {
    chore_free(index->chore);
    writer_release(index, &index->head);
    writer_release(index, &index->mender);
    buf_free(&index->batch.entries);
    free(index->batch.keys);
    free(index->files);
    free(index->gaps);
    free(index->directory);
    uv_cond_destroy(&index->progressed);
    uv_mutex_destroy(&index->head_lock);
    uv_mutex_destroy(&index->lock);
    free(index);
}
