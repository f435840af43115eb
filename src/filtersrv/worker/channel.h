/* channel.h: what passes between the daemon and a worker, and the worker's side of it.
 * The daemon writes blocks of a u32 size and bytes to the socket: the source, and then one batch at
 * a time. The worker answers each batch in the shared page, and then writes one byte. Verdicts go
 * to the page one by one, so those before a fatal message outlive the worker. */
#ifndef CROCKET_FILTERSRV_WORKER_CHANNEL_H
#define CROCKET_FILTERSRV_WORKER_CHANNEL_H

#include <stdatomic.h>

#include "common/protocol/script_wire.h"
#include "filtersrv/worker/budget.h"

/* A worker's argv[0]. Its one argument is the script's name, which thus shows in `ps`. */
#define CHANNEL_PROGRAM "mqfiltersrv: script"

enum { CHANNEL_SOCKET_FD = 3, CHANNEL_PAGE_FD = 4 };

struct channel_page {
    struct budget budget;   /* From the daemon. */
    _Atomic uint32_t count; /* Of verdicts. The daemon zeroes it before each batch. */
    uint8_t verdicts[SCRIPT_BATCH_COUNT_MAX];
    crk_error report; /* Its code is an `enum script_outcome`. */
};

/* The whole of a worker's main. Returns when the daemon has gone. */
int channel_serve(const char *name);

#endif
