/* spawn.h: starts this program again as a worker. A fresh image holds nothing of the daemon's
 * memory, and so no other script's messages. Thread: any. */
#ifndef CROCKET_FILTERSRV_SPAWN_H
#define CROCKET_FILTERSRV_SPAWN_H

#include <sys/types.h>

#include "filtersrv/worker/channel.h"

/* The caller reaps the process, closes the non-blocking socket and unmaps the page. */
struct spawned {
    pid_t pid;
    int fd;
    struct channel_page *page;
};

int spawn_worker(const char *name, const struct budget *budget, struct spawned *child,
                 crk_error *err);

#endif
