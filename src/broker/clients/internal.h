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
    struct chore *expiry; /* NULL while stopped. */
};

/* Releases the write lock, and then sends the notices that the changes made under it call for. */
void clients_unlock_and_notify(struct clients *clients);
/* Under the write lock. */
void clients_remove_member(struct clients *clients, struct member *member, const char *reason);

#endif
