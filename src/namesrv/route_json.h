/* route_json.h: routes and brokers as reply bodies. Broker ids are the keys of a map, which older
 * clients get bare, {0:"host:port"}, and newer ones quoted. Does no I/O. */
#ifndef CROCKET_NAMESRV_ROUTE_JSON_H
#define CROCKET_NAMESRV_ROUTE_JSON_H

#include "namesrv/routes.h"

struct route_view {
    bool quoted_ids;
    bool acting_masters;     /* Shows a willing slave in the place of a missing master. */
    struct slice zone;       /* Unless empty, leaves out the live masters of other zones. */
    struct slice order_conf; /* Or SLICE_NONE. */
};

void route_json_topic(struct buf *out, const struct route_topic *topic,
                      const struct route_view *view);
void route_json_clusters(struct buf *out, const struct routes *routes, bool quoted_ids);
/* An unknown name has no members. */
void route_json_members(struct buf *out, const struct routes *routes, struct slice cluster,
                        struct slice name, bool quoted_ids);

#endif
