#include "client/core/queue.h"

#include <stdlib.h>

crk_queues *queues_new(void) {
    return mem_alloc(sizeof(crk_queues));
}

void queues_add(crk_queues *queues, struct slice topic, struct slice broker, int32_t id) {
    ARRAY_RESERVE(queues->items, queues->capacity, queues->count + 1);
    queues->items[queues->count++] = (crk_queue){slice_dup(topic), slice_dup(broker), id};
}

const char *crk_queue_topic(const crk_queue *queue) {
    return queue != NULL ? queue->topic : NULL;
}

const char *crk_queue_broker(const crk_queue *queue) {
    return queue != NULL ? queue->broker : NULL;
}

int crk_queue_id(const crk_queue *queue) {
    return queue != NULL ? queue->id : -1;
}

size_t crk_queues_count(const crk_queues *queues) {
    return queues != NULL ? queues->count : 0;
}

const crk_queue *crk_queues_at(const crk_queues *queues, size_t index) {
    return queues != NULL && index < queues->count ? &queues->items[index] : NULL;
}

void crk_queues_free(crk_queues *queues) {
    if (queues == NULL) return;
    for (size_t i = 0; i < queues->count; i++) {
        free((void *)(uintptr_t)queues->items[i].topic);
        free((void *)(uintptr_t)queues->items[i].broker);
    }
    free(queues->items);
    free(queues);
}
