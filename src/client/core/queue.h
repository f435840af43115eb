/* queue.h: queues as users see them, which is without the namespace in their topics.
 * Thread: any; a list is changed by one at a time. */
#ifndef CROCKET_CLIENT_CORE_QUEUE_H
#define CROCKET_CLIENT_CORE_QUEUE_H

#include "common/base/slice.h"
#include "crocket/crocket.h"

struct crk_queue {
    const char *topic, *broker; /* Borrowed from whatever holds the queue. */
    int32_t id;
};

struct crk_queues {
    struct crk_queue *items;
    size_t count, capacity;
};

/* A list that owns its names, for crk_queues_free. */
crk_queues *queues_new(void);
void queues_add(crk_queues *queues, struct slice topic, struct slice broker, int32_t id);

#endif
