/* courier.h: carries sends to brokers. It waits for routes, tries again within a send's time, and
 * keeps order: of the sends with one order hash in one topic, a lane, one is under way at a time.
 * That holds across retries, and against brokers that handle a connection's requests in parallel.
 * Thread: its state is the loop's. These functions run on any other. */
#ifndef CROCKET_CLIENT_PRODUCER_COURIER_H
#define CROCKET_CLIENT_PRODUCER_COURIER_H

#include "client/core/options.h"
#include "client/core/session.h"
#include "client/producer/outbox.h"
#include "client/trace/trace.h"

/* Borrows them all. */
struct courier *courier_create(struct session *session, const crk_options *options,
                               struct outbox *outbox, struct tracer *tracer);
/* Takes over an admitted send. A blocking one comes back by its semaphore, and the others go to
 * outbox_finish. */
void courier_post(struct courier *c, struct outgoing *o);
/* Blocking. Fails all sends with CRK_ECLOSED, later ones too, except those that await a reply,
 * which do so when the session stops. */
void courier_abort(struct courier *c);
void courier_free(struct courier *c); /* After courier_abort and session_free. */

#endif
