/* roster.h: the Crocket slaves that may hold what this broker has acknowledged. It is kept on disk,
 * so that a master knows whom to ask after a power cut.
 * Thread: any but a loop. */
#ifndef CROCKET_BROKER_REPLICATION_ROSTER_H
#define CROCKET_BROKER_REPLICATION_ROSTER_H

#include "broker/replication/source.h"

struct known_slave {
    int64_t id;
    char address[ADDRESS_TEXT_SIZE]; /* For requests. */
};

struct members {
    struct known_slave at[REPLICAS_MAX]; /* The latest to arrive is the last. */
    size_t count;
};

/* Replaces any member with that address, or if there is no room, an early one. One with the same id
 * stays: it may hold what its replacement has yet to copy. Returns whether anything has changed.
 * Ignores what is not an address. */
bool members_add(struct members *members, int64_t id, struct slice address);

struct roster;

/* `store_root` is borrowed. */
int roster_load(const char *store_root, struct roster **roster, crk_error *err);
void roster_free(struct roster *roster); /* Takes NULL too. */

void roster_get(struct roster *roster, struct members *members);
int roster_set(struct roster *roster, const struct members *members, crk_error *err);
struct slave_observer roster_observer(struct roster *roster); /* Adds each slave that joins. */

#endif
