/* pull.h: consumers' pulls. One that finds messages is answered from the mapped log without leaving
 * its loop; one that finds none may wait in the parking; one that needs the disk goes to a reader's
 * thread. Stop the parking and the readers to have every pull under way answered.
 * Thread: a loop, apart from create and free. */
#ifndef CROCKET_BROKER_PULL_PULL_H
#define CROCKET_BROKER_PULL_PULL_H

#include "common/net/request.h"

struct pull_needs {
    const struct broker_config *config;
    struct store *store;
    struct readers *readers;
    struct parking *parking;
    struct topics *topics;
    struct groups *groups;
    struct clients *clients;
    struct offsets *offsets;
    struct bitmaps *bitmaps;
    struct scripts *scripts;
    struct role *role;
    struct master *master;
    struct commit_wait *commit_wait;
};

struct pulls;

struct pulls *pulls_create(const struct pull_needs *needs);
void pulls_free(struct pulls *pulls); /* After loops_free. */

request_handler pulls_handle_pull;         /* REQ_PULL_MESSAGE and REQ_LITE_PULL_MESSAGE */
request_handler pulls_handle_check_filter; /* REQ_CHECK_CLIENT_CONFIG */

#endif
