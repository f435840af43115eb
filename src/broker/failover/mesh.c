#include "broker/failover/mesh.h"

#include <stdio.h>
#include <stdlib.h>

#include "broker/failover/mesh_line.h"
#include "broker/failover/mesh_route.h"
#include "broker/replication/admission.h"
#include "broker/replication/port.h"
#include "common/base/log.h"

/* Another member. */
struct neighbour {
    struct mesh *mesh;
    int member;
    struct line inlet; /* The connection that it dialled. */
    struct mesh_route *route;
};

struct mesh {
    struct loop *loop;
    struct mesh_options options;
    struct peers peers;
    struct introduction own;
    char address[ADDRESS_TEXT_SIZE];
    struct port *port;
    struct timer round;
    struct neighbour neighbours[PEERS_MAX]; /* This member's own stays zeroed. */
};

static int deliver(struct neighbour *n, const struct wire_frame *frame, crk_error *err) {
    const struct mesh_options *o = &n->mesh->options;
    if (frame->type != WIRE_ELECTION && frame->type != WIRE_CONTROL) return CRK_OK;
    enum mesh_channel channel = frame->type == WIRE_ELECTION ? MESH_ELECTION : MESH_CONTROL;
    return o->receive(o->context, n->member, channel, frame->fields, err);
}

static int take_input(struct neighbour *n, int events, crk_error *err) {
    struct wire_frame frame;
    if (line_read(&n->inlet, events, err) != CRK_OK) return err->code;
    do {
        if (link_next(&n->inlet.link, &frame, err) != CRK_OK || deliver(n, &frame, err) != CRK_OK)
            return err->code;
    } while (frame.type != WIRE_NONE);
    return CRK_OK;
}

/* That a member has gone is reported by its route, so only what it did wrong is a warning. */
static void on_readable(void *context, int events) {
    struct neighbour *n = context;
    const struct mesh_options *o = &n->mesh->options;
    crk_error err;
    if (take_input(n, events, &err) == CRK_OK) return;
    bool gone = err.code == CRK_ENET || err.code == CRK_ETIMEOUT;
    log_limited(gone ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
                "closing the connection from member %s: %s", n->mesh->peers.at[n->member].id,
                err.message);
    if (!gone) link_refuse(&n->inlet.link, err.message);
    line_close(&n->inlet);
    if (o->lost != NULL) o->lost(o->context, n->member);
}

static struct introduction introduce(void *context) {
    return ((struct mesh *)context)->own;
}

/* A member dials again only when it has given up on its last connection. */
static int admit(void *context, struct link *link, const struct acquaintance *peer,
                 crk_error *err) {
    struct mesh *mesh = context;
    if (admission_judge(mesh->options.config, link, err) != CRK_OK) {
        link_refuse(link, err->message);
        return err->code;
    }
    if (peer->id >= mesh->peers.count) return crk_fail(err, CRK_EPROTO, "it is no member");
    if (peer->id == mesh->peers.self)
        return crk_fail(err, CRK_EINVAL, "its dLegerSelfId is %s too", mesh->peers.at[peer->id].id);
    struct neighbour *n = &mesh->neighbours[peer->id];
    line_close(&n->inlet);
    if (line_open(&n->inlet, mesh->loop, link, on_readable, n, err) != CRK_OK) return err->code;
    mesh_route_hurry(n->route);
    return CRK_OK;
}

static void tend(struct neighbour *n) {
    if (line_is_open(&n->inlet) && line_is_silent(&n->inlet)) on_readable(n, 0);
    if (line_is_open(&n->inlet)) line_keep_alive(&n->inlet);
    mesh_route_tend(n->route);
}

static void on_round(struct timer *timer) {
    struct mesh *mesh = CONTAINER_OF(timer, struct mesh, round);
    for (int i = 0; i < mesh->peers.count; i++)
        if (i != mesh->peers.self) tend(&mesh->neighbours[i]);
    timer_start(timer, mesh->loop, MESH_REDIAL_MS);
}

static void make_introduction(struct mesh *mesh) {
    const struct broker_config *config = mesh->options.config;
    const struct peers *peers = &mesh->peers;
    char ids[PEERS_IDS_SIZE];
    mesh->own = (struct introduction){
        .service = "elections",
        .cluster = config->cluster_name,
        .group = config->broker_name,
        .secret = config->ha_secret,
        .id = peers->self,
        .address = address_format(&peers->at[peers->self].address, mesh->address)};
    snprintf(mesh->own.terms, sizeof mesh->own.terms,
             "dLegerGroup=%s dLegerPeers=%s mappedFileSizeCommitLog=%jd", config->group_name,
             peers_format_ids(peers, ids), (intmax_t)config->segment_size);
}

static int listen_for_members(struct mesh *mesh, crk_error *err) {
    struct port_options options = {
        .timeout_ms = MESH_SILENCE_MS, .introduce = introduce, .admit = admit, .context = mesh};
    struct slice host = slice_text(mesh->options.config->bind_address);
    if (address_parse_host(host, &options.address, err) != CRK_OK) return err->code;
    options.address.port = mesh->peers.at[mesh->peers.self].address.port;
    return port_open(mesh->loop, &options, &mesh->port, err);
}

int mesh_open(struct loop *loop, const struct mesh_options *options, struct mesh **mesh,
              crk_error *err) {
    struct mesh *m = mem_alloc(sizeof *m);
    *m = (struct mesh){
        .loop = loop, .options = *options, .peers = *options->peers, .round.fire = on_round};
    make_introduction(m);
    if (listen_for_members(m, err) != CRK_OK) {
        free(m);
        return error_wrap(err, "the election port of dLegerPeers");
    }
    for (int i = 0; i < m->peers.count; i++)
        if (i != m->peers.self)
            m->neighbours[i] = (struct neighbour){
                .mesh = m, .member = i, .route = mesh_route_create(loop, &m->own, &m->peers, i)};
    timer_start(&m->round, loop, 0);
    *mesh = m;
    return CRK_OK;
}

void mesh_close(struct mesh *mesh) {
    if (mesh == NULL) return;
    timer_stop(&mesh->round);
    port_close(mesh->port);
    for (int i = 0; i < mesh->peers.count; i++) {
        mesh_route_free(mesh->neighbours[i].route);
        line_close(&mesh->neighbours[i].inlet);
    }
    free(mesh);
}

static struct mesh_route *route_to(struct mesh *mesh, int member) {
    CRK_ASSERT(member >= 0 && member < mesh->peers.count && member != mesh->peers.self);
    return mesh->neighbours[member].route;
}

void mesh_send(struct mesh *mesh, int to, enum mesh_channel channel, struct slice message) {
    CRK_ASSERT(message.size <= MESH_MESSAGE_MAX);
    mesh_route_send(route_to(mesh, to), channel == MESH_ELECTION ? WIRE_ELECTION : WIRE_CONTROL,
                    message);
}

int mesh_check(struct mesh *mesh, int member, crk_error *err) {
    return mesh_route_check(route_to(mesh, member), err);
}
