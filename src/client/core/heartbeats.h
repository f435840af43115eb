/* heartbeats.h: keeping a client known to the brokers of its routes. A broker forgets a client
 * whose connection ends, so each lost one is followed by a heartbeat on a new one.
 * Thread: the loop, except for the first and the last. */
#ifndef CROCKET_CLIENT_CORE_HEARTBEATS_H
#define CROCKET_CLIENT_CORE_HEARTBEATS_H

#include "client/core/session.h"

struct heartbeats_options {
    struct remoting *remoting;
    struct routes *routes;
    const struct session_role *role; /* These three are borrowed. */
    struct slice client_id, group;
    uint64_t period_ms, timeout_ms;
};

/* Counts the answers to some calls, for a thread that waits. The loop adds one to `pending` before
 * it makes them, and calls tally_release afterwards. */
struct tally {
    size_t pending, accepted;
    crk_error err; /* The last failure, if its code is not CRK_OK. */
    struct latch finished;
};

void tally_release(struct tally *tally);

struct heartbeats;

struct heartbeats *heartbeats_create(const struct heartbeats_options *options);
/* The first two set a consumer's heartbeats going. `tally` may be NULL. */
void heartbeats_send_all(struct heartbeats *h, struct tally *tally);
void heartbeats_send(struct heartbeats *h, const char *address);
void heartbeats_add_route(struct heartbeats *h, const struct topic_route *route);
void heartbeats_lost(struct heartbeats *h, const struct conn *conn);
/* Sends no more. The second also unregisters wherever there is a connection. */
void heartbeats_stop(struct heartbeats *h);
void heartbeats_leave(struct heartbeats *h, uint64_t timeout_ms, struct tally *tally);
void heartbeats_free(struct heartbeats *h); /* After the loop has ended. */

#endif
