#include "broker/replication/master.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/role.h"
#include "common/base/clock.h"

struct master {
    struct role *role;
    _Atomic int64_t min_offset, end_offset, heard_wall_ms;
    _Atomic enum follow_state state;
    pthread_mutex_t lock; /* Guards the rest. */
    struct master_view view;
};

struct master *master_create(struct role *role) {
    struct master *master = mem_alloc(sizeof *master);
    master->role = role;
    master->min_offset = master->end_offset = -1;
    pthread_mutex_init(&master->lock, NULL);
    return master;
}

void master_free(struct master *master) {
    if (master == NULL) return;
    pthread_mutex_destroy(&master->lock);
    free(master);
}

void master_look(struct master *master, struct master_view *view) {
    pthread_mutex_lock(&master->lock);
    *view = master->view;
    view->state = master->state;
    pthread_mutex_unlock(&master->lock);
    view->min_offset = master->min_offset;
    view->end_offset = master->end_offset;
    view->heard_wall_ms = master->heard_wall_ms;
}

bool master_is_connected(const struct master *master) {
    return master->state == FOLLOW_COPYING;
}

int64_t master_end_offset(const struct master *master) {
    return master->end_offset;
}

void master_found(struct master *master, const char *address, const char *ha_address,
                  enum master_kind kind) {
    pthread_mutex_lock(&master->lock);
    snprintf(master->view.address, ADDRESS_TEXT_SIZE, "%s", address);
    snprintf(master->view.ha_address, ADDRESS_TEXT_SIZE, "%s", ha_address);
    master->view.kind = kind;
    pthread_mutex_unlock(&master->lock);
}

void master_set_state(struct master *master, enum follow_state state, const char *problem) {
    pthread_mutex_lock(&master->lock);
    master->state = state;
    snprintf(master->view.problem, sizeof master->view.problem, "%s", problem ? problem : "");
    pthread_mutex_unlock(&master->lock);
}

void master_heard(struct master *master, int64_t min_offset, int64_t end_offset) {
    if (min_offset >= 0) master->min_offset = min_offset;
    if (min_offset >= 0 && master->role != NULL)
        role_set_master_range(master->role, min_offset, end_offset);
    if (end_offset >= 0) master->end_offset = end_offset;
    master->heard_wall_ms = clock_wall_ms();
}
