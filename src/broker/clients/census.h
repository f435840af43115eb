/* census.h: every member of every group, for metrics.
 * Thread: any but a loop's, as there may be many. */
#ifndef CROCKET_BROKER_CLIENTS_CENSUS_H
#define CROCKET_BROKER_CLIENTS_CENSUS_H

#include "broker/clients/membership.h"

/* Runs under a lock that heartbeats wait for. */
typedef void member_reader(void *context, const struct member *member);
void clients_for_each(struct clients *clients, member_reader *reader, void *context);

#endif
