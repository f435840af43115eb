/* watch.h: a descriptor's readiness, level-triggered. Unlike a libuv handle it can be freed at
 * once, even by its own callback.
 * Thread: its loop. */
#ifndef CROCKET_COMMON_NET_WATCH_H
#define CROCKET_COMMON_NET_WATCH_H

#include "common/net/loop.h"

enum { WATCH_READ = UV_READABLE, WATCH_WRITE = UV_WRITABLE, WATCH_ERROR = 0x100 };

struct watch;

/* After WATCH_ERROR nothing is watched for, until the next watch_set. */
typedef void watch_callback(void *context, int events);

int watch_create(struct loop *loop, int fd, watch_callback *ready, void *context,
                 struct watch **watch, crk_error *err);
/* Costs a system call only if `events` differ from the last. */
void watch_set(struct watch *watch, int events);
/* Before the descriptor is closed. Takes NULL too. */
void watch_free(struct watch *watch);

#endif
