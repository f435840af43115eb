#include "faults.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "journal.h"
#include "unit.h"

/* Held from `before` to `after`, so that the journal's order is the file system's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fault_plan plan;
static int64_t call_count;

static bool is_sync(enum file_op op) {
    return op == FILE_OP_SYNC || op == FILE_OP_SYNC_DIRECTORY || op == FILE_OP_SYNC_ALL;
}

static bool is_on_log(const struct file_call *call) {
    return strstr(call->path, "/commitlog/0") != NULL;
}

static _Noreturn void die(void) {
    kill(getpid(), SIGKILL);
    abort();
}

void faults_die(void) {
    pthread_mutex_lock(&lock);
    die();
}

static void write_first_part(const struct file_call *call) {
    if (call->op != FILE_OP_WRITE || call->size == 0) return;
    struct file_call part = *call;
    part.size = (int64_t)unit_random_below(&plan.seed, (size_t)call->size);
    int fd = open(call->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return;
    CRK_ASSERT(pwrite(fd, part.data, (size_t)part.size, part.offset) == part.size);
    close(fd);
    if (part.size > 0) journal_put(&part, false);
}

static bool must_fail(const struct file_call *call) {
    if (plan.fail_syncs_while != NULL && is_sync(call->op) && file_exists(plan.fail_syncs_while))
        return true;
    if (plan.only_log_writes && call_count == plan.fail_at &&
        !(call->op == FILE_OP_WRITE && is_on_log(call)))
        plan.fail_at++;
    return plan.fail_at > 0 &&
           (plan.keep_failing ? call_count >= plan.fail_at : call_count == plan.fail_at);
}

static int before(const struct file_call *call) {
    if (!journal_covers(call->path)) return 0;
    pthread_mutex_lock(&lock);
    if (++call_count == plan.die_at) {
        write_first_part(call);
        die();
    }
    if (!must_fail(call)) return 0;
    fprintf(stderr, "failing file call %jd (kind %d) on %s\n", (intmax_t)call_count, call->op,
            call->path);
    if (plan.failures != NULL) ++*plan.failures;
    /* No store could take back a partial write on a disk that accepts nothing more. */
    if (!plan.keep_failing) write_first_part(call);
    if (is_sync(call->op)) journal_put(call, true);
    pthread_mutex_unlock(&lock);
    return plan.cause;
}

static void after(const struct file_call *call, int cause) {
    if (!journal_covers(call->path)) return;
    enum file_op op = call->op;
    bool looks =
        op == FILE_OP_OPEN || op == FILE_OP_READ || op == FILE_OP_MAP || op == FILE_OP_LIST;
    bool skipped = plan.skip_log_syncs && op == FILE_OP_SYNC && is_on_log(call);
    if (cause == 0 && !looks && !skipped) journal_put(call, false);
    pthread_mutex_unlock(&lock);
}

void faults_install(const char *home, const struct fault_plan *new_plan) {
    static const struct file_hooks hooks = {before, after};
    plan = *new_plan;
    journal_open(home);
    file_set_hooks(&hooks);
}
