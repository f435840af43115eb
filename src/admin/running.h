/* running.h: what a consumer says about itself, when asked through a broker.
 * Ownership: a zeroed struct is empty; free it after a failure too.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_RUNNING_H
#define CROCKET_ADMIN_RUNNING_H

#include "admin/connections.h"
#include "admin/document.h"
#include "common/protocol/message_queue.h"

struct held_queue {
    struct message_queue queue;
    bool popped;               /* Read by POP, so that other members may hold it too. */
    const struct json *detail; /* Its ProcessQueueInfo or PopProcessQueueInfo. */
};

struct running_info {
    struct document document; /* The whole ConsumerRunningInfo, which `queues` borrow from. */
    struct topic_subscriptions subscriptions; /* This member's own. */
    struct held_queue *queues;                /* By topic, broker and id. */
    size_t queue_count;
};

/* `address` is a broker that the client is connected to. Some clients never answer. */
int admin_running_info(struct remoting *r, const char *address, struct slice group,
                       const char *client_id, bool with_stacks, struct running_info *info,
                       crk_error *err);
void running_info_free(struct running_info *info);

/* Such as "PROP_CONSUME_TYPE"; NONE if absent. */
struct slice running_info_property(const struct running_info *info, const char *key);

/* Into the open object: "properties":{}, "subscriptions":[], "queues":[{"topic", "brokerName",
 * "queueId", "popped", "detail":{}}], "rates":{TOPIC:{}} and, if it was asked for, "jstack". */
void running_info_write_json(const struct running_info *info, struct json_writer *w);

#endif
