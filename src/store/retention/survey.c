#include "store/retention/survey.h"

#include <stdlib.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/log.h"

static struct retention_disk measure_disk(const char *path) {
    struct retention_disk disk = {.path = path};
    crk_error err;
    if (file_disk_space(path, &disk.space, &err) != CRK_OK)
        log_limited(LOG_LEVEL_WARN, "%s", err.message);
    return disk;
}

static bool is_better(const struct retention_rules *rules, const struct disk_space *a,
                      const struct disk_space *b) {
    int64_t excess_a = policy_excess(rules, a), excess_b = policy_excess(rules, b);
    if ((excess_a == 0) != (excess_b == 0)) return excess_a == 0;
    return policy_used_percent(a) < policy_used_percent(b);
}

/* The log can go on while any of its directories has room. */
static struct retention_disk measure_log_disks(struct segments *s,
                                               const struct retention_rules *rules) {
    struct retention_disk best = {0};
    for (size_t i = 0; i < s->paths.writable_count; i++) {
        struct retention_disk disk = measure_disk(s->paths.items[i]);
        bool known = disk.space.used + disk.space.available > 0;
        s->paths.full[i] = policy_excess(rules, &disk.space) > 0;
        if (known && (best.path == NULL || is_better(rules, &disk.space, &best.space))) best = disk;
    }
    return best;
}

/* One that somebody has deleted is as old as can be, and one that can't be examined is new. */
static int64_t modified_ms(struct segments *s, int64_t base) {
    char *path = segments_path(s, base);
    struct file_facts facts;
    crk_error err;
    int status = file_examine(path, &facts, &err);
    free(path);
    if (status == CRK_OK) return facts.modified_ms;
    if (status == CRK_ENOTFOUND) return INT64_MIN;
    log_limited(LOG_LEVEL_WARN, "%s", err.message);
    return INT64_MAX;
}

/* A segment is old once a later one has a readable record. */
static void list_old_segments(struct survey *survey, struct store *store) {
    struct segments *s = &store->segments;
    int64_t readable = store->readable;
    size_t count = 0;
    for (int64_t base = segments_next_base(s, store->min), next; base >= 0; base = next) {
        next = segments_next_base(s, base + s->size);
        if (next < 0 || next >= readable) break;
        ARRAY_RESERVE(survey->old, survey->capacity, count + 1);
        /* Age takes no more than a batch, so the rest need no system call. */
        int64_t modified = count < RETENTION_BATCH_MAX ? modified_ms(s, base) : INT64_MAX;
        survey->old[count++] = (struct old_segment){modified, next};
    }
    survey->figures.old = survey->old;
    survey->figures.old_count = count;
}

struct tally {
    const char *directory;
    int64_t bytes;
};

static int add_file(void *context, const char *name, crk_error *err) {
    struct tally *tally = context;
    char *path = mem_printf("%s/%s", tally->directory, name);
    struct file_facts facts;
    if (file_examine(path, &facts, err) == CRK_OK) tally->bytes += facts.allocated;
    free(path);
    return CRK_OK;
}

/* Queues are counted by their entries, since there may be too many files to examine. */
static int64_t measure_store(struct store *store) {
    char *index = store_path(store, "index");
    struct tally tally = {index, 0};
    file_list(index, add_file, &tally, &(crk_error){0});
    free(index);
    struct segments *s = &store->segments;
    for (int64_t at = store->min; (at = segments_next_base(s, at)) >= 0; at += s->size)
        tally.bytes += s->size;
    const struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&store->queues, i)) != NULL; i++) {
        int64_t count = queue->max - queue->min;
        tally.bytes += MAX(count, 0) * QUEUE_ENTRY_SIZE;
    }
    return tally.bytes;
}

void survey_take(struct survey *survey, struct store *store, const struct retention_rules *rules) {
    int64_t now_ms = clock_wall_ms();
    struct tm local = {0};
    localtime_r(&(time_t){now_ms / 1000}, &local);
    survey->figures = (struct retention_figures){
        .now_ms = now_ms,
        .hour = local.tm_hour,
        .needs_segment = store->obstacles[OBSTACLE_SEGMENT].present,
        .log = measure_log_disks(&store->segments, rules),
        .root = measure_disk(store->options.root),
        .segment_size = store->segments.size,
        .store_size = rules->size_max > 0 ? measure_store(store) : 0,
    };
    list_old_segments(survey, store);
}

void survey_free(struct survey *survey) {
    free(survey->old);
}
