/* ack.h: ending or changing the time for which a popped message is hidden.
 * Thread: blocking, so any but the loop. */
#ifndef CROCKET_CLIENT_POP_ACK_H
#define CROCKET_CLIENT_POP_ACK_H

#include "client/consumer/consumer.h"
#include "client/pop/handle.h"

/* `topic` is the one that was popped, with its namespace. */
int pop_acknowledge(crk_consumer *c, struct slice topic, const struct pop_handle *handle,
                    crk_error *err);

#endif
