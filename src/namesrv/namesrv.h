/* namesrv.h: wires the NameServer together, in the shape that daemon.h asks for.
 * It runs one loop, so routes need no lock. Thread: the main one. */
#ifndef CROCKET_NAMESRV_NAMESRV_H
#define CROCKET_NAMESRV_NAMESRV_H

#include "http/health.h"
#include "namesrv/config.h"

/* Leaves daemon_ready to the caller, which may have more to start. */
int namesrv_start(const void *settings, void **service, crk_error *err);
int namesrv_stop(void *service, crk_error *err);

/* For another HTTP server, which must stop before the service does. */
const struct health *namesrv_health(void *service);

#endif
