/* log.h: the daemon's log, one line an event, on stderr until log_open says otherwise.
 * Control characters in a message are escaped, so a peer's text cannot forge a line.
 * Thread: any. */
#ifndef CROCKET_COMMON_BASE_LOG_H
#define CROCKET_COMMON_BASE_LOG_H

#include <stdatomic.h>

#include "common/base/error.h"

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARN, LOG_LEVEL_ERROR };

#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LOG_LEVEL_WARN, __VA_ARGS__)
#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)

/* For events that a peer can cause at will: each place in the code writes at most
 * LOG_BURST_PER_SECOND lines a second, and then says how many it left out. */
#define log_limited(level, ...)                                                                    \
    do {                                                                                           \
        static struct log_limit limit;                                                             \
        if (log_admit(&limit, level)) log_write(level, __VA_ARGS__);                               \
    } while (0)

enum { LOG_BURST_PER_SECOND = 20, LOG_LINE_MAX = 2048 };

struct log_limit {
    _Atomic uint64_t second, count;
};

struct log_options {
    enum log_level level;
    const char *path;       /* NULL or empty for stderr. */
    int64_t file_bytes_max; /* Beyond this, `path` becomes `path`.1, and so on. */
    int64_t files_kept;     /* Rotated files, apart from the current one. */
};

int log_open(const struct log_options *options, crk_error *err);
void log_close(void);
void log_write(enum log_level level, const char *format, ...) CRK_PRINTF(2, 3);
/* An INFO line that is written at any level, for what an operator must be able to trace. */
void log_notice(const char *format, ...) CRK_PRINTF(1, 2);
void log_set_level(enum log_level level);
const char *log_level_name(enum log_level level);
/* For a library: from now on each message goes to `take`, escaped, without a time or a newline. */
typedef void log_taker(enum log_level level, const char *message);
void log_divert(enum log_level level, log_taker *take);
bool log_is_in_file(void);
/* For a signal handler that ends the process: writes `line` as it is, taking no lock. */
void log_last_words(const char *line);
bool log_admit(struct log_limit *limit, enum log_level level);

#endif
