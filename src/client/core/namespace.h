/* namespace.h: a namespace is a prefix, "space%", of topics and groups on the wire. It follows
 * "%RETRY%" and "%DLQ%", and the system's own topics never have one. An empty `space` is none.
 * Thread: any. */
#ifndef CROCKET_CLIENT_CORE_NAMESPACE_H
#define CROCKET_CLIENT_CORE_NAMESPACE_H

#include "common/base/slice.h"

/* Room for any valid name. One that does not fit is cut to a length that is still too long. */
enum { NAMESPACE_NAME_SIZE = 512 };

/* Both return `name` itself if there is nothing to do, and otherwise text that ends in a NUL, in
 * `room`. A name that has the namespace already does not get it twice. */
struct slice namespace_wrap(struct slice space, struct slice name, char room[NAMESPACE_NAME_SIZE]);
struct slice namespace_strip(struct slice space, struct slice name, char room[NAMESPACE_NAME_SIZE]);

#endif
