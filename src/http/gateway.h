/* gateway.h: a port whose connections follow the daemon's TLS settings, relayed in the clear to a
 * socket in this process. libmicrohttpd's own TLS is another library's, with other settings.
 * Thread: any one; each connection has a thread of its own. */
#ifndef CROCKET_HTTP_GATEWAY_H
#define CROCKET_HTTP_GATEWAY_H

#include "common/net/address.h"

struct gateway;

/* Takes over `fd`, the inner end of a new connection. Called on the gateway's thread. */
typedef void gateway_callback(void *context, int fd);

int gateway_open(const struct address *address, gateway_callback *connected, void *context,
                 struct gateway **gateway, crk_error *err);
void gateway_close(struct gateway *gateway); /* Ends every connection. Takes NULL too. */

#endif
