/* seats.c: who is let in, and who is shown out. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/net/address.h"
#include "common/net/seats_internal.h"

enum {
    SILENCE_ALLOWED_MS = 1000, /* Clients connect because they have a request to send. */
    RANKING_KEPT_MS = 100,     /* So that a flood of arrivals does not cost a scan each. */
};

void seats_free(struct seats *seats) {
    if (atomic_fetch_sub(&seats->references, 1) > 1) return;
    table_free(&seats->origins, free);
    uv_mutex_destroy(&seats->lock);
    free(seats);
}

void usher_work(struct usher *usher) {
    if (!atomic_load_explicit(&usher->has_work, memory_order_relaxed)) return;
    for (bool more = true; more;) {
        uv_mutex_lock(&usher->seats->lock);
        struct seat *seat = CONTAINER_OF(usher->evicted.next, struct seat, link);
        usher->has_work = more = !list_is_empty(&usher->evicted);
        if (more) list_remove(&seat->link);
        uv_mutex_unlock(&usher->seats->lock);
        if (more && seat->stream != NULL) stream_abandon(seat->stream, seat->eviction);
    }
}

static void run_usher(struct task *task) {
    struct usher *usher = CONTAINER_OF(task, struct usher, task);
    uv_mutex_lock(&usher->seats->lock);
    usher->posted = false;
    uv_mutex_unlock(&usher->seats->lock);
    usher_work(usher);
    seats_free(usher->seats);
}

struct seats *seats_create(struct loops *loops, const struct connection_limits *limits) {
    struct seats *seats = mem_alloc(sizeof *seats);
    seats->limits = *limits;
    seats->references = 1;
    snprintf(seats->full_text, sizeof seats->full_text,
             "the server has its limit of %" PRId64
             " connections (maxConnections, or the limit on open files)",
             limits->connections_max);
    snprintf(seats->address_full_text, sizeof seats->address_full_text,
             "this address has its limit of %" PRId64 " connections (maxConnectionsPerAddress)",
             limits->address_connections_max);
    CRK_ASSERT(uv_mutex_init(&seats->lock) == 0);
    list_init(&seats->present);
    list_init(&seats->silent);
    for (size_t i = 0; i < loops_count(loops); i++) {
        seats->ushers[i].seats = seats;
        seats->ushers[i].task.run = run_usher;
        list_init(&seats->ushers[i].evicted);
    }
    return seats;
}

static struct slice key_of(const struct host *host) {
    return slice_of(host->ip, host->v6 ? sizeof host->ip : sizeof(uint32_t));
}

static void join_origin(struct seat *seat, const struct host *peer) {
    struct seats *seats = seat->seats;
    struct origin *origin = table_get(&seats->origins, key_of(peer));
    if (origin == NULL) {
        origin = mem_alloc(sizeof *origin);
        origin->host = *peer;
        list_init(&origin->seats);
        table_put(&seats->origins, key_of(peer), origin);
    }
    seat->origin = origin;
    origin->count++;
    seats->admitted_count++;
    list_append(&origin->seats, &seat->in_origin);
    list_append(&seats->silent, &seat->in_silent);
}

static void vacate(struct seat *seat) {
    struct seats *seats = seat->seats;
    struct origin *origin = seat->origin;
    seat_write_off(seat);
    list_remove(&seat->link);
    if (origin == NULL) return;
    seat->origin = NULL;
    seats->admitted_count--;
    list_remove(&seat->in_origin);
    list_remove(&seat->in_silent);
    if (--origin->count > 0) return;
    if (seats->greediest == origin) seats->greediest = NULL;
    free(table_remove(&seats->origins, key_of(&origin->host)));
}

void seat_evict(struct seat *seat, const char *reason) {
    struct seats *seats = seat->seats;
    struct usher *usher = &seats->ushers[loop_index(seat->loop)];
    vacate(seat);
    seat->eviction = reason;
    seats->evicted_count++;
    list_append(&usher->evicted, &seat->link);
    usher->has_work = true;
    if (usher->posted) return;
    usher->posted = true;
    seats->references++;
    loop_post(seat->loop, &usher->task);
}

/* The newest connection of the address with the most, if that has twice what the newcomer's would.
 */
static struct seat *find_greedy(struct seats *seats, int64_t own_count, uint64_t now_ms) {
    if (seats->greediest == NULL || now_ms >= seats->ranked_ms + RANKING_KEPT_MS) {
        seats->ranked_ms = now_ms;
        TABLE_FOR_EACH (entry, &seats->origins) {
            struct origin *origin = entry->value;
            if (seats->greediest == NULL || origin->count > seats->greediest->count)
                seats->greediest = origin;
        }
    }
    if (seats->greediest == NULL || seats->greediest->count < 2 * (own_count + 1)) return NULL;
    return CONTAINER_OF(seats->greediest->seats.previous, struct seat, in_origin);
}

static struct seat *find_silent(struct seats *seats, uint64_t now_ms) {
    LIST_FOR_EACH (link, &seats->silent) {
        struct seat *seat = CONTAINER_OF(link, struct seat, in_silent);
        if (!seat->has_spoken) return now_ms >= seat->arrived_ms + SILENCE_ALLOWED_MS ? seat : NULL;
        list_remove(link);
    }
    return NULL;
}

/* Returns the refusal if it cannot. */
static const char *make_room(struct seats *seats, const struct host *peer, uint64_t now_ms) {
    const struct origin *origin = table_get(&seats->origins, key_of(peer));
    int64_t own_count = origin != NULL ? origin->count : 0;
    if (own_count >= seats->limits.address_connections_max) return seats->address_full_text;
    if (seats->admitted_count + seats->evicted_count < seats->limits.connections_max) return NULL;
    if (seats->evicted_count >= SEATS_EVICTED_MAX) return seats->full_text;
    if (seats->admitted_count < seats->limits.connections_max) return NULL;
    const char *reason = "connections have run out, and its address has the most";
    struct seat *worst = find_greedy(seats, own_count, now_ms);
    if (worst == NULL) {
        reason = "connections have run out, and it has sent no request";
        worst = find_silent(seats, now_ms);
    }
    if (worst == NULL) return seats->full_text;
    seat_evict(worst, reason);
    return NULL;
}

struct seat *seats_admit(struct seats *seats, struct loop *loop, const struct host *peer) {
    struct seat *seat = mem_alloc(sizeof *seat);
    seat->seats = seats;
    seat->loop = loop;
    seat->arrived_ms = loop_now_ms(loop_current());
    uv_mutex_lock(&seats->lock);
    const char *refusal = seat->refusal = make_room(seats, peer, seat->arrived_ms);
    bool stays = refusal == NULL || seats->refused_count < SEATS_REFUSED_MAX;
    if (stays) list_append(&seats->present, &seat->link);
    if (refusal == NULL)
        join_origin(seat, peer);
    else if (stays)
        seats->refused_count++;
    uv_mutex_unlock(&seats->lock);
    char name[ADDRESS_TEXT_SIZE];
    if (refusal != NULL)
        log_limited(LOG_LEVEL_WARN, "refused a connection from %s: %s", host_format(peer, name),
                    refusal);
    if (stays) return seat;
    free(seat);
    return NULL;
}

const char *seat_refusal(const struct seat *seat) {
    return seat->refusal;
}

bool seat_occupy(struct seat *seat, struct stream *stream) {
    seat->stream = stream;
    return seat->held[STREAM_INPUT].bytes != SEAT_WRITTEN_OFF;
}

void seat_note_request(struct seat *seat) {
    atomic_store_explicit(&seat->has_spoken, true, memory_order_relaxed);
}

void seat_leave(struct seat *seat) {
    struct seats *seats = seat->seats;
    uv_mutex_lock(&seats->lock);
    vacate(seat);
    if (seat->refusal != NULL) seats->refused_count--;
    if (seat->eviction != NULL) seats->evicted_count--;
    uv_mutex_unlock(&seats->lock);
    free(seat);
}
