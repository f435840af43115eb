/* lookup.h: resolving a name without blocking the loop. Each look-up has a short-lived thread that
 * nobody waits for, so a silent name server delays neither other names nor a shutdown.
 * Thread: its loop. Cancel any that is under way before loops_free. */
#ifndef CROCKET_COMMON_NET_LOOKUP_H
#define CROCKET_COMMON_NET_LOOKUP_H

#include "common/net/endpoint.h"
#include "common/net/loop.h"

struct lookup;

/* Called once, never from inside lookup_start, and the look-up is then gone. Either `found` or
 * `err` is NULL. */
typedef void lookup_callback(void *context, const struct endpoints *found, const crk_error *err);

struct lookup *lookup_start(struct loop *loop, const struct address *address, lookup_callback *done,
                            void *context);
void lookup_cancel(struct lookup *lookup); /* Takes NULL too. */

#endif
