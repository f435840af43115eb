/* filtersrv.h: mqfiltersrv's wiring: one loop, the socket and the pool of workers. No script runs
 * in this process. Thread: the main one. The functions are those of `struct daemon`. */
#ifndef CROCKET_FILTERSRV_FILTERSRV_H
#define CROCKET_FILTERSRV_FILTERSRV_H

#include "filtersrv/config.h"

int filtersrv_start(const void *settings, void **service, crk_error *err);
int filtersrv_stop(void *service, crk_error *err);

#endif
