/* status.h: the broker's figures for admin tools, under Apache's names. Figures that describe parts
 * which Crocket does not have are left out, unless tools need them: see docs/metrics.md.
 * Thread: a loop, apart from create and free. */
#ifndef CROCKET_BROKER_STATUS_STATUS_H
#define CROCKET_BROKER_STATUS_STATUS_H

#include "common/net/request.h"

struct bitmaps;
struct broker_config;
struct expiry;
struct readers;
struct status;
struct store;
struct timers;

struct status_needs {
    const struct broker_config *config;
    struct store *store;
    struct readers *readers;
    const struct expiry *expiry;
    struct bitmaps *bitmaps;
    struct timers *timers;
};

struct status *status_create(const struct status_needs *needs);
void status_free(struct status *status); /* After readers_stop. */

request_handler status_handle_runtime_info; /* REQ_GET_BROKER_RUNTIME_INFO */
request_handler status_handle_stats;        /* REQ_VIEW_BROKER_STATS_DATA */

#endif
