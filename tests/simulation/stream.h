/* stream.h: both ends of the replication stream, as member.h prescribes them. A fenced stream
 * lingers for a while, so it is up to the member to refuse what still arrives. */
#ifndef CROCKET_TESTS_SIMULATION_STREAM_H
#define CROCKET_TESTS_SIMULATION_STREAM_H

#include "network.h"

void streams_receive(struct node *n, const struct packet *p);
void streams_tick(struct node *n);        /* Dials, times out, and finishes a wipe. */
void streams_feed(struct node *n);        /* The master sends what is new, or a heartbeat. */
void streams_acknowledge(struct node *n); /* The follower says what it holds. */
void streams_fence(struct node *n);
void streams_close(struct node *n); /* Without telling the member, as when its process ends. */

#endif
