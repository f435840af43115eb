#include "common/net/watch.h"

#include <stdlib.h>

struct watch {
    uv_poll_t poll;
    int events;
    watch_callback *ready;
    void *context;
};

int watch_create(struct loop *loop, int fd, watch_callback *ready, void *context,
                 struct watch **watch, crk_error *err) {
    struct watch *w = mem_alloc(sizeof *w);
    int cause = uv_poll_init(loop_uv(loop), &w->poll, fd);
    if (cause != 0) {
        free(w);
        return crk_fail(err, CRK_ENET, "cannot poll a socket: %s", uv_strerror(cause));
    }
    w->ready = ready;
    w->context = context;
    *watch = w;
    return CRK_OK;
}

static void on_poll(uv_poll_t *handle, int status, int events) {
    struct watch *watch = CONTAINER_OF(handle, struct watch, poll);
    if (status != 0) watch_set(watch, 0);
    watch->ready(watch->context, status != 0 ? WATCH_ERROR : events);
}

void watch_set(struct watch *watch, int events) {
    if (events == watch->events) return;
    watch->events = events;
    CRK_ASSERT(uv_poll_start(&watch->poll, events, on_poll) == 0);
}

static void on_closed(uv_handle_t *handle) {
    free(CONTAINER_OF(handle, struct watch, poll));
}

void watch_free(struct watch *watch) {
    if (watch != NULL) uv_close((uv_handle_t *)&watch->poll, on_closed);
}
