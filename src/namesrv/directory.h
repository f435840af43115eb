/* directory.h: the requests that change and read routes. Each handler's service is the directory.
 * Thread: the NameServer's loop. */
#ifndef CROCKET_NAMESRV_DIRECTORY_H
#define CROCKET_NAMESRV_DIRECTORY_H

#include "common/net/request.h"
#include "namesrv/config.h"
#include "namesrv/kv.h"
#include "namesrv/routes.h"

#define ORDER_TOPIC_NAMESPACE SLICE("ORDER_TOPIC_CONFIG")

struct directory {
    const struct namesrv_config *config;
    struct kv *kv;
    uint64_t started_ms;
    struct routes routes;
    struct timer expiry; /* Due no later than any broker's deadline. */
};

/* directory_changes.c */
request_handler directory_handle_register;
request_handler directory_handle_unregister;
request_handler directory_handle_heartbeat;
request_handler directory_handle_data_version;
request_handler directory_handle_register_topic;
request_handler directory_handle_delete_topic;
request_handler directory_handle_write_perm; /* Wipes or adds, by the request's code. */

/* directory_queries.c */
bool directory_is_warming_up(const struct directory *d, uint64_t now_ms); /* Any thread. */
request_handler directory_handle_route;
request_handler directory_handle_cluster_info;
request_handler directory_handle_member_group;
request_handler directory_handle_all_topics;
request_handler directory_handle_cluster_topics;
request_handler directory_handle_system_topics;
request_handler directory_handle_unit_topics; /* Any of the three lists, by the request's code. */

#endif
