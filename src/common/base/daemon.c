#include "common/base/daemon.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/daemon_flags.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/overrides.h"
#include "common/base/pid_file.h"
#include "common/base/supervisor.h"
#include "common/net/security.h"

enum { EXIT_USAGE = 2 };
enum { SUMMONS = SIGURG }; /* No socket of ours raises it, and by default it does nothing. */

void daemon_summon(void) {
    kill(getpid(), SUMMONS);
}

bool daemon_is_stopping(void) {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT) ||
           sigismember(&pending, SIGHUP);
}

void daemon_ready(const char *format, ...) {
    static atomic_flag announced = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&announced)) return;
    char line[LOG_LINE_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    if (log_is_in_file()) log_info("%s", line);
    supervisor_notify("READY=1");
    puts(line);
    fflush(stdout);
}

/* The mapped page cannot be had, so the access cannot be resumed. Recovery makes a restart safe. */
static void on_bus_error(int number) {
    (void)number;
    log_last_words("FATAL a mapped file could not be read or written (SIGBUS): its disk has "
                   "failed or is full, or another program has shortened it\n");
    _exit(EXIT_FAILURE);
}

/* Before any thread starts, so that all inherit the mask and only sigwait sees these signals. */
static void take_signals(sigset_t *awaited) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* The file call fails instead, with its cause. */
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, NULL);
    sigemptyset(awaited);
    sigaddset(awaited, SIGTERM);
    sigaddset(awaited, SIGINT);
    sigaddset(awaited, SUMMONS);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaddset(awaited, SIGHUP); /* Unless under nohup. */
    pthread_sigmask(SIG_BLOCK, awaited, NULL);
}

static void raise_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
        log_warn("cannot raise the limit on open files: %s", strerror(errno));
}

/* glibc's fast bins put off merging what is freed, and later do it all at once and out of cache. */
static void free_memory_promptly(void) {
#ifdef M_MXFAST
    mallopt(M_MXFAST, 0);
#endif
}

static const void *shared_setting(const struct daemon *daemon, const void *config,
                                  const char *key) {
    const struct setting *s = settings_find(daemon->schema, slice_text(key));
    CRK_ASSERT(s != NULL); /* Every schema includes LOG_SETTINGS. */
    return setting_field(s, config);
}

static int open_log(const struct daemon *daemon, const void *config, crk_error *err) {
    struct log_options options = {
        .level = (enum log_level) * (const int *)shared_setting(daemon, config, "logLevel"),
        .path = *(char *const *)shared_setting(daemon, config, "logFile"),
        .file_bytes_max = *(const int64_t *)shared_setting(daemon, config, "logFileMaxSize"),
        .files_kept = *(const int64_t *)shared_setting(daemon, config, "logFileMaxBackups"),
    };
    const char *slash = strrchr(options.path, '/');
    if (slash != NULL && slash != options.path) {
        char *directory = mem_printf("%.*s", (int)(slash - options.path), options.path);
        int status = file_make_directories(directory, err);
        free(directory);
        if (status != CRK_OK) return error_wrap(err, "logFile");
    }
    return log_open(&options, err);
}

static int serve_until_signalled(const struct daemon *daemon, const void *config,
                                 const sigset_t *awaited, crk_error *err) {
    void *service;
    if (security_open(daemon->schema, config, err) != CRK_OK) return err->code;
    if (daemon->start(config, &service, err) != CRK_OK) return err->code;
    int number = 0;
    while (sigwait(awaited, &number) == 0 && number == SUMMONS)
        if (daemon->attend != NULL && daemon->attend(&service, err) != CRK_OK) return err->code;
    log_info("stopping on SIG%s", sigabbrev_np(number));
    supervisor_notify("STOPPING=1");
    if (daemon->stop(service, err) != CRK_OK) return err->code;
    log_info("stopped");
    return CRK_OK;
}

static int run(const struct daemon *daemon, const void *config, crk_error *err) {
    sigset_t awaited;
    take_signals(&awaited);
    if (open_log(daemon, config, err) != CRK_OK) return err->code;
    log_info("starting %s %s as process %d", daemon->name, CROCKET_VERSION, getpid());
    raise_file_limit();
    free_memory_promptly();
    char *pid_path = pid_file_create(daemon->name, err);
    if (pid_path == NULL)
        log_warn("mqshutdown will not find this process (see CROCKET_RUN_DIR): %s", err->message);
    int status = serve_until_signalled(daemon, config, &awaited, err);
    if (status != CRK_OK && log_is_in_file()) log_error("%s", err->message);
    pid_file_remove(pid_path);
    log_close();
    return status;
}

static int configure(const struct daemon *daemon, const struct daemon_flags *flags, void *config,
                     crk_error *err) {
    const struct settings_schema *schema = daemon->schema;
    if (flags->config_path != NULL &&
        settings_load(schema, config, flags->config_path, err) != CRK_OK)
        return err->code;
    if (flags->namesrv_addr != NULL &&
        setting_set(settings_find(schema, SLICE("namesrvAddr")), config,
                    slice_trim(slice_text(flags->namesrv_addr)), err) != CRK_OK)
        return error_wrap(err, "-n");
    if (security_gather(schema, config, err) != CRK_OK) return err->code;
    if (overrides_load(schema, config, err) != CRK_OK) return err->code;
    return settings_check(schema, config, err);
}

/* What is to be printed goes to `out`. */
static int act(const struct daemon *daemon, const struct daemon_flags *flags, void *config,
               struct buf *out, crk_error *err) {
    if (flags->action < ACTION_HELP && configure(daemon, flags, config, err) != CRK_OK)
        return err->code;
    switch (flags->action) {
    case ACTION_RUN: return run(daemon, config, err);
    case ACTION_PRINT: settings_print(daemon->schema, config, out); break;
    case ACTION_CHECK:
        if (security_open(daemon->schema, config, err) != CRK_OK) return err->code;
        if (daemon->check != NULL && daemon->check(config, err) != CRK_OK) return err->code;
        buf_add_text(out, "The settings are valid.\n");
        break;
    case ACTION_HELP: daemon_flags_help(daemon, out); break;
    case ACTION_VERSION: buf_printf(out, "%s (Crocket) %s\n", daemon->name, CROCKET_VERSION); break;
    }
    if (fputs(buf_text(out), stdout) == EOF || fflush(stdout) != 0)
        return crk_fail(err, CRK_EIO, "cannot write the output: %s", strerror(errno));
    return CRK_OK;
}

int daemon_main(const struct daemon *daemon, int argc, char **argv) {
    struct daemon_flags flags;
    crk_error err;
    if (daemon_flags_parse(daemon, argc, argv, &flags, &err) != CRK_OK) {
        fprintf(stderr, "%s: %s\nTry '%s --help'.\n", daemon->name, err.message, daemon->name);
        return EXIT_USAGE;
    }
    void *config = settings_create(daemon->schema);
    struct buf out = {0};
    int status = act(daemon, &flags, config, &out, &err);
    if (status != CRK_OK) log_error("%s", err.message);
    security_close();
    buf_free(&out);
    settings_free(daemon->schema, config);
    return status == CRK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
