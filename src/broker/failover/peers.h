/* peers.h: the members of a failover group, from dLegerPeers ("n0-host:port;n1-host:port;...").
 * They are numbered from 0 in the order of their ids, so every member numbers them alike however
 * its list is ordered. Members must agree on the ids, but may reach each other by other addresses.
 * Thread: any. */
#ifndef CROCKET_BROKER_FAILOVER_PEERS_H
#define CROCKET_BROKER_FAILOVER_PEERS_H

#include "broker/config.h"
#include "common/net/address.h"

enum {
    PEERS_MAX = 5,
    PEERS_NONE = -1,
    PEER_ID_SIZE = 33, /* With the NUL, like the next. */
    PEERS_IDS_SIZE = PEERS_MAX * PEER_ID_SIZE,
};

struct group_peer {
    char id[PEER_ID_SIZE];
    struct address address; /* Of its election port. */
    /* While it is not the master. K+1 for "nK", as in Apache; its number plus 1 unless every id is
     * a letter and a different number. */
    int64_t broker_id;
};

struct peers {
    struct group_peer at[PEERS_MAX];
    int count;     /* 3 or 5. */
    int self;      /* dLegerSelfId */
    int preferred; /* preferredLeaderId, or PEERS_NONE. */
};

/* The list alone: `self` and `preferred` are PEERS_NONE. */
int peers_parse(struct slice text, struct peers *peers, crk_error *err);
/* Cannot fail for settings that have loaded with enableDLegerCommitLog. */
int peers_from_config(const struct broker_config *config, struct peers *peers, crk_error *err);

/* A member's number, or PEERS_NONE. */
int peers_find(const struct peers *peers, struct slice id);
int peers_find_broker_id(const struct peers *peers, int64_t broker_id);
const char *peers_format_ids(const struct peers *peers, char text[PEERS_IDS_SIZE]); /* "n0;n1;n2" */

#endif
