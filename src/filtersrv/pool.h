/* pool.h: a queue of requests and a worker for each script, which is a name with a source. A worker
 * starts with the first request, and goes when it has been idle or its place is needed.
 * Thread: the loop. Zeroed, with `loop` and `config` set, it is empty. */
#ifndef CROCKET_FILTERSRV_POOL_H
#define CROCKET_FILTERSRV_POOL_H

#include "common/base/table.h"
#include "common/net/request.h"
#include "common/protocol/script_wire.h"
#include "filtersrv/config.h"

struct pool {
    struct loop *loop;
    const struct filtersrv_config *config;
    struct table scripts;
};

/* Answers a check or a run, now or within SCRIPT_CALL_TIMEOUT_MS. */
void pool_handle(struct pool *pool, const struct request *request);
/* Refuses what is unanswered and ends the workers. Before the loop stops. */
void pool_close(struct pool *pool);

#endif
