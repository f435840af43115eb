/* assign.h: tells a consumer that leaves balancing to the broker which queues to consume, on all
 * of the topic's brokers, and whether to pull or to pop them.
 * Thread: the one that made the loops; the handler runs on any loop. */
#ifndef CROCKET_BROKER_ASSIGN_ASSIGN_H
#define CROCKET_BROKER_ASSIGN_ASSIGN_H

#include "common/net/request.h"

enum { ASSIGN_QUEUES_MAX = 128 * 1024 }; /* Of one topic, over all brokers. */

struct assign;
struct broker_config;
struct clients;
struct modes;

struct assign *assign_create(const struct broker_config *config, struct loops *loops,
                             struct modes *modes, struct clients *clients);
void assign_stop(struct assign *assign); /* While the loops run, but no request arrives. */
void assign_free(struct assign *assign);

request_handler assign_handle_query; /* REQ_QUERY_ASSIGNMENT */

#endif
