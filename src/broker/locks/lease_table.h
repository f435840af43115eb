/* lease_table.h: which client holds each of a group's queues. Does no I/O, reads no clock and takes
 * no lock. Times never go back. */
#ifndef CROCKET_BROKER_LOCKS_LEASE_TABLE_H
#define CROCKET_BROKER_LOCKS_LEASE_TABLE_H

#include "common/base/list.h"
#include "common/base/table.h"

enum {
    LEASE_MS = 60 * 1000, /* Clients renew every 20 s, and trust a lock for 30 s. */
    LEASE_NAME_MAX = 255, /* Of a group or a topic. */
};

struct lease_table {
    struct table leases;
    struct table groups; /* Each is the head of a list of its leases, oldest first. */
    struct list by_age;
    size_t count_max;
};

struct lease_key {
    struct slice group, topic; /* The caller has checked the sizes. */
    int32_t queue_id;
};

enum lease_outcome { LEASE_GRANTED, LEASE_HELD_BY_ANOTHER, LEASE_TABLE_FULL };

void lease_table_init(struct lease_table *table, size_t count_max);
void lease_table_free(struct lease_table *table);

/* Takes or renews the lease. */
enum lease_outcome lease_acquire(struct lease_table *table, const struct lease_key *key,
                                 struct slice client_id, uint64_t now_ms);
/* Does nothing unless that client holds it. */
void lease_release(struct lease_table *table, const struct lease_key *key, struct slice client_id);
bool lease_group_holds_any(const struct lease_table *table, struct slice group, uint64_t now_ms);

#endif
