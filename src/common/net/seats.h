/* seats.h: what a server's connections share: their number, and memory for unfinished frames and
 * unread replies. When one of these runs out, whoever has taken most of it is evicted.
 * A connection that holds no memory between turns never comes here, except to arrive and to leave.
 * Thread: the seat's loop, unless a function says otherwise. */
#ifndef CROCKET_COMMON_NET_SEATS_H
#define CROCKET_COMMON_NET_SEATS_H

#include "common/net/conn_limits.h"
#include "common/net/stream.h"
#include "common/protocol/record.h"

/* Sockets beyond the limit: those that wait to hear of their refusal, and evicted ones. */
enum { SEATS_REFUSED_MAX = 16, SEATS_EVICTED_MAX = 48 };

struct seats;
struct seat;

/* Both for the thread that made the loops. Free it after loops_stop. */
struct seats *seats_create(struct loops *loops, const struct connection_limits *limits);
void seats_free(struct seats *seats);

/* Any loop. A seat for a connection that will live on `loop`. If there is no room, it has a
 * seat_refusal to pass on, or is NULL when too many have. */
struct seat *seats_admit(struct seats *seats, struct loop *loop, const struct host *peer);
const char *seat_refusal(const struct seat *seat); /* NULL if it was admitted. */
/* Eviction will abandon this stream. False if it has come already. */
bool seat_occupy(struct seat *seat, struct stream *stream);
void seat_note_request(struct seat *seat); /* Its peer has sent a whole frame. */
/* Notes what the stream holds now. May abandon any stream of this loop, this one included. */
void seat_charge(struct seat *seat);
void seat_leave(struct seat *seat); /* Frees it. */

#endif
