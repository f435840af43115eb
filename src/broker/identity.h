/* identity.h: the address by which others know this broker. If brokerIP1 is a name that does not
 * resolve yet, a thread of its own keeps trying.
 * Thread: any, apart from create and free. */
#ifndef CROCKET_BROKER_IDENTITY_H
#define CROCKET_BROKER_IDENTITY_H

#include "broker/config.h"
#include "common/protocol/record.h"

struct identity;

struct identity *identity_create(const struct broker_config *config); /* May block on a look-up. */
void identity_free(struct identity *identity);

/* "host:port" for routes, with brokerIP1 as it was written. Lasts as long as the identity. */
const char *identity_address(const struct identity *identity);
/* Likewise, with brokerIP2 and haListenPort: the registration's haServerAddr. */
const char *identity_replication_address(const struct identity *identity);

/* The store host of records and message ids, at the cost of one atomic load. Until brokerIP1 has
 * resolved, fails with RESULT_SERVICE_NOT_AVAILABLE and the cause. */
int identity_store_host(struct identity *identity, struct host *host, crk_error *err);

#endif
