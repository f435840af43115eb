#include "life.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "disk.h"
#include "journal.h"
#include "store/queue/queue.h"
#include "unit.h"

enum { HANG_TIMEOUT_S = 60 };

void world_create(struct world *world, uint64_t seed) {
    const char *parent = getenv("TMPDIR");
    if (parent == NULL) parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
    char *home = mem_printf("%s/crocket-crash-XXXXXX", parent);
    CRK_ASSERT(mkdtemp(home) != NULL);
    *world = (struct world){.home = home, .ledger = ledger_create()};
    struct store_options *options = &world->options;
    options->root = mem_printf("%s/disk/store", home);
    if (unit_random_below(&seed, 4) == 0)
        options->log_paths = mem_printf("%s/disk/a/commitlog,%s/disk/b/commitlog", home, home);
    options->segment_size = (int64_t)(8 * KIB) << unit_random_below(&seed, 3);
    options->queue_file_size = QUEUE_ENTRY_SIZE * (int64_t)(4 + unit_random_below(&seed, 60));
    options->flush_interval_ms = unit_random_below(&seed, 2) == 0 ? 1 : 500;
    options->index_slots = 1 + (int64_t)unit_random_below(&seed, 200);
    options->index_entries = 20 + (int64_t)unit_random_below(&seed, 200);
    journal_reset(home);
}

void world_destroy(struct world *world) {
    crk_error err;
    require_ok(file_remove_tree(world->home, &err), &err);
    ledger_free(world->ledger);
    free((char *)world->options.log_paths);
    free((char *)world->options.root);
    free(world->home);
}

static _Noreturn void become_child(const struct world *world, const struct life *life,
                                   const char *output) {
    static const char *const endings[] = {"stop", "kill", "kill anywhere"};
    int fd = open(output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    CRK_ASSERT(fd >= 0 && dup2(fd, STDERR_FILENO) >= 0);
    fprintf(stderr, "-- %s, %d writers of %d steps, dying at call %jd, failing at %jd%s; %s%s\n",
            life->sync_flush ? "SYNC_FLUSH" : "ASYNC_FLUSH", life->writers, life->steps,
            (intmax_t)life->faults.die_at, (intmax_t)life->faults.fail_at,
            life->faults.keep_failing ? " and on" : "", endings[life->ending],
            life->power_cut ? ", power cut" : "");
    alarm(HANG_TIMEOUT_S);
    workload_run(world, life);
}

static void report(const struct world *world, const char *output, int status) {
    struct buf text = {0};
    crk_error err;
    require_ok(file_load(output, GIB, &text, &err), &err);
    fputs(buf_text(&text), stderr);
    if (WIFSIGNALED(status))
        fprintf(stderr, "FAILED: %s\n",
                WTERMSIG(status) == SIGALRM ? "it hung" : strsignal(WTERMSIG(status)));
    fprintf(stderr, "the files are in %s\n", world->home);
    buf_free(&text);
}

bool life_run(struct world *world, const struct life *life) {
    char *output = mem_printf("%s/output", world->home);
    world->ledger->failures = 0;
    pid_t child = fork();
    if (child == 0) become_child(world, life, output);
    int status = 0;
    CRK_ASSERT(child > 0 && waitpid(child, &status, 0) == child);
    bool good = status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    if (!good) report(world, output, status);
    free(output);
    if (!good) return false;
    if (life->ending == ENDING_KILL_ANYWHERE) {
        journal_reset(world->home); /* It may lack the last call. */
    } else if (life->power_cut) {
        disk_cut_power(world->home, life->seed);
        ledger_note_power_cut(world->ledger);
    }
    return true;
}
