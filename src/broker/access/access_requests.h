/* access_requests.h: requests 50 to 54 and 3001 to 3010, which manage accounts, users and policies.
 * The dispatcher has checked the caller's permission; who may touch a super user is checked here.
 * Thread: the handler runs on a loop, and the work on a thread that starts with the first one. */
#ifndef CROCKET_BROKER_ACCESS_ACCESS_REQUESTS_H
#define CROCKET_BROKER_ACCESS_ACCESS_REQUESTS_H

#include "access/access.h"
#include "broker/commit_wait.h"
#include "broker/role.h"

struct access_requests;

struct access_requests_needs {
    struct access *access;
    struct role *role;
    struct store *store;
    struct commit_wait *commit_wait;
    const char *cluster_name, *broker_name, *address; /* These outlive the service. */
};

struct access_requests *access_requests_create(const struct access_requests_needs *needs);
/* Finishes what is queued, while the loops still run. Later requests are refused. */
void access_requests_stop(struct access_requests *service);
void access_requests_free(struct access_requests *service); /* Both take NULL. */

request_handler access_requests_handle; /* For all fifteen codes. */

#endif
