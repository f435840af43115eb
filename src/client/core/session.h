/* session.h: what a producer or a consumer stands on: a loop and its connections, a client id,
 * the routes of its topics, heartbeats, and the requests that brokers make of it.
 * Names: topics and groups are as on the wire, with their namespace, unless a function says so.
 * Thread: as each function says. "Blocking" ones run on any thread but the loop.
 * Life: session_open; session_leave, if there is time; session_stop; session_free. */
#ifndef CROCKET_CLIENT_CORE_SESSION_H
#define CROCKET_CLIENT_CORE_SESSION_H

#include "client/core/namespace.h"
#include "client/core/routes.h"
#include "client/core/status.h"
#include "client/core/threads.h"
#include "common/net/request.h"
#include "common/protocol/json_writer.h"

struct session;

enum session_kind { SESSION_PRODUCER, SESSION_CONSUMER };

/* The session's owner. Each function may be NULL. They run on the loop, not after session_stop, and
 * never from inside a call of the owner's, except `describe` from session_heartbeat_to. */
struct session_role {
    enum session_kind kind;
    /* Adds the members of a consumer's ConsumerData, apart from groupName, to the open object. */
    void (*describe)(void *context, struct json_writer *w);
    /* A broker asks something. Returns as a request_handler; CRK_ENOTSUP, with `err` untouched, for
     * a code that it does not know. A later reply goes through reply_begin on the loop. */
    request_handler *request;
    /* A topic has its first route, or a different one. Borrowed: see topic_route_keep. */
    void (*route_changed)(void *context, const struct topic_route *route);
    /* A broker has accepted the first heartbeat on a connection, so it knows this client. */
    void (*joined)(void *context, const char *address);
    void *context;
};

/* Checks and copies its arguments, which are the user's: `group` has no namespace, and the other
 * two may be NULL. Connects to nothing yet. */
int session_open(const char *name_servers, const char *group, const crk_options *options,
                 const struct session_role *role, struct session **session, crk_error *err);
/* Blocking. Ends the heartbeats and unregisters from the brokers that knew this client. Their
 * answers also show that they have read all that was written before, one-way calls included. */
void session_leave(struct session *s, uint64_t timeout_ms);
/* Blocking; harmless if repeated. Closes the connections: calls under way have failed when it
 * returns, and later ones fail at once, blocking ones too. The loop still runs tasks and timers. */
void session_stop(struct session *s);
/* Stops it, runs the tasks still posted, stops all timers and ends the loop. Takes NULL too. */
void session_free(struct session *s);

/* Any thread. Calls are made with remoting_call on the loop, or remoting_ask off it. */
struct remoting *session_remoting(const struct session *s);
struct loop *session_loop(const struct session *s);
struct routes *session_routes(const struct session *s);
struct slice session_client_id(const struct session *s); /* These three end in a NUL. */
struct slice session_group(const struct session *s);
struct slice session_namespace(const struct session *s); /* Empty for none. */

/* Loop. Has every broker of every known route told of this client, in a moment. From the first
 * request on, heartbeats also go out periodically, to each new broker, and after a connection was
 * lost. A producer's need no first request. Ask again whenever `describe` would say otherwise. */
void session_heartbeat(struct session *s);
/* Loop. The same for one broker, written at once, so ahead of any later call to that address. */
void session_heartbeat_to(struct session *s, const char *address);
/* Blocking. As session_heartbeat, and waits for the answers. Fails, with the last cause, only if
 * there are brokers and none accepted it. */
int session_heartbeat_wait(struct session *s, crk_error *err);

#endif
