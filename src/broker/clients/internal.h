/* internal.h: what the files of this folder share. */
#ifndef CROCKET_BROKER_CLIENTS_INTERNAL_H
#define CROCKET_BROKER_CLIENTS_INTERNAL_H

#include "broker/clients/membership.h"

struct clients {
    const struct broker_config *config;
    struct loops *loops;
    struct topics *topics;
    struct groups *groups;
    struct bitmaps *bitmaps;
    uv_rwlock_t lock; /* Guards the rest. Pulls only read. */
    struct membership members;
    struct list hushed;  /* Groups that have changed, and whose notices have to wait. */
    struct chore *chore; /* Expires members, and sends those notices. NULL while stopped. */
};

/* Releases the write lock, and then sends the notices that the changes made under it call for. */
void clients_unlock_and_notify(struct clients *clients);
/* Under the write lock. Marks the hushed groups whose time has come as changed, and returns the
 * milliseconds until the next one's, or CHORE_IDLE. */
uint64_t clients_release_hushed(struct clients *clients, uint64_t now_ms);
/* Under the write lock. */
void clients_remove_member(struct clients *clients, struct member *member, const char *reason);

#endif
