/* status.h: the broker's figures for admin tools, under Apache's names. Figures that describe parts
 * which Crocket does not have, such as thread pools, are left out.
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

struct status *status_create(const struct broker_config *config, struct store *store,
                             struct readers *readers, const struct expiry *expiry,
                             struct bitmaps *bitmaps);
void status_free(struct status *status); /* After readers_stop. */

request_handler status_handle_runtime_info; /* REQ_GET_BROKER_RUNTIME_INFO */

#endif
