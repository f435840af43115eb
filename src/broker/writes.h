/* writes.h: the requests that only a master serves, and what a slave answers instead.
 * Thread: any. */
#ifndef CROCKET_BROKER_WRITES_H
#define CROCKET_BROKER_WRITES_H

#include "common/net/request.h"

/* The handler that stands in on a slave, whose service is the `struct role`; or NULL if a slave
 * serves the request as a master does. */
request_handler *writes_stand_in(int32_t code);

#endif
