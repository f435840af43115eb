/* query.h: finding messages by key, unique id or tag. Thread: any loop. */
#ifndef CROCKET_BROKER_QUERY_QUERY_H
#define CROCKET_BROKER_QUERY_QUERY_H

#include "broker/config.h"
#include "broker/readers/readers.h"

struct query *query_create(const struct broker_config *config, struct store *store,
                           struct readers *readers);
void query_free(struct query *query);

request_handler query_handle; /* REQ_QUERY_MESSAGE */

#endif
