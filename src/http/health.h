/* health.h: the routes that supervisors and load balancers ask. /healthz says that the daemon is
 * not stuck, so that a restart would not help, and /readyz that it can serve now. Each answers 200
 * and "ok", or 503 and the cause.
 * Thread: an HTTP connection's, and so do the tests run. */
#ifndef CROCKET_HTTP_HEALTH_H
#define CROCKET_HTTP_HEALTH_H

#include "common/net/loop.h"
#include "http/http.h"

enum { HEALTH_LOOP_TIMEOUT_S = 2 };

struct health {
    int (*live)(void *context, crk_error *err);
    int (*ready)(void *context, crk_error *err); /* Asked once `live` passes. NULL adds nothing. */
    void *context;
};

/* Returns false, and leaves the reply alone, if the path is neither of the two. */
bool health_answer(const struct health *health, const struct http_request *request,
                   struct http_reply *reply);
/* For a port that serves nothing else. Its context is a `struct health`. */
http_handler health_handle;

/* A test of liveness: every loop takes a turn within HEALTH_LOOP_TIMEOUT_S. Stop the HTTP server
 * before the loops. */
int health_test_loops(struct loops *loops, crk_error *err);

#endif
