/* need.h: what a row of a request table demands of the caller. Zero admits nobody, so that a row
 * cannot be left open by an oversight. tools/compatibility-doc and the tests read these macros. */
#ifndef CROCKET_ACCESS_NEED_H
#define CROCKET_ACCESS_NEED_H

#include "access/access.h"

struct permit;

enum need_kind {
    NEED_UNSTATED,
    NEED_NOTHING,
    NEED_USER,   /* Any valid signature. */
    NEED_POLICY, /* One of the actions, on each resource that the request names. */
    NEED_ADMIN,
};

/* Checks each resource that the handler will use, and must read them just as the handler does. */
typedef int need_finder(const struct permit *permit, const struct frame *frame, unsigned actions,
                        crk_error *err);

struct need {
    enum need_kind kind;
    unsigned actions; /* A request is audited if they are all changes. */
    bool on_cluster;
    const char *group_field, *topic_field; /* An absent field is checked as the empty name. */
    need_finder *find;
};

enum {
    MAY_PUB = ACCESS_PUB,
    MAY_SUB = ACCESS_SUB,
    MAY_GET = ACCESS_GET,
    MAY_LIST = ACCESS_LIST | ACCESS_GET,
    MAY_CREATE = ACCESS_CREATE,
    MAY_UPDATE = ACCESS_UPDATE,
    MAY_DELETE = ACCESS_DELETE,
    MAY_READ = ACCESS_SUB | ACCESS_GET,
    MAY_COMMIT = ACCESS_SUB | ACCESS_UPDATE,
    MAY_USE = ACCESS_PUB | ACCESS_SUB | ACCESS_GET,
};

#define NEED(...)                                                                                  \
    { __VA_ARGS__ }
#define ANYONE() NEED(.kind = NEED_NOTHING)
#define ANY_USER() NEED(.kind = NEED_USER)
#define ADMIN(may) NEED(.kind = NEED_ADMIN, .actions = MAY_##may)
/* An admin, for what daemons tell each other too often to be audited. */
#define DAEMON() NEED(.kind = NEED_ADMIN)
#define CLUSTER(may) NEED(.kind = NEED_POLICY, .actions = MAY_##may, .on_cluster = true)
#define TOPIC(may) NEED(.kind = NEED_POLICY, .actions = MAY_##may, .topic_field = "topic")
#define GROUP(may, field) NEED(.kind = NEED_POLICY, .actions = MAY_##may, .group_field = (field))
#define GROUP_AND_TOPIC(may, field)                                                                \
    NEED(.kind = NEED_POLICY, .actions = MAY_##may, .group_field = (field), .topic_field = "topic")
#define FOUND(may, finder) NEED(.kind = NEED_POLICY, .actions = MAY_##may, .find = (finder))
/* The handler checks the real topic of the message that it finds at an offset. */
#define MESSAGE(may) NEED(.kind = NEED_POLICY, .actions = MAY_##may, .find = NULL)
#define GROUP_AND_MESSAGE(may, field) GROUP(may, field)

#endif
