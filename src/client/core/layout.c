#include "client/core/layout.h"

#include <stdlib.h>

static void add_place(struct layout *layout, struct layout_place place) {
    ARRAY_RESERVE(layout->places, layout->capacity, layout->count + 1);
    layout->places[layout->count++] = place;
}

static int compare_name_with_queue(const void *name, const void *queue) {
    return strcmp(name, ((const struct route_queue *)queue)->broker->name);
}

static void add_broker(struct layout *layout, const char *name, int32_t count,
                       const struct route_queue *writable, size_t writable_count) {
    const struct route_queue *any = NULL;
    if (writable_count > 0)
        any = bsearch(name, writable, writable_count, sizeof *writable, compare_name_with_queue);
    for (int32_t id = 0; id < count; id++) {
        bool is_writable = any != NULL && id < any->broker->write_queues;
        add_place(layout, (struct layout_place){name, id, is_writable ? any - any->id + id : NULL});
    }
}

int layout_make(struct layout *layout, const struct route *route,
                const struct route_queue *writable, size_t writable_count, crk_error *err) {
    *layout = (struct layout){0};
    if (route->order_layout == NULL) {
        for (const struct route_queue *q = writable; layout->count < writable_count; q++)
            add_place(layout, (struct layout_place){q->broker->name, q->id, q});
        return CRK_OK;
    }
    layout->names = mem_strdup(route->order_layout);
    char *rest;
    for (char *name = strtok_r(layout->names, ";", &rest); name != NULL;
         name = strtok_r(NULL, ";", &rest)) {
        char *colon = strchr(name, ':');
        int64_t count;
        if (colon == NULL || !slice_to_i64(slice_text(colon + 1), &count) || count < 0 ||
            count > (int64_t)(ROUTE_QUEUES_MAX - layout->count))
            return crk_fail(err, CRK_EPROTO,
                            "bad route: orderTopicConf is not broker:count;... of up to %d queues",
                            ROUTE_QUEUES_MAX);
        *colon = '\0';
        add_broker(layout, name, (int32_t)count, writable, writable_count);
    }
    return CRK_OK;
}

void layout_free(struct layout *layout) {
    free(layout->places);
    free(layout->names);
}
