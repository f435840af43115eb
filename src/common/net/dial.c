#include "common/net/dial.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/net/lookup.h"
#include "common/net/watch.h"

struct dial {
    struct loop *loop;
    dial_callback *done;
    void *context;
    struct lookup *lookup;
    struct endpoints endpoints;
    size_t tried;
    int fd;
    struct watch *watch;
    struct timer timer;
    crk_error err;
};

static void on_ready(void *context, int events);

static void drop_attempt(struct dial *dial) {
    timer_stop(&dial->timer);
    watch_free(dial->watch);
    if (dial->fd >= 0) close(dial->fd);
    dial->watch = NULL;
    dial->fd = -1;
}

static int attempt(struct dial *dial, const union endpoint *endpoint, crk_error *err) {
    dial->fd = endpoint_socket(endpoint);
    if (dial->fd < 0 ||
        (connect(dial->fd, &endpoint->any, endpoint_size(endpoint)) != 0 && errno != EINPROGRESS))
        return crk_fail(err, CRK_ENET, "%s", strerror(errno));
    if (watch_create(dial->loop, dial->fd, on_ready, dial, &dial->watch, err) != CRK_OK)
        return err->code;
    watch_set(dial->watch, WATCH_WRITE);
    timer_start(&dial->timer, dial->loop, DIAL_TIMEOUT_MS);
    return CRK_OK;
}

static void try_next(struct dial *dial) {
    drop_attempt(dial);
    while (dial->tried < dial->endpoints.count) {
        if (attempt(dial, &dial->endpoints.at[dial->tried++], &dial->err) == CRK_OK) return;
        drop_attempt(dial);
    }
    dial->done(dial->context, -1, NULL, &dial->err);
    free(dial);
}

static void give_up_on_address(struct dial *dial, int cause) {
    error_set(&dial->err, CRK_ENET, "%s", strerror(cause));
    try_next(dial);
}

static void on_ready(void *context, int events) {
    struct dial *dial = context;
    const union endpoint *remote = &dial->endpoints.at[dial->tried - 1];
    int fd = dial->fd, cause = endpoint_connect_result(fd, remote);
    if (cause != 0 || events == WATCH_ERROR) {
        give_up_on_address(dial, cause != 0 ? cause : ECONNREFUSED);
        return;
    }
    dial->fd = -1;
    drop_attempt(dial);
    struct host peer = endpoint_host(remote);
    dial->done(dial->context, fd, &peer, NULL);
    free(dial);
}

static void on_timeout(struct timer *timer) {
    give_up_on_address(CONTAINER_OF(timer, struct dial, timer), ETIMEDOUT);
}

static void on_resolved(void *context, const struct endpoints *found, const crk_error *err) {
    struct dial *dial = context;
    dial->lookup = NULL;
    if (found != NULL) {
        dial->endpoints = *found;
    } else {
        dial->err = *err;
    }
    try_next(dial);
}

struct dial *dial_start(struct loop *loop, const struct address *address, dial_callback *done,
                        void *context) {
    struct dial *dial = mem_alloc(sizeof *dial);
    *dial = (struct dial){
        .loop = loop, .done = done, .context = context, .fd = -1, .timer.fire = on_timeout};
    dial->lookup = lookup_start(loop, address, on_resolved, dial);
    return dial;
}

void dial_cancel(struct dial *dial) {
    if (dial == NULL) return;
    lookup_cancel(dial->lookup);
    drop_attempt(dial);
    free(dial);
}
