/* local.h: Unix stream sockets, named by a path. Descriptors are non-blocking. Thread: any. */
#ifndef CROCKET_COMMON_NET_LOCAL_H
#define CROCKET_COMMON_NET_LOCAL_H

#include <sys/types.h>

#include "common/base/error.h"
#include "common/base/slice.h"

/* For a setting's `check`: whether the path fits a socket's address. */
int local_check_path(struct slice path, crk_error *err);

/* Succeeds or fails at once. The cause does not repeat the path. */
int local_connect(const char *path, int *fd, crk_error *err);
/* Creates the socket's file and listens once that has `mode`. It replaces a socket on which nobody
 * listens, as a crash leaves one, and nothing else. */
int local_listen(const char *path, mode_t mode, int *fd, crk_error *err);

#endif
