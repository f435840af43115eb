/* recall.h: recalling a timer message, by appending a marker that cancels it.
 * Thread: the request's loop. */
#ifndef CROCKET_BROKER_TIMERS_RECALL_H
#define CROCKET_BROKER_TIMERS_RECALL_H

#include "broker/relay/relay.h"
#include "common/net/request.h"

struct broker_config;
struct commit_wait;
struct recalls;

struct recalls *recalls_create(const struct broker_config *config, const struct relay_needs *needs,
                               struct commit_wait *commit_wait);
void recalls_free(struct recalls *recalls);

request_handler recalls_handle; /* 370 */

#endif
