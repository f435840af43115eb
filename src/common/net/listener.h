/* listener.h: a listening TCP socket that hands over what it accepts. When descriptors run out,
 * new connections wait in the kernel's queue until there are some again.
 * Thread: its loop. */
#ifndef CROCKET_COMMON_NET_LISTENER_H
#define CROCKET_COMMON_NET_LISTENER_H

#include "common/net/address.h"
#include "common/net/loop.h"

struct listener;

/* Takes over `fd`, which is non-blocking. */
typedef void accept_callback(void *context, int fd, const struct host *peer);

/* Any thread. A listening, non-blocking socket. A wildcard takes both families where the machine
 * has IPv6. Blocks to resolve a name. */
int listener_bind(const struct address *address, int *fd, crk_error *err);
/* Binds as above. */
int listener_open(struct loop *loop, const struct address *address, accept_callback *accepted,
                  void *context, struct listener **listener, crk_error *err);
/* Takes over `fd`, a listening socket of any kind, even on failure. */
int listener_adopt(struct loop *loop, int fd, const char *name, accept_callback *accepted,
                   void *context, struct listener **listener, crk_error *err);
void listener_close(struct listener *listener); /* Before loops_free. */

#endif
