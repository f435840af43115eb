/* reseed.h: saving what only this slave holds, before it starts again empty.
 * Thread: the follower's, while nothing is being copied. */
#ifndef CROCKET_BROKER_REPLICATION_RESEED_H
#define CROCKET_BROKER_REPLICATION_RESEED_H

#include "broker/replication/master.h"
#include "broker/replication/sink.h"
#include "broker/role.h"

struct saved_tail {
    int64_t offset, size;
    char *path; /* NULL if there was nothing to save. The caller frees it. */
};

/* Saves, under crocket/diverged/, all that follows the last record which the master is known to
 * have too. */
int reseed_save_tail(const struct sink_needs *needs, const struct master_addresses *master,
                     enum master_kind kind, struct saved_tail *saved, crk_error *err);

#endif
