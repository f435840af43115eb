#include "store/retention/policy.h"

enum { PERCENT = 100, HOURS_PER_DAY = 24 };
enum { CLEAN_PERCENT_MIN = 10, FORCE_PERCENT_MIN = 30, FULL_PERCENT_MIN = 35 };

int policy_parse_hours(struct slice text, uint32_t *hours, crk_error *err) {
    *hours = 0;
    for (struct slice part; slice_split(&text, ';', &part);) {
        int64_t hour;
        part = slice_trim(part);
        if (part.size == 0) continue;
        if (!slice_to_i64(part, &hour) || hour < 0 || hour >= HOURS_PER_DAY)
            return crk_fail(err, CRK_EINVAL,
                            "\"%.*s\" is not an hour in 0..23; separate several with semicolons",
                            SLICE_ARG(part));
        *hours |= UINT32_C(1) << hour;
    }
    return CRK_OK;
}

void policy_clamp(struct retention_rules *rules) {
    rules->clean_percent = MAX(rules->clean_percent, CLEAN_PERCENT_MIN);
    rules->force_percent = MAX(rules->force_percent, FORCE_PERCENT_MIN);
    rules->full_percent = MAX(rules->full_percent, FULL_PERCENT_MIN);
}

/* Split, since some network file systems claim exabytes. */
static int64_t share_of(const struct disk_space *space, int64_t percent) {
    int64_t total = space->used + space->available;
    return total / PERCENT * percent + total % PERCENT * percent / PERCENT;
}

int64_t policy_used_percent(const struct disk_space *space) {
    int64_t percent = 0;
    while (space->used > share_of(space, percent)) percent++;
    return percent;
}

static int64_t over_level(const struct disk_space *space, int64_t percent) {
    return MAX(space->used - share_of(space, percent), 0);
}

static int64_t short_of(const struct disk_space *space, int64_t free_bytes) {
    bool known = space->used + space->available > 0;
    return known ? MAX(free_bytes - space->available, 0) : 0;
}

static int64_t over_cap(const struct retention_rules *rules, const struct retention_figures *f) {
    return rules->size_max > 0 ? MAX(f->store_size - rules->size_max, 0) : 0;
}

int64_t policy_excess(const struct retention_rules *rules, const struct disk_space *space) {
    return MAX(over_level(space, rules->force_percent), short_of(space, rules->free_min));
}

static void demand(struct retention_plan *plan, const struct retention_figures *f, int64_t bytes,
                   size_t count_max, const char *cause) {
    size_t count = bytes > 0 ? (size_t)((bytes - 1) / f->segment_size + 1) : 0;
    count = MIN(count, MIN(count_max, f->old_count));
    if (count <= plan->forced) return;
    plan->forced = count;
    plan->forced_by = cause;
}

/* Only as many segments as bring each figure back within its limit. */
static struct retention_plan plan_for_space(const struct retention_rules *rules,
                                            const struct retention_figures *f) {
    struct retention_plan plan = {0};
    const struct disk_space *disks[] = {&f->log.space, &f->root.space};
    for (size_t i = 0; i < ARRAY_SIZE(disks); i++) {
        demand(&plan, f, over_level(disks[i], rules->force_percent), RETENTION_BATCH_MAX,
               "diskSpaceCleanForciblyRatio");
        demand(&plan, f, short_of(disks[i], rules->free_min), RETENTION_BATCH_MAX,
               "diskMinFreeSpace");
    }
    /* Segments get their blocks at once, so a small disk can be full below every level. */
    if (f->needs_segment)
        demand(&plan, f, short_of(&f->log.space, f->segment_size), 1, "no room for a segment");
    demand(&plan, f, over_cap(rules, f), SIZE_MAX, "maxStoreSize");
    return plan;
}

static size_t count_expired(const struct retention_rules *rules,
                            const struct retention_figures *f) {
    size_t count = 0;
    while (count < MIN(f->old_count, RETENTION_BATCH_MAX) &&
           f->old[count].modified_ms <= f->now_ms - rules->reserved_ms &&
           f->old[count].next_base <= f->held_from)
        count++;
    return count;
}

struct retention_plan policy_plan(const struct retention_rules *rules,
                                  const struct retention_figures *figures) {
    struct retention_plan plan = plan_for_space(rules, figures);
    bool due = figures->requested || (rules->hours >> figures->hour & 1) || plan.forced > 0 ||
               over_level(&figures->log.space, rules->clean_percent) > 0 ||
               over_level(&figures->root.space, rules->clean_percent) > 0;
    if (due) plan.expired = count_expired(rules, figures);
    if (!rules->may_force) plan.forced = 0;
    return plan;
}

static int admit_on(const struct retention_rules *rules, const struct retention_disk *disk,
                    bool refusing, crk_error *err) {
    int64_t resume_percent = MIN(rules->force_percent, rules->full_percent);
    if (over_level(&disk->space, refusing ? resume_percent : rules->full_percent) > 0)
        return crk_fail(err, CRK_ENOSPC,
                        "the disk of %s is %jd%% full: sends are refused above %jd%% "
                        "(diskSpaceWarningLevelRatio) and resume at %jd%%",
                        disk->path, (intmax_t)policy_used_percent(&disk->space),
                        (intmax_t)rules->full_percent, (intmax_t)resume_percent);
    if (short_of(&disk->space, rules->free_min) > 0)
        return crk_fail(err, CRK_ENOSPC,
                        "the disk of %s is full: %jd bytes are free, and diskMinFreeSpace is %jd",
                        disk->path, (intmax_t)disk->space.available, (intmax_t)rules->free_min);
    return CRK_OK;
}

int policy_admit(const struct retention_rules *rules, const struct retention_figures *figures,
                 bool refusing, crk_error *err) {
    int status = admit_on(rules, &figures->log, refusing, err);
    if (status == CRK_OK) status = admit_on(rules, &figures->root, refusing, err);
    /* With no segment left to delete, a refusal could never end. */
    if (status == CRK_OK && over_cap(rules, figures) > 0 && figures->old_count > 0)
        return crk_fail(err, CRK_ENOSPC,
                        "the store is full: it has %jd bytes, and maxStoreSize is %jd",
                        (intmax_t)figures->store_size, (intmax_t)rules->size_max);
    return status;
}
