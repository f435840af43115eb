/* dial.h: making a TCP connection: resolve the name, then try each of its addresses in turn.
 * Thread: its loop. Cancel any that is under way before loops_free. */
#ifndef CROCKET_COMMON_NET_DIAL_H
#define CROCKET_COMMON_NET_DIAL_H

#include "common/net/address.h"
#include "common/net/loop.h"

enum { DIAL_TIMEOUT_MS = 3000 }; /* For each address. */

struct dial;

/* Called once, never from inside dial_start, and the dial is then gone. It takes over `fd`, which
 * is connected to `peer`, unless `err` gives the last cause of failure. */
typedef void dial_callback(void *context, int fd, const struct host *peer, const crk_error *err);

struct dial *dial_start(struct loop *loop, const struct address *address, dial_callback *done,
                        void *context);
void dial_cancel(struct dial *dial); /* Takes NULL too. */

#endif
