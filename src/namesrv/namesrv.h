/* namesrv.h: wires the NameServer together, in the shape that daemon.h asks for.
 * It runs one loop, so routes need no lock. Thread: the main one. */
#ifndef CROCKET_NAMESRV_NAMESRV_H
#define CROCKET_NAMESRV_NAMESRV_H

#include "namesrv/config.h"

int namesrv_start(const void *settings, void **service, crk_error *err);
int namesrv_stop(void *service, crk_error *err);

#endif
