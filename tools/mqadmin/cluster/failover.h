/* failover.h: what the commands about groups that elect their master have in common. */
#ifndef CROCKET_MQADMIN_CLUSTER_FAILOVER_H
#define CROCKET_MQADMIN_CLUSTER_FAILOVER_H

#include "../command.h"
#include "client/route.h"

#define MEMBER_FLAG                                                                                \
    {                                                                                              \
        'a', "controllerAddress", FLAG_TEXT,                                                       \
            .help = "Any member, as host:port. Default: those that the NameServers know."          \
    }
#define GROUPS_FLAGS                                                                               \
    {'b', "brokerName", FLAG_TEXT, "One broker group.", .instead_of = 'c'}, {                      \
        'c', "clusterName", FLAG_TEXT, .help = "Every broker group of this cluster."               \
    }

typedef int group_visitor(const struct invocation *in, const struct route_broker *group,
                          crk_error *err);

/* Visits the registered groups of -c, or the one called `name`, and goes on after a failure. */
int failover_visit_groups(const struct invocation *in, const char *name, group_visitor *visit,
                          crk_error *err);
/* The address of -a. Apache takes a list, and uses its first. The caller frees the result. */
char *failover_named_member(const struct invocation *in);

/* A member of a reply's object, or else -1 and a dash. */
intmax_t field_number(const struct json *object, const char *key);
struct slice field_text(const struct json *object, const char *key);

#endif
