/* pid_file.h: how mqshutdown finds a daemon: a file NAME.PID.pid, which holds the process id, in
 * $CROCKET_RUN_DIR or else ~/.crocket/run. The process keeps it locked with flock until it exits,
 * so a file left by a crash can never get another process signalled. */
#ifndef CROCKET_COMMON_BASE_PID_FILE_H
#define CROCKET_COMMON_BASE_PID_FILE_H

#include "common/base/error.h"

/* Returns the path for pid_file_remove, or NULL with the cause. */
char *pid_file_create(const char *name, crk_error *err);
void pid_file_remove(char *path); /* Frees it. Takes NULL too. */

#endif
