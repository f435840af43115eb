/* daemon_flags.h: a daemon's command line. */
#ifndef CROCKET_COMMON_BASE_DAEMON_FLAGS_H
#define CROCKET_COMMON_BASE_DAEMON_FLAGS_H

#include "common/base/daemon.h"

enum daemon_action { ACTION_RUN, ACTION_PRINT, ACTION_CHECK, ACTION_HELP, ACTION_VERSION };

struct daemon_flags {
    enum daemon_action action;
    const char *config_path, *namesrv_addr; /* In argv, or NULL. */
};

int daemon_flags_parse(const struct daemon *daemon, int argc, char **argv,
                       struct daemon_flags *flags, crk_error *err);
void daemon_flags_help(const struct daemon *daemon, struct buf *out);

#endif
