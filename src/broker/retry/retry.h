/* retry.h: a consumer sends back a message that it failed on. A copy goes to its group's retry
 * topic after a delay or, once the retries are used up, to the dead-letter topic at once.
 * Thread: any loop, apart from create and free. */
#ifndef CROCKET_BROKER_RETRY_RETRY_H
#define CROCKET_BROKER_RETRY_RETRY_H

#include "broker/relay/relay.h"
#include "common/net/request.h"

struct retry_needs {
    const struct broker_config *config;
    struct relay_needs relay;
    struct groups *groups;
    struct readers *readers;
    struct commit_wait *commit_wait;
    struct commit_wait *slave_wait; /* Or NULL. */
};

struct retry;

struct retry *retry_create(const struct retry_needs *needs);
void retry_free(struct retry *retry); /* After loops_free. Takes NULL too. */

request_handler retry_handle_send_back; /* REQ_CONSUMER_SEND_MSG_BACK */

#endif
