#include "broker/locks/lease_table.h"

#include <stdlib.h>

#include "common/base/list_index.h"

/* Expired leases are cleared a few at a time, faster than new ones can be added. */
enum { SWEEP_MAX = 8 };

struct packed_key {
    size_t size;
    uint8_t bytes[sizeof(int32_t) + 1 + 2 * (size_t)LEASE_NAME_MAX];
};

struct lease {
    struct list by_age, in_group;
    uint64_t renewed_ms;
    struct slice key, holder; /* Both point into `bytes`. */
    uint8_t bytes[];
};

static struct slice pack_key(const struct lease_key *key, struct packed_key *packed) {
    CRK_ASSERT(key->group.size <= LEASE_NAME_MAX && key->topic.size <= LEASE_NAME_MAX);
    store_be32(packed->bytes, (uint32_t)key->queue_id);
    packed->size = sizeof(int32_t);
    packed->bytes[packed->size++] = (uint8_t)key->group.size;
    memcpy(packed->bytes + packed->size, key->group.data, key->group.size);
    packed->size += key->group.size;
    memcpy(packed->bytes + packed->size, key->topic.data, key->topic.size);
    return slice_of(packed->bytes, packed->size + key->topic.size);
}

static struct slice group_of(const struct lease *lease) {
    const uint8_t *size = lease->key.data + sizeof(int32_t);
    return slice_of(size + 1, *size);
}

static void lease_renew(struct lease_table *table, struct lease *lease, uint64_t now_ms) {
    struct list *group = list_index_ensure(&table->groups, group_of(lease));
    lease->renewed_ms = now_ms;
    list_remove(&lease->by_age);
    list_append(&table->by_age, &lease->by_age);
    list_remove(&lease->in_group);
    list_append(group, &lease->in_group);
}

static struct lease *lease_add(struct lease_table *table, struct slice key, struct slice holder) {
    struct lease *lease = mem_alloc(sizeof *lease + key.size + holder.size);
    lease->key = slice_of(memcpy(lease->bytes, key.data, key.size), key.size);
    lease->holder =
        slice_of(memcpy(lease->bytes + key.size, holder.data, holder.size), holder.size);
    list_init(&lease->by_age);
    list_init(&lease->in_group);
    table_put(&table->leases, key, lease);
    return lease;
}

static void lease_remove(struct lease_table *table, struct lease *lease) {
    table_remove(&table->leases, lease->key);
    list_remove(&lease->by_age);
    list_index_remove(&table->groups, group_of(lease), &lease->in_group);
    free(lease);
}

static bool lease_has_expired(const struct lease *lease, uint64_t now_ms) {
    return now_ms > lease->renewed_ms + LEASE_MS;
}

static void sweep(struct lease_table *table, uint64_t now_ms) {
    size_t swept = 0;
    LIST_FOR_EACH (link, &table->by_age) {
        struct lease *lease = CONTAINER_OF(link, struct lease, by_age);
        if (swept++ == SWEEP_MAX || !lease_has_expired(lease, now_ms)) return;
        lease_remove(table, lease);
    }
}

void lease_table_init(struct lease_table *table, size_t count_max) {
    *table = (struct lease_table){.count_max = count_max};
    list_init(&table->by_age);
}

void lease_table_free(struct lease_table *table) {
    table_free(&table->leases, free);
    table_free(&table->groups, free);
    list_init(&table->by_age);
}

enum lease_outcome lease_acquire(struct lease_table *table, const struct lease_key *key,
                                 struct slice client_id, uint64_t now_ms) {
    sweep(table, now_ms);
    struct packed_key room;
    struct slice packed = pack_key(key, &room);
    struct lease *lease = table_get(&table->leases, packed);
    if (lease != NULL && !slice_equal(lease->holder, client_id)) {
        if (!lease_has_expired(lease, now_ms)) return LEASE_HELD_BY_ANOTHER;
        lease_remove(table, lease);
        lease = NULL;
    }
    if (lease == NULL) {
        if (table->leases.count >= table->count_max) return LEASE_TABLE_FULL;
        lease = lease_add(table, packed, client_id);
    }
    lease_renew(table, lease, now_ms);
    return LEASE_GRANTED;
}

void lease_release(struct lease_table *table, const struct lease_key *key, struct slice client_id) {
    struct packed_key room;
    struct lease *lease = table_get(&table->leases, pack_key(key, &room));
    if (lease != NULL && slice_equal(lease->holder, client_id)) lease_remove(table, lease);
}

bool lease_group_holds_any(const struct lease_table *table, struct slice group, uint64_t now_ms) {
    struct list *leases = table_get(&table->groups, group);
    return leases != NULL &&
           !lease_has_expired(CONTAINER_OF(leases->previous, struct lease, in_group), now_ms);
}
