/* The failover simulation's command line, and what the linker diverts here from the product. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "run.h"

enum { EXIT_USAGE = 2, SEEDS_THAT_COVER_ALL = 500, REPEAT_EVERY = 100 };

#define AS_NAME(name, text, ...) [WEAK_##name] = text,
#define AS_HELP(name, text, help) "  " text ": " help "\n"
#define AS_LABEL(name, text) text,

static const char *const weakness_names[] = {WEAKNESSES(AS_NAME)};
static const char *const tally_labels[] = {TALLIES(AS_LABEL)};
static const char usage[] =
    "Usage: failover_simulation seeds FIRST COUNT      no seed may fail\n"
    "       failover_simulation trace FIRST COUNT      the same, printing every step\n"
    "       failover_simulation WEAKNESS FIRST COUNT   some seed must be found unsafe\n"
    "Weaknesses:\n" WEAKNESSES(AS_HELP);

static struct world world;
static int64_t seed;
static uint64_t tallies[TALLY_COUNT];

static void print_line(const char *who, const char *format, va_list arguments) CRK_PRINTF(2, 0);

static void print_line(const char *who, const char *format, va_list arguments) {
    printf("%6ju %s ", world.time.now_ms, who);
    vprintf(format, arguments);
    putchar('\n');
}

void trace_line(const struct node *n, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line((char[]){'n', (char)('0' + n->id), '\0'}, format, arguments);
    va_end(arguments);
}

void __wrap_log_write(enum log_level level, const char *format, ...) CRK_PRINTF(2, 3);
_Noreturn void __wrap_core_abort(const char *what, const char *file, int line);
int __wrap_position_compare(struct position a, struct position b);
int __real_position_compare(struct position a, struct position b);

void __wrap_log_write(enum log_level level, const char *format, ...) {
    if (!world.tracing) return;
    va_list arguments;
    va_start(arguments, format);
    print_line(level >= LOG_LEVEL_WARN ? " !" : "  ", format, arguments);
    va_end(arguments);
}

void __wrap_core_abort(const char *what, const char *file, int line) {
    printf("FAILED: seed %jd: %s:%d: %s\n", seed, file, line, what);
    fflush(stdout);
    abort();
}

int __wrap_position_compare(struct position a, struct position b) {
    if (world.weakness == WEAK_SELECTION) a.epoch = b.epoch;
    return __real_position_compare(a, b);
}

static bool seed_passes(enum weakness weakness, bool tracing) {
    world = (struct world){.weakness = weakness, .tracing = tracing, .tallies = tallies};
    run_seed(&world, (uint64_t)seed);
    return oracle_content(&world.oracle);
}

/* A simulation that has stopped reaching some situation would pass for no good reason. */
static bool report_tallies(int64_t count) {
    bool covered = true;
    printf("%jd seeds:", count);
    for (int i = 0; i < TALLY_COUNT; i++) {
        printf(" %ju %s%s", tallies[i], tally_labels[i], i + 1 < TALLY_COUNT ? "," : "\n");
        covered &= tallies[i] > 0 || count < SEEDS_THAT_COVER_ALL;
    }
    if (!covered) puts("FAILED: something never happened");
    return covered;
}

/* Any difference between two runs soon shows in how much chance they have used. */
static bool repeats_itself(void) {
    uint64_t chance = world.time.chance, ignored[TALLY_COUNT] = {0};
    world = (struct world){.tallies = ignored};
    run_seed(&world, (uint64_t)seed);
    world.tallies = NULL;
    if (world.time.chance != chance) printf("FAILED: seed %jd does not repeat itself\n", seed);
    return world.time.chance == chance;
}

static bool all_pass(const char *program, int64_t first, int64_t count, bool tracing) {
    int64_t failures = 0;
    for (seed = first; seed - first < count; seed++) {
        if (seed_passes(WEAK_NOTHING, tracing)) {
            failures += seed % REPEAT_EVERY == 0 && !repeats_itself();
            continue;
        }
        printf("FAILED: seed %jd at %ju ms: %s\n", seed, world.time.now_ms, world.oracle.violation);
        if (failures++ == 0) printf("Repeat it with: %s trace %jd 1\n", program, seed);
    }
    return report_tallies(count) && failures == 0;
}

static bool is_noticed(enum weakness weakness, int64_t first, int64_t count) {
    for (seed = first; seed - first < count; seed++) {
        if (seed_passes(weakness, false)) continue;
        if (!slice_starts_with(slice_text(world.oracle.violation), SLICE("unsafe"))) continue;
        printf("Noticed with seed %jd: %s\n", seed, world.oracle.violation);
        return true;
    }
    printf("FAILED: %jd seeds did not notice the weakened %s\n", count, weakness_names[weakness]);
    return false;
}

int main(int argc, char **argv) {
    int64_t first = 0, count = 0;
    if (argc == 4 && slice_to_i64(slice_text(argv[2]), &first) &&
        slice_to_i64(slice_text(argv[3]), &count) && first > 0 && count > 0) {
        bool tracing = strcmp(argv[1], "trace") == 0;
        if (tracing || strcmp(argv[1], "seeds") == 0)
            return !all_pass(argv[0], first, count, tracing);
        for (enum weakness w = WEAK_NOTHING + 1; w < WEAKNESS_COUNT; w++)
            if (strcmp(argv[1], weakness_names[w]) == 0) return !is_noticed(w, first, count);
    }
    fputs(usage, stderr);
    return EXIT_USAGE;
}
