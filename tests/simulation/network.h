/* network.h: carries packets between nodes. Those of a stream keep their order and wait out a
 * partition, as TCP's do. The others are also dropped, repeated and overtaken, and may reach a
 * later process than they were meant for. */
#ifndef CROCKET_TESTS_SIMULATION_NETWORK_H
#define CROCKET_TESTS_SIMULATION_NETWORK_H

#include "world.h"

enum packet_kind {
    PACKET_STATUS,
    PACKET_RAFT,
    PACKET_HANGUP, /* The control connection has closed. */
    PACKET_HELLO,  /* This and the rest belong to a stream. */
    PACKET_GREETING,
    PACKET_DATA,
    PACKET_ACK,
    PACKET_CLOSE,
};

struct packet {
    enum packet_kind kind;
    int from, to;
    uint32_t link, number;
    int first, count; /* Which records `records` are. */
    const uint16_t *records;
    int64_t confirm;
    struct position held;
    struct slice bytes;
};

/* Both copy what the packet points to. */
void network_send(struct node *from, int to, enum packet_kind kind, struct slice bytes);
void network_stream(struct node *from, struct end *end, struct packet packet);

#endif
