#include "broker/replication/bell.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

int bell_open(struct bell *bell, crk_error *err) {
    bell->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    atomic_init(&bell->armed, false);
    atomic_init(&bell->cancelled, false);
    if (bell->fd < 0)
        return crk_fail(err, CRK_EIO, "cannot make an event descriptor: %s", strerror(errno));
    pthread_mutex_init(&bell->held, NULL);
    return CRK_OK;
}

void bell_close(struct bell *bell) {
    if (bell->fd < 0) return;
    pthread_mutex_destroy(&bell->held);
    close(bell->fd);
    bell->fd = -1;
}

void bell_arm(struct bell *bell) {
    atomic_store(&bell->armed, true);
}

void bell_ring(struct bell *bell) {
    if (atomic_load(&bell->armed) && atomic_exchange(&bell->armed, false))
        eventfd_write(bell->fd, 1);
}

void bell_cancel(struct bell *bell) {
    atomic_store(&bell->cancelled, true);
    eventfd_write(bell->fd, 1);
}

bool bell_is_cancelled(struct bell *bell) {
    return bell != NULL && atomic_load(&bell->cancelled);
}

void bell_reset(struct bell *bell) {
    eventfd_t rings;
    if (atomic_exchange(&bell->cancelled, false)) eventfd_read(bell->fd, &rings);
}

int bell_hold(struct bell *bell, crk_error *err) {
    pthread_mutex_lock(&bell->held);
    if (!bell_is_cancelled(bell)) return CRK_OK;
    pthread_mutex_unlock(&bell->held);
    return crk_fail(err, CRK_ENET, "this side has ended the link");
}

void bell_release(struct bell *bell) {
    pthread_mutex_unlock(&bell->held);
}

void bell_fence(struct bell *bell) {
    bell_cancel(bell);
    pthread_mutex_lock(&bell->held);
    pthread_mutex_unlock(&bell->held);
}

bool bell_wait(struct bell *bell, int fd, short events, uint64_t timeout_ms) {
    if (bell_is_cancelled(bell)) return false;
    struct pollfd polled[] = {{.fd = fd, .events = events},
                              {.fd = bell != NULL ? bell->fd : -1, .events = POLLIN}};
    if (poll(polled, ARRAY_SIZE(polled), (int)MIN(timeout_ms, INT_MAX)) <= 0) return false;
    eventfd_t rings;
    if (polled[1].revents != 0) eventfd_read(polled[1].fd, &rings);
    if (bell_is_cancelled(bell)) bell_cancel(bell); /* Its descriptor must stay readable. */
    return polled[0].revents != 0;
}
