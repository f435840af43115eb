/* send.h: storing producers' messages. A send is parsed (parse.h), given its queue (place.h),
 * diverted if it must wait (kind.h, divert.h), and then appended and answered with the others of
 * its turn (outbox.h). Thread: any loop, unless a function says otherwise. */
#ifndef CROCKET_BROKER_SEND_SEND_H
#define CROCKET_BROKER_SEND_SEND_H

#include "common/net/request.h"

struct broker_config;
struct commit_wait;
struct groups;
struct identity;
struct locks;
struct replicas;
struct store;
struct topics;

/* Each outlives the service. */
struct send_needs {
    const struct broker_config *config;
    struct store *store;
    struct commit_wait *commit_wait;
    struct topics *topics;
    struct identity *identity;
    struct groups *groups;
    struct locks *locks;
    struct replicas *replicas; /* Stop its replicas before loops_free. */
};

struct send;

struct send *send_create(struct loops *loops, const struct send_needs *needs);
void send_free(struct send *send); /* After loops_free. */
/* Any thread. For the store observer's `progress`. */
void send_progress(struct send *send);
/* What waits for enough slaves to hold a readable offset, or NULL if sends wait for none. */
struct commit_wait *send_slave_wait(const struct send *send);

struct send_receipt {
    int32_t queue_id;
    struct host store_host;
};

/* Checks the request as a send and, if `store` is set, stores it as a one-way send. The caller
 * answers it. Only a message that is not stored may be empty. */
int send_unanswered(struct send *send, const struct request *request, bool store,
                    struct send_receipt *receipt, crk_error *err);

request_handler send_handle; /* REQ_SEND_MESSAGE, REQ_SEND_MESSAGE_V2, REQ_SEND_BATCH_MESSAGE */

#endif
