#include "alarm.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct alarm {
    uv_poll_t poll;
    int fd;
    void (*ring)(void *context);
    void *context;
};

static void on_ready(uv_poll_t *poll, int status, int events) {
    (void)status;
    (void)events;
    struct alarm *a = CONTAINER_OF(poll, struct alarm, poll);
    uint64_t expiries;
    if (read(a->fd, &expiries, sizeof expiries) > 0) a->ring(a->context);
}

struct alarm *alarm_create(struct loop *loop, void (*ring)(void *context), void *context) {
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (fd < 0) return NULL;
    struct alarm *a = mem_alloc(sizeof *a);
    *a = (struct alarm){.fd = fd, .ring = ring, .context = context};
    int status = uv_poll_init(loop_uv(loop), &a->poll, fd);
    if (status == 0) status = uv_poll_start(&a->poll, UV_READABLE, on_ready);
    CRK_ASSERT(status == 0);
    return a;
}

void alarm_set(struct alarm *a, uint64_t monotonic_ns) {
    const uint64_t second_ns = 1000000000;
    struct itimerspec when = {
        .it_value = {(time_t)(monotonic_ns / second_ns), (long)(monotonic_ns % second_ns)}};
    int status = timerfd_settime(a->fd, TFD_TIMER_ABSTIME, &when, NULL);
    CRK_ASSERT(status == 0);
}

static void on_closed(uv_handle_t *handle) {
    struct alarm *a = CONTAINER_OF(handle, struct alarm, poll);
    close(a->fd);
    free(a);
}

void alarm_free(struct alarm *a) {
    if (a != NULL) uv_close((uv_handle_t *)&a->poll, on_closed);
}
