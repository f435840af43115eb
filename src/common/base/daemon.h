/* daemon.h: what every daemon does around its own work: flags, the config file, the log, the pid
 * file, resource limits and signals.
 * Thread: the main one, unless a function says "any thread". */
#ifndef CROCKET_COMMON_BASE_DAEMON_H
#define CROCKET_COMMON_BASE_DAEMON_H

#include "common/base/settings.h"

/* Part of the settings of every daemon that listens on TCP. The file that makes the rows includes
 * common/net/address.h. */
#define DAEMON_SETTINGS(X)                                                                         \
    X(TEXT, bind_address, "bindAddress", "0.0.0.0",                                                \
      "Address or host name to listen on. 0.0.0.0 and :: take both IPv4 and IPv6.",                \
      .check = address_check_host)                                                                 \
    X(INT, idle_timeout_s, "serverChannelMaxIdleTimeSeconds", "120",                               \
      "Closes a connection that has had no traffic for this many seconds; 0 never does.",          \
      .max = INT32_MAX)                                                                            \
    LOG_SETTINGS(X)

/* Part of every daemon's settings. The choices of logLevel follow `enum log_level`. */
#define LOG_SETTINGS(X)                                                                            \
    X(LIVE_CHOICE, log_level, "logLevel", "info", "The least serious events that are logged.",     \
      .choices = "debug|info|warn|error")                                                          \
    X(PATH, log_file, "logFile", "", "File to log to. Without one, the log is standard error.")    \
    X(INT, log_file_size_max, "logFileMaxSize", "134217728",                                       \
      "Size in bytes at which logFile becomes logFile.1, and so on.", .min = 4096,                 \
      .max = INT64_MAX)                                                                            \
    X(INT, log_files_kept, "logFileMaxBackups", "10", "Rotated log files to keep.", .max = 1000)

struct daemon {
    const char *name;    /* "mqbroker" */
    const char *summary; /* One line for --help. */
    const struct settings_schema *schema;
    /* For --check: what `start` would refuse, as far as that shows without a port or a store. May
     * be NULL. */
    int (*check)(const void *config, crk_error *err);
    /* `config` outlives the service. On failure nothing is left to stop. The service calls
     * daemon_ready, now or later. */
    int (*start)(const void *config, void **service, crk_error *err);
    /* Follows SIGTERM or SIGINT, and frees the service even if it fails. */
    int (*stop)(void *service, crk_error *err);
    /* Follows daemon_summon, and may replace the service. A failure frees it, and ends the process.
     * May be NULL. */
    int (*attend)(void **service, crk_error *err);
};

/* The whole of main. A daemon with a namesrvAddr setting also takes -n. Returns 0, 1 for a failure
 * or 2 for a bad command line. */
int daemon_main(const struct daemon *daemon, int argc, char **argv);

/* Any thread. Prints the line that says the daemon is serving, and tells systemd, only once.
 * Scripts wait for it, so it must contain "boot success". */
void daemon_ready(const char *format, ...) CRK_PRINTF(1, 2);

/* Any thread. Has the main thread call `attend`, which must also expect calls without a reason. */
void daemon_summon(void);
/* For a long `start`: whether a signal to stop is waiting. */
bool daemon_is_stopping(void);

#endif
