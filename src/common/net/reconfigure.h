/* reconfigure.h: the requests that read and change a daemon's settings while it runs. A change is
 * checked whole, stored, and only then put into effect, all on one thread of this service's own.
 * Thread: the one that made the loops; the handlers, any loop. */
#ifndef CROCKET_COMMON_NET_RECONFIGURE_H
#define CROCKET_COMMON_NET_RECONFIGURE_H

#include "common/base/settings.h"
#include "common/net/request.h"

enum { RECONFIGURE_BODY_MAX = 64 * KIB, RECONFIGURE_PENDING_MAX = 64 };

/* They run on the service's thread. Each may be NULL. */
struct reconfigure_hooks {
    /* Passes a change on to whatever does not read the config at each use. Returns true if it has
     * taken over the reply. */
    bool (*changed)(void *context, const void *before, const struct reply_to *reply_to);
    /* Before the settings are listed: corrects a copy of them, and adds lines to `out`. */
    void (*describe)(void *context, void *copy, struct buf *out);
    void *context;
};

struct reconfigure;

/* Changes the live settings of `config`, which everything else treats as constant. */
struct reconfigure *reconfigure_create(const struct settings_schema *schema, const void *config,
                                       const struct reconfigure_hooks *hooks);
/* While the loops run, but no request arrives any more. Finishes those that have. */
void reconfigure_stop(struct reconfigure *r);
void reconfigure_free(struct reconfigure *r); /* Takes NULL too. */

request_handler reconfigure_handle_update; /* 25, 318 */
request_handler reconfigure_handle_get;    /* 26, 319 */

#endif
