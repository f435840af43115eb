/* node.h: the life of a simulated broker: it starts, joins its member to its election, takes
 * clients' writes while it is the master, and crashes. */
#ifndef CROCKET_TESTS_SIMULATION_NODE_H
#define CROCKET_TESTS_SIMULATION_NODE_H

#include "network.h"

/* It starts at its first tick, with whatever is on its disk by then. */
void node_init(struct node *n, struct world *w, int id);
void node_free(struct node *n);

static inline bool node_is_up(const struct node *n) {
    return n->process.member != NULL;
}

bool node_is_trusted(const struct node *n); /* It is up, and neither suspect nor failed. */

void node_receive(struct node *n, const struct packet *p);
void node_append(struct node *n); /* If it is open for clients. */
/* Follows every call into the member. The node may be down afterwards. */
void node_settle(struct node *n);
/* The process ends, and the next starts a while later. Peers notice a kill, but not a power cut. */
void node_crash(struct node *n, bool power_cut);
/* Whether it may lose data now: only a minority may be without it at once. Counts it in if so. */
bool node_claim_loss(struct node *n);

#endif
