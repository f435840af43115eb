/* The thread that follows the queues of registered filters, and keeps their bits within bounds. */
#include "broker/bitmaps/internal.h"
#include "broker/config.h"
#include "broker/filter/filter.h"
#include "broker/topics/topics.h"
#include "common/base/checksum.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/worker.h"

enum {
    /* A crash costs only the work of evaluating this long's messages again. */
    SAVE_INTERVAL_MS = 5 * 60 * 1000,
    TURN_NS = 20 * 1000 * 1000,  /* For one filter, so that its backlog holds up no other. */
    PASS_NS = 200 * 1000 * 1000, /* For all, so that they hold up no stop. */
};

struct anchor anchor_of(const struct record *record) {
    return (struct anchor){record->queue_offset, record->log_offset, checksum_crc32(record->bytes)};
}

struct step {
    struct read_filter filter;
    struct window window;
    int64_t last; /* The offset of the last message evaluated, or negative. */
};

/* Only on intact records: a damaged one may yet be restored, and then match. */
static enum read_verdict note_verdict(void *context, const struct record *record) {
    struct step *step = context;
    if (!step->filter.glance(step->filter.glance_context, record))
        window_set(&step->window, record->queue_offset);
    step->last = record->queue_offset;
    return READ_SKIP;
}

/* Evaluates up to a window of messages. Whatever it cannot read stays unmarked. */
static int extend(struct bitmaps *b, struct sieve *sieve, struct track *track, uint64_t until_ns,
                  crk_error *err) {
    struct step step = {.filter = filter_for_read(sieve->filter), .last = -1};
    window_clear(&step.window, track->end);
    struct read_query query = {.queue = track->queue,
                               .offset = track->end,
                               .scan_max = WINDOW_ENTRIES - CHAR_BIT,
                               .deadline_ns = until_ns,
                               .filter = {.record = note_verdict, .record_context = &step}};
    struct read_result result;
    struct record last;
    int status = store_read(b->reader, &query, &result, err);
    if (status == CRK_OK && step.last >= 0)
        status = store_read_one(b->reader, track->queue, step.last, &last, err);
    if (status != CRK_OK) return status;
    if (result.outcome != READ_NO_MATCH || queue_generation(track->queue) != track->generation)
        return crk_fail(err, CRK_ENOTFOUND, "the messages have gone");
    if (step.last >= 0) track->anchor = anchor_of(&last);
    uv_rwlock_wrlock(&b->lock);
    track_extend(track, &step.window, result.next_offset);
    uv_rwlock_wrunlock(&b->lock);
    sieve->unsaved = true;
    return CRK_OK;
}

/* Messages from before the registration are left alone: nobody may ever ask for them. */
static int begin(struct bitmaps *b, const struct sieve *sieve, struct track *track,
                 struct queue *queue, crk_error *err) {
    uint64_t generation = queue_generation(queue);
    int64_t offset;
    int status = store_offset_at_time(b->reader, queue, sieve->registered_ms, &offset, err);
    if (status != CRK_OK) return status;
    uv_rwlock_wrlock(&b->lock);
    track->queue = queue;
    track->generation = generation;
    track_restart(track, offset);
    uv_rwlock_wrunlock(&b->lock);
    return CRK_OK;
}

static void drop_before(struct bitmaps *b, struct track *track, int64_t offset) {
    if (offset - track->first < CHAR_BIT) return;
    struct track old = *track, rest = track_from(track, offset);
    uv_rwlock_wrlock(&b->lock);
    *track = rest;
    uv_rwlock_wrunlock(&b->lock);
    buf_free(&old.bits);
}

static bool is_current(const struct track *track) {
    return track->queue != NULL && track->generation == queue_generation(track->queue) &&
           track->end >= queue_min_offset(track->queue) &&
           track->end <= queue_max_offset(track->queue);
}

/* Returns whether the time ran out. After a failure, the next message brings another try. */
static bool follow_queue(struct bitmaps *b, struct sieve *sieve, int32_t id, uint64_t until_ns) {
    struct track *track = &sieve->tracks[id];
    struct queue *queue = track->queue;
    if (queue == NULL) queue = store_find_queue(b->store, slice_text(sieve->topic), id);
    if (queue == NULL) return false;
    crk_error err;
    int status = is_current(track) ? CRK_OK : begin(b, sieve, track, queue, &err);
    if (status == CRK_OK) drop_before(b, track, queue_min_offset(queue));
    bool late = false;
    for (int64_t end = queue_max_offset(queue); status == CRK_OK && track->end < end && !late;) {
        status = extend(b, sieve, track, until_ns, &err);
        late = uv_hrtime() >= until_ns;
    }
    store_reader_release(b->reader);
    if (status != CRK_OK && status != CRK_ENOTFOUND)
        log_limited(LOG_LEVEL_WARN, "cannot extend a filter's bitmap for queue %d of %s: %s", id,
                    sieve->topic, err.message);
    return late;
}

static void add_tracks(struct bitmaps *b, struct sieve *sieve) {
    struct topic_config topic;
    if (!topics_find(b->topics, slice_text(sieve->topic), &topic)) return;
    size_t count = (size_t)MIN(MAX(topic.read_queues, topic.write_queues), BITMAP_QUEUES_MAX);
    if (count <= sieve->track_count) return;
    uv_rwlock_wrlock(&b->lock);
    sieve->tracks = mem_resize(sieve->tracks, count, sizeof *sieve->tracks);
    while (sieve->track_count < count) sieve->tracks[sieve->track_count++] = (struct track){0};
    uv_rwlock_wrunlock(&b->lock);
}

/* Returns whether there may be more to do. */
static bool follow_topic(struct bitmaps *b, struct sieve *sieve) {
    add_tracks(b, sieve);
    uint64_t until_ns = uv_hrtime() + TURN_NS;
    for (size_t i = 0; i < sieve->track_count; i++) {
        sieve->turn = (sieve->turn + 1) % sieve->track_count;
        if (follow_queue(b, sieve, (int32_t)sieve->turn, until_ns)) return true;
    }
    return false;
}

static bool follow_all(struct bitmaps *b, struct sieve **all, size_t count) {
    uint64_t until_ns = uv_hrtime() + PASS_NS;
    bool more = false;
    for (size_t i = 0; i < count; i++) {
        if (uv_hrtime() >= until_ns) return true;
        if (follow_topic(b, all[b->turn++ % count])) more = true;
    }
    return more;
}

/* Every track gives up its oldest quarter, which consumers are least likely to need again. */
static void keep_within_limit(struct bitmaps *b, struct sieve **all, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t id = 0; id < all[i]->track_count; id++) bytes += all[i]->tracks[id].bits.size;
    if (bytes <= BITMAP_BYTES_MAX) return;
    for (size_t i = 0; i < count; i++)
        for (size_t id = 0; id < all[i]->track_count; id++) {
            struct track *t = &all[i]->tracks[id];
            drop_before(b, t, t->first + (t->end - t->first) / 4);
        }
}

/* Saves or forgets the sieve if that is due. Returns the milliseconds until it may next be. */
static uint64_t tend(struct bitmaps *b, struct sieve *sieve) {
    int64_t left_ms = b->config->filter_unused_ms - MAX(clock_wall_ms() - sieve->used_ms, 0);
    if (left_ms <= 0) {
        sieve_file_remove(b, sieve);
        sieve_remove(b, sieve);
        return CHORE_IDLE;
    }
    bool changed = sieve->unsaved || sieve->used_ms != sieve->saved_used_ms;
    if (sieve->saved_used_ms == 0 ||
        (changed && clock_monotonic_ms() - sieve->saved_at_ms >= SAVE_INTERVAL_MS))
        sieve_file_save(b, sieve);
    return (uint64_t)MIN(left_ms, SAVE_INTERVAL_MS);
}

uint64_t builder_run(void *bitmaps) {
    struct bitmaps *b = bitmaps;
    if (!b->loaded) sieve_files_load(b);
    b->loaded = true;
    struct sieve *all[BITMAP_FILTERS_MAX];
    size_t count = sieves_list(b, all);
    b->awaits_news = count > 0; /* Before looking, so that no message falls between. */
    uint64_t delay_ms = follow_all(b, all, count) ? 0 : CHORE_IDLE;
    keep_within_limit(b, all, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t due_ms = tend(b, all[i]);
        delay_ms = MIN(delay_ms, due_ms);
    }
    return delay_ms;
}
