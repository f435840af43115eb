/* groups.h: consumer groups and their configs.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_GROUPS_H
#define CROCKET_ADMIN_GROUPS_H

#include "admin/document.h"
#include "admin/names.h"
#include "client/route.h"

bool group_is_system(struct slice group); /* One that brokers make for themselves and for tools. */

/* The groups that any of `brokers` has a config for, sorted, without the system's. It goes on after
 * a broker fails, and then fails, naming it, with what the others said. */
int admin_group_list(struct remoting *r, const struct route *brokers, struct names *groups,
                     crk_error *err);

/* A broker's configs, in "subscriptionGroupTable". Unlike a request for one, it creates none. */
int admin_group_configs(struct remoting *r, const char *address, struct document *configs,
                        crk_error *err);
const struct json *group_configs_table(const struct document *configs);

/* Creates the group or replaces its config, which is a SubscriptionGroupConfig as JSON. */
int admin_group_update(struct remoting *r, const char *address, struct slice config,
                       crk_error *err);
int admin_group_delete(struct remoting *r, const char *address, struct slice group,
                       bool remove_offsets, crk_error *err);

#endif
