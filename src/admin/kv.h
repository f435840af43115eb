/* kv.h: the NameServers' store of keys and values. NameServers share nothing, so a change goes to
 * each, even after one has failed, and fails if any did.
 * Thread: any but the client's loop; every call blocks. */
#ifndef CROCKET_ADMIN_KV_H
#define CROCKET_ADMIN_KV_H

#include "client/remoting.h"

#define KV_ORDER_SPACE SLICE("ORDER_TOPIC_CONFIG") /* Its keys are topics. */

/* Appends to `value`. An unknown key is RESULT_QUERY_NOT_FOUND. */
int admin_kv_get(struct remoting *r, struct slice space, struct slice key, struct buf *value,
                 crk_error *err);
int admin_kv_put(struct remoting *r, struct slice space, struct slice key, struct slice value,
                 crk_error *err);
int admin_kv_delete(struct remoting *r, struct slice space, struct slice key, crk_error *err);

int admin_tell_name_servers(struct remoting *r, const struct call *call, crk_error *err);

#endif
