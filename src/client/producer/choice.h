/* choice.h: which queue a send goes to, and whether and when it is tried again. Does no I/O and
 * reads no clock. Routes have a writable queue, unless a function says otherwise.
 * Thread: one at a time. */
#ifndef CROCKET_CLIENT_PRODUCER_CHOICE_H
#define CROCKET_CLIENT_PRODUCER_CHOICE_H

#include "client/core/routes.h"
#include "common/base/table.h"

enum { BACK_OFF_FIRST_MS = 100, BACK_OFF_MAX_MS = 1000 };

/* Zeroed, with the first three set, it is ready. */
struct chooser {
    bool at_random, avoids_faults;
    uint64_t seed;
    struct table avoided; /* From a broker's name to when it may be used again. */
};

void chooser_free(struct chooser *c);
uint64_t chooser_draw(struct chooser *c);

/* How an attempt went. The slower a broker was, the longer it is avoided, by Java's scale. */
void chooser_observe(struct chooser *c, const char *broker, uint64_t latency_ms, bool failed,
                     uint64_t now_ms);

/* Leaves out the avoided brokers, and `shunned` (which may be NULL), as long as others remain.
 * `turn` is the topic's own counter. */
const struct route_queue *choose_any(struct chooser *c, const struct topic_route *route,
                                     uint64_t *turn, const char *shunned, uint64_t now_ms);
/* NULL if that queue of an ordered topic cannot be written now. */
const struct route_queue *choose_by_hash(const struct topic_route *route, int32_t hash);
/* The same queue in a later route, which may be empty. NULL if it cannot be written now. */
const struct route_queue *choose_again(const struct topic_route *route,
                                       const struct route_queue *before);
/* The route may be empty here too. */
bool route_has_other_broker(const struct topic_route *route, const char *broker);

/* `code` is a crk_error's. */
bool retry_may_help(int code);
bool retry_needs_fresh_route(int code);
/* The pause after `attempts` have failed: none if the next goes `elsewhere`, unless the broker
 * asked for less load. It doubles with each attempt, and up to a quarter is taken off at random. */
uint64_t retry_pause_ms(struct chooser *c, int code, int32_t attempts, bool elsewhere);

#endif
