#include "filtersrv/worker/confine.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

/* Sanitizers reserve terabytes, and open files to write a report. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { SANITIZED = true };
#else
enum { SANITIZED = false };
#endif

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#endif

enum {
    NICENESS_ADDED = 10,
    /* The program, a batch, and a decompressor's window. */
    FIXED_MEMORY = 256 * MIB,
    /* The script's own, the allocator's overhead on it, and a body as it is decompressed. */
    BUDGETS_OF_MEMORY = 4,
};

#ifdef NATIVE_ARCH
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static void restrict_system_calls(void) {
    struct sock_filter rules[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH, 1, 0),
        RETURN(SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ALLOW(read),
        ALLOW(write),
        ALLOW(setitimer),
        ALLOW(clock_gettime),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(mremap),
        ALLOW(munmap),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(rt_sigprocmask),
        ALLOW(restart_syscall),
        ALLOW(exit_group),
        RETURN(SECCOMP_RET_ERRNO | EPERM), /* A C library may try a call that it can do without. */
    };
    struct sock_fprog program = {ARRAY_SIZE(rules), rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
#else
static void restrict_system_calls(void) {}
#endif

/* When the machine runs out of memory, a worker is a far smaller loss than the broker. */
static void volunteer_for_oom_killer(void) {
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score == NULL) return;
    fputs("1000", score);
    fclose(score);
}

static void let_sigprof_kill(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPROF);
    signal(SIGPROF, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

void confine_process(size_t script_memory_max) {
    prctl(PR_SET_NAME, "filter-script");
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS_ADDED);
    volunteer_for_oom_killer();
    let_sigprof_kill();
    if (SANITIZED) return;
    /* Each of these fails only if the limit is lower already. */
    rlim_t memory = FIXED_MEMORY + (rlim_t)script_memory_max * BUDGETS_OF_MEMORY;
    const struct rlimit none = {0, 0};
    setrlimit(RLIMIT_AS, &(struct rlimit){memory, memory});
    setrlimit(RLIMIT_CORE, &none);
    setrlimit(RLIMIT_NOFILE, &none);
    setrlimit(RLIMIT_NPROC, &none);
    restrict_system_calls();
}

void confine_cpu(uint64_t limit_ms) {
    struct timeval limit = {(time_t)(limit_ms / 1000), (suseconds_t)(limit_ms % 1000 * 1000)};
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = limit}, NULL);
}
