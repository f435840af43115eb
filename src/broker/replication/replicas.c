#include "broker/replication/replicas.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { RATE_WINDOW_MS = 1000 };

struct replica {
    struct replicas *table;
    bool connected;
    uint64_t listed_until_ms; /* Once it has left. */
    struct replica_facts facts;
    int64_t sent, acknowledged;
    uint64_t window_start_ms;
    int64_t window_start_offset, bytes_per_second;
};

struct replicas {
    pthread_mutex_t lock;
    struct replica slots[REPLICAS_MAX];
    /* What each slave holds, the most first, and then -1. */
    _Atomic int64_t held[REPLICAS_MAX];
    void (*changed)(void *context);
    void *context;
};

struct replicas *replicas_create(void) {
    struct replicas *replicas = mem_alloc(sizeof *replicas);
    pthread_mutex_init(&replicas->lock, NULL);
    for (size_t i = 0; i < REPLICAS_MAX; i++) atomic_init(&replicas->held[i], -1);
    return replicas;
}

void replicas_free(struct replicas *replicas) {
    if (replicas == NULL) return;
    pthread_mutex_destroy(&replicas->lock);
    free(replicas);
}

void replicas_observe(struct replicas *replicas, void (*changed)(void *context), void *context) {
    replicas->changed = changed;
    replicas->context = context;
}

int64_t replicas_held_offset(const struct replicas *replicas, size_t slaves) {
    if (slaves == 0) return INT64_MAX;
    return slaves <= REPLICAS_MAX ? atomic_load(&replicas->held[slaves - 1]) : -1;
}

size_t replicas_in_sync(const struct replicas *replicas, int64_t end, int64_t gap) {
    for (size_t count = 0;; count++) {
        int64_t held = replicas_held_offset(replicas, count + 1);
        if (held < 0 || end - held >= gap) return count;
    }
}

static bool is_same_slave(const struct replica_facts *a, const struct replica_facts *b) {
    if (a->id != b->id) return false;
    return a->id != REPLICA_CLASSIC_ID || memcmp(a->peer.ip, b->peer.ip, sizeof a->peer.ip) == 0;
}

static bool is_copying(const struct replica *r) {
    return r->connected && r->facts.state == REPLICA_COPYING;
}

/* Of one slave's connections, only the furthest counts. */
static bool counts(const struct replicas *replicas, const struct replica *r) {
    if (!is_copying(r)) return false;
    for (const struct replica *o = replicas->slots; o < replicas->slots + REPLICAS_MAX; o++)
        if (is_copying(o) && is_same_slave(&o->facts, &r->facts) &&
            (o->acknowledged > r->acknowledged || (o->acknowledged == r->acknowledged && o < r)))
            return false;
    return true;
}

static void insert_descending(int64_t *sorted, size_t count, int64_t value) {
    for (; count > 0 && sorted[count - 1] < value; count--) sorted[count] = sorted[count - 1];
    sorted[count] = value;
}

static void publish_and_unlock(struct replicas *replicas) {
    int64_t held[REPLICAS_MAX];
    size_t count = 0;
    bool changed = false;
    for (size_t i = 0; i < REPLICAS_MAX; i++)
        if (counts(replicas, &replicas->slots[i]))
            insert_descending(held, count++, replicas->slots[i].acknowledged);
    for (size_t i = 0; i < REPLICAS_MAX; i++) {
        int64_t offset = i < count ? held[i] : -1;
        if (atomic_load(&replicas->held[i]) == offset) continue;
        atomic_store(&replicas->held[i], offset);
        changed = true;
    }
    pthread_mutex_unlock(&replicas->lock);
    if (changed && replicas->changed != NULL) replicas->changed(replicas->context);
}

/* Takes the slave's earlier visits off the list, and prefers a slot that lists nobody. */
static struct replica *make_room(struct replicas *replicas, const struct replica_facts *facts) {
    struct replica *room = NULL;
    for (struct replica *r = replicas->slots; r < replicas->slots + REPLICAS_MAX; r++) {
        if (r->connected) continue;
        if (is_same_slave(&r->facts, facts)) r->listed_until_ms = 0;
        if (room == NULL || r->listed_until_ms < room->listed_until_ms) room = r;
    }
    return room;
}

struct replica *replicas_join(struct replicas *replicas, const struct replica_facts *facts,
                              uint64_t now_ms) {
    pthread_mutex_lock(&replicas->lock);
    struct replica *replica = make_room(replicas, facts);
    if (replica != NULL)
        *replica = (struct replica){.table = replicas,
                                    .connected = true,
                                    .facts = *facts,
                                    .sent = facts->start,
                                    .acknowledged = facts->start,
                                    .window_start_ms = now_ms,
                                    .window_start_offset = facts->start};
    publish_and_unlock(replicas);
    return replica;
}

void replica_leave(struct replica *replica, uint64_t now_ms) {
    if (replica == NULL) return;
    pthread_mutex_lock(&replica->table->lock);
    replica->connected = false;
    if (replica->facts.state == REPLICA_DIVERGED)
        replica->listed_until_ms = now_ms + REPLICA_LINGER_MS;
    publish_and_unlock(replica->table);
}

static void measure_rate(struct replica *r, uint64_t now_ms) {
    if (now_ms < r->window_start_ms + RATE_WINDOW_MS) return;
    r->bytes_per_second =
        (r->sent - r->window_start_offset) * 1000 / (int64_t)(now_ms - r->window_start_ms);
    r->window_start_ms = now_ms;
    r->window_start_offset = r->sent;
}

void replica_sent(struct replica *replica, int64_t offset, uint64_t now_ms) {
    pthread_mutex_lock(&replica->table->lock);
    measure_rate(replica, now_ms);
    replica->sent = MAX(replica->sent, offset);
    pthread_mutex_unlock(&replica->table->lock);
}

/* Only the replica's own thread writes these two offsets, so it reads them without the lock. */
int replica_acknowledge(struct replica *replica, int64_t offset, crk_error *err) {
    if (offset > replica->sent)
        return crk_fail(err, CRK_EPROTO, "it acknowledged offset %jd, but was sent only up to %jd",
                        (intmax_t)offset, (intmax_t)replica->sent);
    if (offset <= replica->acknowledged) return CRK_OK;
    pthread_mutex_lock(&replica->table->lock);
    replica->acknowledged = offset;
    publish_and_unlock(replica->table);
    return CRK_OK;
}

size_t replicas_list(struct replicas *replicas, struct replica_status list[REPLICAS_MAX],
                     uint64_t now_ms) {
    size_t count = 0;
    pthread_mutex_lock(&replicas->lock);
    for (struct replica *r = replicas->slots; r < replicas->slots + REPLICAS_MAX; r++) {
        if (!r->connected && now_ms >= r->listed_until_ms) continue;
        measure_rate(r, now_ms);
        list[count++] = (struct replica_status){r->facts, r->acknowledged, r->bytes_per_second};
    }
    pthread_mutex_unlock(&replicas->lock);
    return count;
}
