#include "broker/quotas/rates.h"

#include <stdlib.h>
#include <uv.h>

#include "common/base/table.h"

enum { SHARDS = 16, SWEEP_MIN = 64, SECOND_NS = 1000000000 };

struct shard {
    uv_mutex_t lock;
    struct table paid_until_ns; /* By name: when all that it took is paid for, as a uint64_t. */
    size_t sweep_at;
};

struct rates {
    uint64_t per_second;
    struct shard shards[SHARDS];
};

struct rates *rates_create(int64_t per_second) {
    CRK_ASSERT(per_second > 0 && per_second <= SECOND_NS);
    struct rates *rates = mem_alloc(sizeof *rates);
    rates->per_second = (uint64_t)per_second;
    for (size_t i = 0; i < SHARDS; i++) CRK_ASSERT(uv_mutex_init(&rates->shards[i].lock) == 0);
    return rates;
}

void rates_free(struct rates *rates) {
    if (rates == NULL) return;
    for (size_t i = 0; i < SHARDS; i++) {
        table_free(&rates->shards[i].paid_until_ns, free);
        uv_mutex_destroy(&rates->shards[i].lock);
    }
    free(rates);
}

static struct shard *lock_shard(struct rates *rates, struct slice name) {
    struct shard *shard = &rates->shards[(table_hash(name) >> 32) % SHARDS];
    uv_mutex_lock(&shard->lock);
    return shard;
}

static uint64_t cost_ns(const struct rates *rates, uint32_t count) {
    return (uint64_t)count * SECOND_NS / rates->per_second;
}

/* A name that owes nothing is like a new one. Sweeping only once the table has doubled keeps the
 * cost constant for each name, and needs no timer. */
static void sweep(struct shard *shard, uint64_t now_ns) {
    TABLE_FOR_EACH (entry, &shard->paid_until_ns)
        if (*(const uint64_t *)entry->value <= now_ns)
            free(table_remove(&shard->paid_until_ns, entry->key));
    shard->sweep_at = 2 * shard->paid_until_ns.count + SWEEP_MIN;
}

static uint64_t *account_of(struct shard *shard, struct slice name, uint64_t now_ns) {
    uint64_t *paid_until_ns = table_get(&shard->paid_until_ns, name);
    if (paid_until_ns != NULL) return paid_until_ns;
    if (shard->paid_until_ns.count >= shard->sweep_at) sweep(shard, now_ns);
    paid_until_ns = mem_alloc(sizeof *paid_until_ns);
    table_put(&shard->paid_until_ns, name, paid_until_ns);
    return paid_until_ns;
}

bool rates_take(struct rates *rates, struct slice name, uint32_t count, uint64_t now_ns) {
    struct shard *shard = lock_shard(rates, name);
    uint64_t *paid_until_ns = account_of(shard, name, now_ns);
    uint64_t from_ns = MAX(*paid_until_ns, now_ns);
    bool taken = from_ns + cost_ns(rates, 1) <= now_ns + SECOND_NS;
    if (taken) *paid_until_ns = from_ns + cost_ns(rates, count);
    uv_mutex_unlock(&shard->lock);
    return taken;
}

void rates_give_back(struct rates *rates, struct slice name, uint32_t count) {
    struct shard *shard = lock_shard(rates, name);
    uint64_t *paid_until_ns = table_get(&shard->paid_until_ns, name);
    if (paid_until_ns != NULL) *paid_until_ns -= MIN(*paid_until_ns, cost_ns(rates, count));
    uv_mutex_unlock(&shard->lock);
}

size_t rates_remembered(struct rates *rates) {
    size_t count = 0;
    for (size_t i = 0; i < SHARDS; i++) {
        uv_mutex_lock(&rates->shards[i].lock);
        count += rates->shards[i].paid_until_ns.count;
        uv_mutex_unlock(&rates->shards[i].lock);
    }
    return count;
}
