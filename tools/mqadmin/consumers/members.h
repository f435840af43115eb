/* members.h: what the consumers of a group say about themselves, and what that shows. */
#ifndef CROCKET_MQADMIN_CONSUMERS_MEMBERS_H
#define CROCKET_MQADMIN_CONSUMERS_MEMBERS_H

#include "../output.h"
#include "admin/running.h"

struct member {
    const struct client_connection *client;
    struct running_info info;
};

struct members {
    const struct group_connections *connections; /* Borrowed. */
    struct member *items;                        /* Those that answered; one for each id. */
    size_t count;
};

/* A consumer that does not answer is noted in `failures` or, for NULL, only warned of. */
struct members members_ask(struct remoting *r, struct slice group,
                           const struct group_connections *connections, bool with_stacks,
                           struct failures *failures);
void members_free(struct members *members);

bool members_agree(const struct members *members);   /* On their subscriptions. */
bool members_overlap(const struct members *members); /* Two hold a queue that is meant for one. */
/* Appends a line for each queue that a push consumer seems to be stuck on. */
void members_describe_stuck(const struct members *members, int64_t now_ms, struct buf *lines);
/* Writes "sameSubscriptions", "queuesOverlap" and "stuck", from those lines. */
void members_write_findings(const struct members *members, struct slice stuck,
                            struct json_writer *w);

/* Appends Apache's report of one consumer. */
void running_info_format(const struct running_info *info, struct buf *out);

#endif
