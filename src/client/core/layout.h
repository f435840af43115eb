/* layout.h: the queues among which order keys and selectors choose. They are the writable ones,
 * unless a NameServer fixes them for an ordered topic, as "broker-a:4;broker-b:4". Then a broker
 * that is down keeps its places, so that no key moves.
 * Thread: any; a layout never changes. */
#ifndef CROCKET_CLIENT_CORE_LAYOUT_H
#define CROCKET_CLIENT_CORE_LAYOUT_H

#include "client/route.h"

struct layout_place {
    const char *broker;
    int32_t id;
    const struct route_queue *queue; /* NULL if it cannot be written now. */
};

struct layout {
    struct layout_place *places;
    size_t count, capacity;
    char *names;
};

/* Borrows from `route` and its `writable` queues. Needs layout_free, even after a failure. */
int layout_make(struct layout *layout, const struct route *route,
                const struct route_queue *writable, size_t writable_count, crk_error *err);
void layout_free(struct layout *layout);

#endif
