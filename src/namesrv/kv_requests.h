/* kv_requests.h: the requests that read and change the KV config. Changes are written by a worker,
 * in the order received, and answered once they are on the disk.
 * Thread: the NameServer's loop. */
#ifndef CROCKET_NAMESRV_KV_REQUESTS_H
#define CROCKET_NAMESRV_KV_REQUESTS_H

#include "common/net/request.h"
#include "namesrv/kv.h"

enum { KV_PENDING_CHANGES_MAX = 256 };

struct kv_service {
    struct kv *store;
    struct worker *writer;
};

request_handler kv_handle_change; /* Puts or deletes, by the request's code. */
request_handler kv_handle_get;
request_handler kv_handle_list;

#endif
