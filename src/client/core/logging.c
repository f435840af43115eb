#include "client/core/logging.h"

#include <crocket/crocket.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "client/core/threads.h"
#include "common/base/log.h"

_Static_assert((int)CRK_LOG_DEBUG == LOG_LEVEL_DEBUG && (int)CRK_LOG_ERROR == LOG_LEVEL_ERROR,
               "the public levels are passed on as they are");

static struct {
    pthread_mutex_t lock; /* Held during a call, so that a replaced callback is not running. */
    crk_log_fn *callback;
    void *context;
} listener = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Standard error may be a pipe that nobody reads any more, which must not end the program. */
static void write_without_sigpipe(const char *bytes, size_t size) {
    sigset_t previous = signals_block(), pending, broken_pipe;
    sigpending(&pending);
    if (write(STDERR_FILENO, bytes, size) < 0 && errno == EPIPE &&
        !sigismember(&pending, SIGPIPE)) {
        sigemptyset(&broken_pipe);
        sigaddset(&broken_pipe, SIGPIPE);
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    }
    signals_restore(&previous);
}

static void write_to_stderr(enum log_level level, const char *message) {
    char line[LOG_LINE_MAX + sizeof "libcrocket DEBUG \n"];
    int size = snprintf(line, sizeof line, "libcrocket %s %s\n", log_level_name(level), message);
    write_without_sigpipe(line, MIN((size_t)size, sizeof line - 1));
}

static void pass_on(enum log_level level, const char *message) {
    pthread_mutex_lock(&listener.lock);
    if (listener.callback != NULL)
        listener.callback(listener.context, (crk_log_level)level, message);
    else
        write_to_stderr(level, message);
    pthread_mutex_unlock(&listener.lock);
}

static void set_default(void) {
    log_divert(LOG_LEVEL_WARN, pass_on);
}

void logging_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_default);
}

void crk_set_log(crk_log_level least, crk_log_fn *log, void *context) {
    logging_start();
    pthread_mutex_lock(&listener.lock);
    listener.callback = log;
    listener.context = context;
    log_divert((enum log_level)least, pass_on);
    pthread_mutex_unlock(&listener.lock);
}
