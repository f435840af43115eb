/* remoting.h: a client's loop, and its connections to servers by address. Each is dialled when a
 * call first needs it and kept until the end.
 * Thread: the asynchronous functions run on the client's loop, and so do their callbacks. The
 * blocking ones, remoting_create and remoting_free run on any other thread. */
#ifndef CROCKET_CLIENT_REMOTING_H
#define CROCKET_CLIENT_REMOTING_H

#include "client/call.h"

struct remoting;

struct remoting_options {
    const char *name_servers;      /* "host:port;host:port". NULL or empty if none is needed. */
    struct conn_handlers handlers; /* For requests from servers, and closed connections. */
    struct peer_security security; /* What it points to outlives the remoting. */
    /* For the NameServers, if they are to be treated otherwise. Copied. */
    const struct peer_security *name_server_security;
};

int remoting_create(const struct remoting_options *options, struct remoting **r, crk_error *err);
void remoting_free(struct remoting *r); /* Calls under way fail with CRK_ENET. Takes NULL too. */
struct loop *remoting_loop(struct remoting *r); /* Any thread. */
/* Any thread. The NameServers as "host:port", for requests that must reach each of them. */
size_t remoting_name_server_count(const struct remoting *r);
const char *remoting_name_server(const struct remoting *r, size_t index);

/* Asynchronous. `address` is "host:port". On CRK_OK, `done` is called later, exactly once. */
int remoting_call(struct remoting *r, const char *address, const struct call *call,
                  reply_callback *done, void *context, crk_error *err);
/* Asynchronous. Asks the NameServer that last answered, and then each other in turn, until one
 * replies; each has the call's whole time-out. `call` and what it borrows must last until `done`.
 */
int remoting_call_name_server(struct remoting *r, const struct call *call, reply_callback *done,
                              void *context, crk_error *err);

/* On the loop. Whether there is a connection, or one is being made. */
bool remoting_is_connected(const struct remoting *r, const char *address);
bool remoting_leads_to(const struct remoting *r, const char *address, const struct conn *conn);
size_t remoting_backlog(const struct remoting *r, const char *address); /* On the loop. Unsent. */
/* On the loop. Ends a connection that seems dead, so that the next call dials again. */
void remoting_hang_up(struct remoting *r, const char *address);
/* On the loop, but not in a reply's callback. Calls under way fail, and so do all later ones. */
void remoting_shut(struct remoting *r);

/* Blocking. A NULL `address` stands for the NameServers, as above. On CRK_OK `*reply` holds the
 * reply, whatever its result, and the caller frees it with free(). Otherwise it is NULL. */
int remoting_exchange(struct remoting *r, const char *address, const struct call *call,
                      struct frame **reply, crk_error *err);
/* Blocking. As remoting_exchange, but a result other than RESULT_OK fails as in call_refused.
 * `reply` may be NULL. */
int remoting_ask(struct remoting *r, const char *address, const struct call *call,
                 struct frame **reply, crk_error *err);

#endif
