#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/net/loop_internal.h"

enum { CGROUP_PATH_SIZE = 1024, CGROUP_LINE_SIZE = 64 };

struct loops {
    size_t count;
    struct loop *at[LOOPS_MAX];
};

/* The first two numbers of a file; 0 for any that is missing or is not a number. */
static void read_numbers(const char *directory, const char *name, long long numbers[2]) {
    char *path = mem_printf("/sys/fs/cgroup%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    free(path);
    numbers[0] = numbers[1] = 0;
    if (file == NULL) return;
    char line[CGROUP_LINE_SIZE], *rest = line;
    if (fgets(line, sizeof line, file) != NULL) {
        numbers[0] = strtoll(line, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    fclose(file);
}

static size_t cores_in_quota(long long quota, long long period) {
    return quota > 0 && period > 0 ? (size_t)((quota + period - 1) / period) : LOOPS_MAX;
}

static size_t cgroup_v1_cores(void) {
    long long quota[2], period[2];
    read_numbers("/cpu", "cpu.cfs_quota_us", quota);
    read_numbers("/cpu", "cpu.cfs_period_us", period);
    return cores_in_quota(quota[0], period[0]);
}

/* The quota of any ancestor binds too. */
static size_t cgroup_v2_cores(void) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (file == NULL) return LOOPS_MAX;
    size_t cores = LOOPS_MAX;
    char line[CGROUP_PATH_SIZE];
    while (fgets(line, sizeof line, file) != NULL) {
        if (!slice_starts_with(slice_text(line), SLICE("0::"))) continue;
        char *directory = line + strlen("0::");
        char *end = directory + strcspn(directory, "\n");
        for (; end != NULL; end = strrchr(directory, '/')) {
            *end = '\0';
            long long limit[2];
            read_numbers(directory, "cpu.max", limit);
            cores = MIN(cores, cores_in_quota(limit[0], limit[1]));
        }
    }
    fclose(file);
    return cores;
}

size_t loops_default_count(void) {
    cpu_set_t allowed;
    size_t cores = LOOPS_MAX; /* Also for a machine with more cores than the set can hold. */
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = (size_t)CPU_COUNT(&allowed);
    size_t v1 = cgroup_v1_cores(), v2 = cgroup_v2_cores();
    return MIN(MIN(cores, LOOPS_MAX), MIN(v1, v2));
}

int loops_create(size_t count, struct loops **loops, crk_error *err) {
    if (count < 1 || count > LOOPS_MAX)
        return crk_fail(err, CRK_EINVAL, "%zu event loops is not in 1..%d", count, LOOPS_MAX);
    struct loops *all = mem_alloc(sizeof *all);
    for (; all->count < count; all->count++) {
        if (loop_create(all, all->count, &all->at[all->count], err) != CRK_OK) {
            loops_free(all);
            return err->code;
        }
    }
    *loops = all;
    return CRK_OK;
}

int loops_try_start(struct loops *loops, crk_error *err) {
    for (size_t i = 0; i < loops->count; i++)
        if (loop_start(loops->at[i], err) != CRK_OK) return err->code;
    return CRK_OK;
}

void loops_start(struct loops *loops) {
    crk_error err;
    if (loops_try_start(loops, &err) != CRK_OK) core_abort(err.message, __FILE__, __LINE__);
}

/* In order: the first loop accepts, and the others must receive all that it has dealt them. */
void loops_stop(struct loops *loops) {
    for (size_t i = 0; i < loops->count; i++) loop_stop(loops->at[i]);
}

void loops_free(struct loops *loops) {
    if (loops == NULL) return;
    loops_stop(loops);
    for (bool again = true; again;) {
        again = false;
        for (size_t i = 0; i < loops->count; i++) again |= loop_run_leftovers(loops->at[i]);
    }
    for (size_t i = 0; i < loops->count; i++) loop_free(loops->at[i]);
    free(loops);
}

size_t loops_count(const struct loops *loops) {
    return loops->count;
}

struct loop *loops_at(struct loops *loops, size_t index) {
    CRK_ASSERT(index < loops->count);
    return loops->at[index];
}
