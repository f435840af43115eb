#include "network.h"

#include <stdlib.h>

#include "node.h"

enum { SLOW_MS = 3000, HELD_PERCENT = 10 };

struct flight {
    struct event event;
    struct world *world;
    struct packet packet;
    uint16_t payload[]; /* The records, then the bytes. */
};

static void discard(struct event *event) {
    free(CONTAINER_OF(event, struct flight, event));
}

static void arrive(struct event *event) {
    struct flight *flight = CONTAINER_OF(event, struct flight, event);
    struct world *w = flight->world;
    const struct packet *p = &flight->packet;
    struct node *to = &w->nodes[p->to];
    uint64_t free_ms = MAX(w->blocked_until_ms[p->from][p->to], to->paused_until_ms);
    if (free_ms > w->time.now_ms) {
        timeline_add(&w->time, event, free_ms);
        return;
    }
    if (node_is_up(to)) node_receive(to, p);
    free(flight);
}

static void launch(struct world *w, struct packet p, uint64_t arrival_ms) {
    size_t records_size = (size_t)p.count * sizeof *p.records;
    struct flight *flight = mem_resize(NULL, 1, sizeof *flight + records_size + p.bytes.size);
    if (p.count > 0) p.records = memcpy(flight->payload, p.records, records_size);
    uint8_t *room = (uint8_t *)flight->payload + records_size;
    slice_relocate(&p.bytes, &room);
    flight->event = (struct event){arrive, discard};
    flight->world = w;
    flight->packet = p;
    timeline_add(&w->time, &flight->event, arrival_ms);
}

static uint64_t draw_arrival(struct world *w) {
    bool slow = random_percent(&w->time, w->weather.slow_percent);
    int delay_ms = random_between(&w->time, 0, slow ? SLOW_MS : w->weather.delay_ms);
    return w->time.now_ms + (uint64_t)delay_ms;
}

void network_send(struct node *from, int to, enum packet_kind kind, struct slice bytes) {
    struct world *w = from->world;
    bool blocked = w->blocked_until_ms[from->id][to] > w->time.now_ms;
    if (from->dying) return;
    if (random_percent(&w->time, blocked ? 100 - HELD_PERCENT : w->weather.drop_percent)) return;
    struct packet p = {.kind = kind, .from = from->id, .to = to, .bytes = bytes};
    launch(w, p, draw_arrival(w));
    if (random_percent(&w->time, w->weather.repeat_percent))
        launch(w, p, w->time.now_ms + (uint64_t)random_between(&w->time, 0, SLOW_MS));
}

void network_stream(struct node *from, struct end *end, struct packet packet) {
    if (from->dying || (packet.kind == PACKET_HELLO && from->world->nodes[end->peer].unstreamed))
        return;
    packet.from = from->id;
    packet.to = end->peer;
    packet.link = end->link;
    packet.number = end->sent++;
    uint64_t arrival_ms = draw_arrival(from->world);
    end->sent_ms = from->world->time.now_ms;
    end->arrival_ms = MAX(end->arrival_ms, arrival_ms);
    launch(from->world, packet, end->arrival_ms);
}
