/* host.h: the callbacks of a member and of its election, on a node's disk and network. Each holds
 * its caller to the contract, and a durable one is where a node may crash or its disk may fail. */
#ifndef CROCKET_TESTS_SIMULATION_HOST_H
#define CROCKET_TESTS_SIMULATION_HOST_H

#include "world.h"

struct member_host host_for_member(struct node *n);
struct election_host host_for_election(struct node *n);

void host_exit(struct node *n); /* The process ends here, though the call under way goes on. */
/* Comes before and after every change that must survive a crash. */
void host_may_crash(struct node *n);
int host_held(const struct node *n);
void host_show_readers(struct node *n); /* After the log has grown or been synced. */

#endif
