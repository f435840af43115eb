/* Crashes the store, or fails its file calls one by one, and checks what the next start finds. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "life.h"
#include "unit.h"

enum {
    LIVES_MAX = 5,
    STEPS_MAX = 40,
    START_CALLS = 60, /* About as many as a recovery makes. */
    LIFE_CALLS = 300,
    SWEEP_STEPS = 30,
    EXIT_USAGE = 2,
};

static const char usage[] =
    "Usage: crash_test seeds FIRST COUNT     crash at random\n"
    "       crash_test unsynced FIRST COUNT  the same without syncs of the log: must fail\n"
    "       crash_test sweep FIRST STRIDE    fail file call FIRST, FIRST + STRIDE and so on\n";

static const struct life last_look = {.writers = 1, .ending = ENDING_KILL};

static bool one_in(uint64_t *seed, size_t count) {
    return unit_random_below(seed, count) == 0;
}

static int64_t random_call(uint64_t *seed) {
    return 1 + (int64_t)unit_random_below(seed, one_in(seed, 2) ? START_CALLS : LIFE_CALLS);
}

static struct life random_life(uint64_t *seed) {
    struct life life = {.seed = unit_random(seed)};
    life.writers = 1 + (int)unit_random_below(seed, WRITERS_MAX);
    life.steps = 1 + (int)unit_random_below(seed, STEPS_MAX);
    life.sync_flush = one_in(seed, 2);
    life.ending = (enum ending)unit_random_below(seed, ENDINGS);
    life.power_cut = life.ending != ENDING_KILL_ANYWHERE && !one_in(seed, 3);
    life.dies_on_refusal = one_in(seed, 2);
    life.faults.seed = unit_random(seed);
    if (!one_in(seed, 3)) life.faults.die_at = random_call(seed);
    if (one_in(seed, 4)) life.faults.fail_at = random_call(seed);
    if (life.faults.fail_at > 0 && one_in(seed, 2)) /* While the failure is being dealt with. */
        life.faults.die_at = life.faults.fail_at + 1 + (int64_t)unit_random_below(seed, 4);
    life.faults.only_log_writes = one_in(seed, 3);
    life.faults.keep_failing = life.faults.fail_at > 0 && one_in(seed, 4);
    life.faults.cause = one_in(seed, 2) ? EIO : ENOSPC;
    return life;
}

static bool run_seed(uint64_t seed, bool skip_log_syncs) {
    struct world world;
    world_create(&world, unit_random(&seed));
    bool good = true;
    for (size_t left = 2 + unit_random_below(&seed, LIVES_MAX - 1); good && left > 0; left--) {
        struct life life = random_life(&seed);
        life.faults.skip_log_syncs = skip_log_syncs;
        good = life_run(&world, &life);
    }
    good = good && life_run(&world, &last_look);
    if (good || skip_log_syncs) world_destroy(&world);
    return good;
}

static bool run_seeds(const char *program, const char *mode, int64_t first, int64_t count) {
    for (int64_t seed = first; seed < first + count; seed++) {
        if (run_seed((uint64_t)seed, strcmp(mode, "unsynced") == 0)) continue;
        fprintf(stderr, "seed %jd failed. Threads vary, so repeat it with:\n", (intmax_t)seed);
        fprintf(stderr, "  while %s %s %jd 1; do :; done\n", program, mode, (intmax_t)seed);
        return false;
    }
    printf("%jd seeds from %jd passed\n", (intmax_t)count, (intmax_t)first);
    return true;
}

/* Each bit of a scenario's number is one choice. */
enum {
    SWEEP_SYNC_FLUSH = 1,
    SWEEP_DISK_FULL = 2,
    SWEEP_AFTER_CRASH = 4,
    SWEEP_SCENARIOS = 8,
};

/* The fault is followed by a restart and then a power cut, which shows whether that restart has
 * made good what a failed sync dropped. `reached` is false if the life has no such call. */
static bool fail_one_call(unsigned scenario, int64_t call, bool *reached) {
    struct life crash = {.seed = scenario,
                         .writers = 1,
                         .steps = SWEEP_STEPS,
                         .sync_flush = scenario & SWEEP_SYNC_FLUSH,
                         .ending = ENDING_KILL,
                         .power_cut = true};
    struct life faulty = crash;
    faulty.ending = ENDING_STOP;
    faulty.power_cut = false;
    faulty.faults = (struct fault_plan){.seed = (uint64_t)call,
                                        .fail_at = call,
                                        .cause = scenario & SWEEP_DISK_FULL ? ENOSPC : EIO};
    struct world world;
    world_create(&world, scenario);
    bool good =
        (!(scenario & SWEEP_AFTER_CRASH) || life_run(&world, &crash)) && life_run(&world, &faulty);
    *reached = world.ledger->failures > 0;
    crash.seed = (uint64_t)call;
    crash.steps = 2;
    good = good && life_run(&world, &crash) && life_run(&world, &last_look);
    if (good) world_destroy(&world);
    return good;
}

static bool sweep(const char *program, int64_t first, int64_t stride) {
    int64_t count = 0;
    for (unsigned scenario = 0; scenario < SWEEP_SCENARIOS; scenario++) {
        bool reached = true;
        for (int64_t call = first; reached; call += stride, count += reached) {
            if (fail_one_call(scenario, call, &reached)) continue;
            fprintf(stderr, "scenario %u failed. Repeat it with:\n  %s sweep %jd 1000\n", scenario,
                    program, (intmax_t)call);
            return false;
        }
    }
    printf("%jd file calls were failed in turn\n", (intmax_t)count);
    return count > 0;
}

int main(int argc, char **argv) {
    int64_t first = 0, second = 0;
    bool valid = argc == 4 && slice_to_i64(slice_text(argv[2]), &first) &&
                 slice_to_i64(slice_text(argv[3]), &second) && first > 0 && second > 0;
    if (valid && strcmp(argv[1], "sweep") == 0) return !sweep(argv[0], first, second);
    if (valid && (strcmp(argv[1], "seeds") == 0 || strcmp(argv[1], "unsynced") == 0))
        return !run_seeds(argv[0], argv[1], first, second);
    fputs(usage, stderr);
    return EXIT_USAGE;
}
