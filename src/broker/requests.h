/* requests.h: the table of the requests that the broker serves, and the one place that dispatches
 * them.
 * Thread: any loop may dispatch; the dispatcher is read-only once made. */
#ifndef CROCKET_BROKER_REQUESTS_H
#define CROCKET_BROKER_REQUESTS_H

#include "broker/services.h"
#include "common/net/request.h"

struct dispatcher;

/* The services are all created by now. Release with free(). */
struct dispatcher *dispatcher_create(const struct services *services);
void dispatcher_handle(const struct dispatcher *dispatcher, struct conn *conn,
                       const struct frame *frame);

#endif
