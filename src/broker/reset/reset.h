/* reset.h: moves a group's offsets in a topic, to a time or an exact offset. The reply comes once
 * that is on disk. Live consumers learn of it from their next pull or, with
 * useServerSideResetOffset off, from a request in their own client's dialect.
 * Thread: a loop, apart from create and free. */
#ifndef CROCKET_BROKER_RESET_RESET_H
#define CROCKET_BROKER_RESET_RESET_H

#include "common/net/request.h"

struct reset_needs {
    const struct broker_config *config;
    struct loops *loops;
    struct store *store;
    struct readers *readers;
    struct parking *parking;
    struct topics *topics;
    struct groups *groups;
    struct clients *clients;
    struct offsets *offsets;
};

struct resets;

struct resets *resets_create(const struct reset_needs *needs);
void resets_free(struct resets *resets); /* After readers_stop. */

request_handler resets_handle_reset; /* REQ_INVOKE_BROKER_TO_RESET_OFFSET */
request_handler resets_handle_clone; /* REQ_CLONE_GROUP_OFFSET */

#endif
