/* backlog.h: the requests that wait for the disk, which stand in for the queues of Apache's thread
 * pools. There is one set for the process.
 * Thread: a loop publishes its own; any thread may read. */
#ifndef CROCKET_BROKER_STATUS_BACKLOG_H
#define CROCKET_BROKER_STATUS_BACKLOG_H

#include "common/net/loop.h"

enum backlog_kind {
    BACKLOG_SENDS, /* Held while the store pushes back. */
    BACKLOG_PULLS, /* Their messages are not in memory. */
    BACKLOG_KINDS,
};

struct backlog {
    uint64_t count, longest_wait_ms;
};

/* `since_ms` is when the oldest began to wait, on the loop's clock. */
void backlog_publish(const struct loop *loop, enum backlog_kind kind, size_t count,
                     uint64_t since_ms);
struct backlog backlog_of(enum backlog_kind kind);

#endif
