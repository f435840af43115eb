/* unwritten.h: one-way sends whose bytes are still in a connection's output. No reply tells when
 * they have left, yet until then they must count against the send buffer, and hold up a flush.
 * Thread: the loop. */
#ifndef CROCKET_CLIENT_PRODUCER_UNWRITTEN_H
#define CROCKET_CLIENT_PRODUCER_UNWRITTEN_H

#include "client/producer/outgoing.h"
#include "common/base/table.h"

/* Zeroed, with the first two set, it is ready. */
struct unwritten {
    struct remoting *remoting;
    /* Once the send has been written, or dropped with its connection, or is past its deadline. */
    void (*release)(struct outgoing *o);
    struct table lines; /* By address. */
    struct timer timer;
};

void unwritten_add(struct unwritten *u, struct outgoing *o); /* Just after its call. */
void unwritten_release_all(struct unwritten *u);             /* And frees what it holds. */

#endif
