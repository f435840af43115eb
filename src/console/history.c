#include "console/history.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/base/table.h"

/* Sample number n is at n % HISTORY_SAMPLES of each ring. */
struct cluster_point {
    int64_t time_ms, lag;
    double in_tps, out_tps;
};

/* Floats are exact enough for a chart, and halve the memory. */
struct group_point {
    float lag, tps;
};

struct group_ring {
    uint64_t first, end; /* The numbers of its samples. */
    struct group_point points[HISTORY_SAMPLES];
};

struct history {
    pthread_mutex_t lock;
    uint64_t count;
    struct cluster_point points[HISTORY_SAMPLES];
    struct table groups; /* Of group_ring, by name. */
    struct sample latest;
};

struct history *history_create(void) {
    struct history *history = mem_alloc(sizeof *history);
    pthread_mutex_init(&history->lock, NULL);
    return history;
}

static void sample_free(struct sample *sample) {
    for (size_t i = 0; i < sample->group_count; i++) free(sample->groups[i].name);
    free(sample->groups);
}

void history_free(struct history *history) {
    if (history == NULL) return;
    sample_free(&history->latest);
    table_free(&history->groups, free);
    pthread_mutex_destroy(&history->lock);
    free(history);
}

static void ring_add(struct group_ring *ring, struct group_point point) {
    ring->points[ring->end++ % HISTORY_SAMPLES] = point;
}

static void add_group(struct history *history, const struct group_sample *group) {
    struct group_ring *ring = table_get(&history->groups, slice_text(group->name));
    if (ring == NULL) {
        if (history->groups.count >= HISTORY_GROUPS_MAX) return;
        ring = mem_alloc(sizeof *ring);
        ring->first = ring->end = history->count;
        table_put(&history->groups, slice_text(group->name), ring);
    }
    ring_add(ring, (struct group_point){(float)group->lag, (float)group->tps});
}

/* An outage hides groups without deleting them, and that is when their past is wanted. */
static void settle_missing_groups(struct history *history, bool forget) {
    TABLE_FOR_EACH (entry, &history->groups) {
        struct group_ring *ring = entry->value;
        if (ring->end == history->count) continue;
        if (forget)
            free(table_remove(&history->groups, entry->key));
        else
            ring_add(ring, (struct group_point){-1, -1});
    }
}

void history_add(struct history *history, const struct sample *sample) {
    pthread_mutex_lock(&history->lock);
    for (size_t i = 0; i < sample->group_count; i++) add_group(history, &sample->groups[i]);
    history->points[history->count++ % HISTORY_SAMPLES] =
        (struct cluster_point){sample->time_ms, sample->lag, sample->in_tps, sample->out_tps};
    settle_missing_groups(history, sample->problem.code == CRK_OK && sample->brokers > 0);
    sample_free(&history->latest);
    history->latest = *sample;
    pthread_mutex_unlock(&history->lock);
}

static void add_known_int(struct json_writer *w, const char *key, int64_t value) {
    if (value >= 0) json_add_int(w, key, value);
}

static void add_known_real(struct json_writer *w, const char *key, double value) {
    if (value >= 0) json_add_real(w, key, value);
}

static void write_point(struct json_writer *w, const struct cluster_point *point) {
    json_begin_object(w, NULL);
    json_add_int(w, "time", point->time_ms);
    add_known_real(w, "inTps", point->in_tps);
    add_known_real(w, "outTps", point->out_tps);
    add_known_int(w, "lag", point->lag);
    json_end_object(w);
}

static uint64_t oldest_kept(const struct history *history) {
    return history->count - MIN(history->count, HISTORY_SAMPLES);
}

void history_write_cluster(struct history *history, struct json_writer *w) {
    pthread_mutex_lock(&history->lock);
    json_begin_array(w, "samples");
    for (uint64_t n = oldest_kept(history); n < history->count; n++)
        write_point(w, &history->points[n % HISTORY_SAMPLES]);
    json_end_array(w);
    pthread_mutex_unlock(&history->lock);
}

static void write_ring(const struct history *history, const struct group_ring *ring,
                       struct json_writer *w) {
    for (uint64_t n = MAX(ring->first, oldest_kept(history)); n < ring->end; n++) {
        struct group_point point = ring->points[n % HISTORY_SAMPLES];
        int64_t time_ms = history->points[n % HISTORY_SAMPLES].time_ms;
        write_point(w, &(struct cluster_point){time_ms, (int64_t)point.lag, -1, point.tps});
    }
}

void history_write_group(struct history *history, struct slice group, struct json_writer *w) {
    pthread_mutex_lock(&history->lock);
    const struct group_ring *ring = table_get(&history->groups, group);
    json_begin_array(w, "samples");
    if (ring != NULL) write_ring(history, ring, w);
    json_end_array(w);
    pthread_mutex_unlock(&history->lock);
}

static void write_group(struct json_writer *w, const struct group_sample *group) {
    json_begin_object(w, NULL);
    json_add_text(w, "group", group->name);
    add_known_int(w, "members", group->members);
    add_known_real(w, "consumeTps", group->tps);
    add_known_int(w, "lag", group->lag);
    json_end_object(w);
}

void history_write_latest(struct history *history, struct json_writer *w) {
    pthread_mutex_lock(&history->lock);
    const struct sample *latest = &history->latest;
    json_add_int(w, "time", latest->time_ms);
    add_known_int(w, "brokers", latest->brokers);
    json_begin_array(w, "groups");
    for (size_t i = 0; i < latest->group_count; i++) write_group(w, &latest->groups[i]);
    json_end_array(w);
    if (latest->problem.code != CRK_OK) json_add_text(w, "warning", latest->problem.message);
    pthread_mutex_unlock(&history->lock);
}
