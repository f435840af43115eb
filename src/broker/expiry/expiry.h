/* expiry.h: runs the store's retention by the broker's settings, and counts the messages that it
 * deletes before a group has consumed them. On a slave, age alone deletes nothing that the master
 * still has.
 * Thread: the one that made the loops, apart from the count and the handlers. */
#ifndef CROCKET_BROKER_EXPIRY_EXPIRY_H
#define CROCKET_BROKER_EXPIRY_EXPIRY_H

#include "common/net/request.h"

struct broker_config;
struct expiry;
struct offsets;
struct retention_holder;
struct role;
struct store;

struct expiry *expiry_create(const struct broker_config *config, struct store *store,
                             struct offsets *offsets, struct role *role);
/* Before expiry_start, for a service whose pending records must stay. */
void expiry_add_holder(struct expiry *expiry, const struct retention_holder *holder);
/* The same for one that runs only on a master. A slave does not ask it: its master has. */
void expiry_add_master_holder(struct expiry *expiry, const struct retention_holder *holder);
void expiry_start(struct expiry *expiry); /* After offsets_start. */
/* The thread that changes settings. Starts a round under the new ones. */
void expiry_reconfigure(struct expiry *expiry, const struct broker_config *config);
void expiry_stop(struct expiry *expiry);
void expiry_free(struct expiry *expiry); /* Before the offsets. */

/* Since the start, counting a message once for each group that missed it. */
int64_t expiry_unconsumed_total(const struct expiry *expiry);

request_handler expiry_handle_delete_segments; /* 329 */
request_handler expiry_handle_clean_queues;    /* 306 */

#endif
