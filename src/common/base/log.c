#include "common/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static log_taker *_Atomic taker;

static struct {
    pthread_mutex_t lock;
    int fd;
    char *path; /* NULL on stderr. */
    int64_t size, size_max, files_kept;
} sink = {.lock = PTHREAD_MUTEX_INITIALIZER, .fd = STDERR_FILENO};

static int open_for_append(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
}

int log_open(const struct log_options *options, crk_error *err) {
    threshold = options->level;
    if (options->path == NULL || options->path[0] == '\0') return CRK_OK;
    int fd = open_for_append(options->path);
    if (fd < 0)
        return crk_fail(err, CRK_EIO, "cannot open the log file %s: %s", options->path,
                        strerror(errno));
    log_close();
    pthread_mutex_lock(&sink.lock);
    sink.fd = fd;
    sink.path = mem_strdup(options->path);
    sink.size = lseek(fd, 0, SEEK_END);
    sink.size_max = options->file_bytes_max;
    sink.files_kept = options->files_kept;
    pthread_mutex_unlock(&sink.lock);
    return CRK_OK;
}

void log_close(void) {
    pthread_mutex_lock(&sink.lock);
    if (sink.path != NULL) close(sink.fd);
    free(sink.path);
    sink.path = NULL;
    sink.fd = STDERR_FILENO;
    pthread_mutex_unlock(&sink.lock);
}

void log_divert(enum log_level level, log_taker *take) {
    threshold = level;
    taker = take;
}

const char *log_level_name(enum log_level level) {
    static const char *const names[] = {"DEBUG", "INFO", "WARN", "ERROR"};
    return names[level];
}

bool log_is_in_file(void) {
    return sink.path != NULL;
}

void log_last_words(const char *line) {
    int fd = sink.fd;
    if (fd != STDERR_FILENO) (void)!write(fd, line, strlen(line));
    (void)!write(STDERR_FILENO, line, strlen(line));
}

/* If a new file cannot be made, the old one goes on growing: lines matter more than its size. */
static void rotate(void) {
    for (int64_t i = sink.files_kept; i > 0; i--) {
        char *from = i > 1 ? mem_printf("%s.%jd", sink.path, (intmax_t)i - 1) : NULL;
        char *to = mem_printf("%s.%jd", sink.path, (intmax_t)i);
        rename(from != NULL ? from : sink.path, to);
        free(from);
        free(to);
    }
    if (sink.files_kept == 0) unlink(sink.path);
    sink.size = 0;
    int fd = open_for_append(sink.path);
    if (fd < 0) return;
    close(sink.fd);
    sink.fd = fd;
}

static void emit(const char *line, size_t size) {
    pthread_mutex_lock(&sink.lock);
    if (sink.path != NULL && sink.size > 0 && sink.size + (int64_t)size > sink.size_max) rotate();
    ssize_t written = write(sink.fd, line, size);
    if (written > 0) sink.size += written;
    pthread_mutex_unlock(&sink.lock);
}

static size_t format_prefix(char *line, size_t room, enum log_level level) {
    int64_t now_ms = clock_wall_ms();
    time_t seconds = now_ms / 1000;
    struct tm local;
    size_t size = strftime(line, room, "%F %T", localtime_r(&seconds, &local));
    return size + (size_t)snprintf(line + size, room - size, ".%03d %s ", (int)(now_ms % 1000),
                                   log_level_name(level));
}

CRK_PRINTF(2, 0) static void write_line(enum log_level level, const char *format, va_list args) {
    char message[LOG_LINE_MAX], line[LOG_LINE_MAX];
    vsnprintf(message, sizeof message, format, args);
    log_taker *take = taker;
    size_t size = take == NULL ? format_prefix(line, sizeof line, level) : 0;
    for (const char *c = message; *c != '\0' && size + sizeof "\\x00\n" < sizeof line; c++) {
        uint8_t byte = (uint8_t)*c;
        if (byte < ' ' || byte == 0x7F)
            size += (size_t)snprintf(line + size, sizeof line - size, "\\x%02x", byte);
        else
            line[size++] = *c;
    }
    line[size] = take != NULL ? '\0' : '\n';
    if (take != NULL)
        take(level, line);
    else
        emit(line, size + 1);
}

void log_write(enum log_level level, const char *format, ...) {
    if (level < threshold) return;
    va_list args;
    va_start(args, format);
    write_line(level, format, args);
    va_end(args);
}

void log_notice(const char *format, ...) {
    va_list args;
    va_start(args, format);
    write_line(LOG_LEVEL_INFO, format, args);
    va_end(args);
}

void log_set_level(enum log_level level) {
    threshold = level;
}

bool log_admit(struct log_limit *limit, enum log_level level) {
    uint64_t second = clock_monotonic_ms() / 1000;
    if (atomic_exchange(&limit->second, second) != second) {
        uint64_t count = atomic_exchange(&limit->count, 0);
        if (count > LOG_BURST_PER_SECOND)
            log_write(level, "left out %ju lines like the next one",
                      (uintmax_t)(count - LOG_BURST_PER_SECOND));
    }
    return atomic_fetch_add(&limit->count, 1) < LOG_BURST_PER_SECOND;
}
