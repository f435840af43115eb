/* topics.h: listing, creating, changing and deleting topics.
 * Thread: any but the client's loop; every call blocks. */
#ifndef CROCKET_ADMIN_TOPICS_H
#define CROCKET_ADMIN_TOPICS_H

#include "admin/names.h"
#include "client/route.h"
#include "common/protocol/json_writer.h"

struct topic_spec {
    struct slice name;
    int32_t read_queues, write_queues, perm;
    bool order, unit, has_unit_sub;
    struct slice attributes; /* Edits, such as "+message.type=FIFO,-reserve.time". */
};

int32_t topic_spec_sys_flag(const struct topic_spec *spec);
/* Writes the members topic, readQueueNums, writeQueueNums, perm, topicSysFlag, order and any edits
 * as attributes. */
void topic_spec_write_json(const struct topic_spec *spec, struct json_writer *w);

/* The topic's config on one broker, as a spec that borrows `topic` and edits no attributes. */
int admin_topic_config(struct remoting *r, const char *address, const char *topic,
                       struct topic_spec *spec, crk_error *err);

/* Creates the topic on one broker, or replaces its config there. */
int admin_topic_update(struct remoting *r, const char *address, const struct topic_spec *spec,
                       crk_error *err);

/* Tells every NameServer that the topic has its write queues on each of `brokers`, so that a key
 * keeps its queue while a broker is down. Other brokers' entries stay if `keep_others` is set.
 * `conf`, which starts empty, receives what was stored, such as "broker-a:8;broker-b:8". */
int admin_topic_set_order(struct remoting *r, const struct topic_spec *spec,
                          const struct route_broker *brokers, size_t count, bool keep_others,
                          struct buf *conf, crk_error *err);

int admin_topic_delete(struct remoting *r, const char *address, struct slice topic, crk_error *err);
/* Makes every NameServer forget the topic's queues in one cluster. */
int admin_topic_delete_route(struct remoting *r, struct slice cluster, struct slice topic,
                             crk_error *err);

int admin_topic_list(struct remoting *r, struct names *topics, crk_error *err);
/* The groups that consume the topic on any broker of its route. */
int admin_topic_groups(struct remoting *r, struct slice topic, const struct route *route,
                       struct names *groups, crk_error *err);

#endif
