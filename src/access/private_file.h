/* private_file.h: files that hold secrets. Calls block. Thread: any, one writer for each path. */
#ifndef CROCKET_ACCESS_PRIVATE_FILE_H
#define CROCKET_ACCESS_PRIVATE_FILE_H

#include "common/base/file.h"

/* Warns if every user of the machine may read it. Free `into` with access_wipe. */
int private_file_load(const char *path, struct buf *into, crk_error *err);
/* Atomically and durably, with mode 0600. Refuses what is too large to load again. */
int private_file_replace(const char *path, struct slice content, crk_error *err);

#endif
