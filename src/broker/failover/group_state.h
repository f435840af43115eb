/* group_state.h: what an operator may see of a failover group, and ask of it.
 * Thread: any. Nothing here blocks, so loops may call it. */
#ifndef CROCKET_BROKER_FAILOVER_GROUP_STATE_H
#define CROCKET_BROKER_FAILOVER_GROUP_STATE_H

#include "common/net/address.h"

enum { GROUP_MEMBERS_MAX = 5, GROUP_NAME_SIZE = 64, GROUP_EPOCHS_SHOWN = 256, GROUP_NOBODY = -1 };

struct failover; /* Every broker has one, in `services`, whether or not it is in a group. */

/* As this broker last heard; only `name` and `broker_id` are known of one that was never heard. */
struct group_member_state {
    char name[GROUP_NAME_SIZE]; /* As in dLegerPeers. */
    int64_t broker_id;          /* While it is not the master, whose id is 0. */
    char address[ADDRESS_TEXT_SIZE], ha_address[ADDRESS_TEXT_SIZE];
    bool alive; /* Heard within the last second. */
    bool suspect;
    uint64_t promise, last_epoch;
    int64_t end; /* Of its log. */
};

struct group_epoch {
    uint64_t epoch;
    int64_t start;
};

struct group_state {
    const char *cluster, *broker_name; /* Borrowed from the config. */
    struct group_member_state members[GROUP_MEMBERS_MAX];
    int member_count;
    int self, master; /* Indexes of `members`. The master may be GROUP_NOBODY. */
    uint64_t epoch;   /* The master's, or 0. */
    bool open;        /* This broker is the master, and takes writes. */
    int64_t confirm;  /* As far as this broker knows. */
    struct group_epoch epochs[GROUP_EPOCHS_SHOWN]; /* This log's latest, oldest first. */
    size_t epoch_count;
    char problem[sizeof(((crk_error *)0)->message)]; /* Why there is no master, or empty. */
};

/* False, with nothing set, if this broker is in no group. */
bool group_look(struct failover *f, struct group_state *state);

/* Asks this broker, which must be the master, to pass the office to the member with that index, or
 * with GROUP_NOBODY to the one that is best placed. A failure names the cause and changes nothing.
 * Success says that the handover has begun: group_look shows the outcome, as a higher epoch. */
int group_hand_over(struct failover *f, int target, crk_error *err);

#endif
