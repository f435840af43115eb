#include "broker/failover/mesh_route.h"

#include <pthread.h>
#include <stdlib.h>

#include "broker/failover/mesh_line.h"
#include "common/base/log.h"
#include "common/net/dial.h"
#include "common/net/security.h"

/* The other side logs every refusal, and only an operator can end them. */
enum { REDIAL_AFTER_REFUSAL_MS = 5000 };

struct mesh_route {
    struct loop *loop;
    const struct introduction *own;
    const struct peers *peers;
    int member;
    struct dial *dial;
    uint64_t redial_ms;
    struct handshake handshake;

    pthread_mutex_t lock; /* For the rest. Held in every static function but the callbacks. */
    struct line line;
    crk_error trouble; /* Its code is CRK_OK from the handshake's end until the line's. */
};

static int name_member(const struct mesh_route *r, crk_error *err) {
    const struct group_peer *peer = &r->peers->at[r->member];
    char address[ADDRESS_TEXT_SIZE];
    return error_wrap(err, "no connection to member %s at %s", peer->id,
                      address_format(&peer->address, address));
}

static void fail(struct mesh_route *r, crk_error cause) {
    line_close(&r->line);
    handshake_free(&r->handshake);
    r->redial_ms = loop_now_ms(r->loop) + (cause.code == CRK_EINVAL ? REDIAL_AFTER_REFUSAL_MS : 0);
    name_member(r, &cause);
    if (r->trouble.code == CRK_OK || strcmp(cause.message, r->trouble.message) != 0)
        log_limited(LOG_LEVEL_WARN, "%s", cause.message);
    r->trouble = cause;
}

static int shake_hands(struct mesh_route *r, crk_error *err) {
    if (handshake_advance(&r->handshake, r->own, &r->line.link, err) != CRK_OK ||
        link_write(&r->line.link, err) != CRK_OK)
        return err->code;
    if (r->handshake.stage != HANDSHAKE_DONE) return CRK_OK;
    int64_t id = r->handshake.peer.id;
    if (id != r->member)
        return crk_fail(err, CRK_EINVAL, "%s answers there; check dLegerPeers and dLegerSelfId",
                        id < r->peers->count ? r->peers->at[id].id : "no member");
    log_info("connected to member %s", r->peers->at[r->member].id);
    r->trouble.code = CRK_OK;
    return CRK_OK;
}

/* After the handshake only heartbeats come this way, or a refusal. */
static int take_input(struct mesh_route *r, int events, crk_error *err) {
    struct wire_frame frame;
    if (line_read(&r->line, events, err) != CRK_OK) return err->code;
    if (r->trouble.code != CRK_OK && shake_hands(r, err) != CRK_OK) return err->code;
    if (r->trouble.code != CRK_OK) return CRK_OK;
    do {
        if (link_next(&r->line.link, &frame, err) != CRK_OK) return err->code;
    } while (frame.type != WIRE_NONE);
    return CRK_OK;
}

static void on_readable(void *context, int events) {
    struct mesh_route *r = context;
    crk_error err;
    pthread_mutex_lock(&r->lock);
    if (take_input(r, events, &err) != CRK_OK) fail(r, err);
    pthread_mutex_unlock(&r->lock);
}

static int greet(struct mesh_route *r, int fd, const struct host *peer, crk_error *err) {
    struct link link;
    const char *host = r->peers->at[r->member].address.host;
    link_adopt(&link, transport_connect(fd, security_get()->outgoing.tls, host), peer,
               MESH_SILENCE_MS);
    if (line_open(&r->line, r->loop, &link, on_readable, r, err) != CRK_OK) {
        link_close(&link);
        return err->code;
    }
    handshake_begin(&r->handshake, HANDSHAKE_CALLER, r->own, &r->line.link);
    return link_write(&r->line.link, err);
}

static void on_dialled(void *context, int fd, const struct host *peer, const crk_error *failure) {
    struct mesh_route *r = context;
    crk_error err;
    r->dial = NULL;
    pthread_mutex_lock(&r->lock);
    if (failure != NULL)
        fail(r, *failure);
    else if (greet(r, fd, peer, &err) != CRK_OK)
        fail(r, err);
    pthread_mutex_unlock(&r->lock);
}

struct mesh_route *mesh_route_create(struct loop *loop, const struct introduction *own,
                                     const struct peers *peers, int member) {
    struct mesh_route *r = mem_alloc(sizeof *r);
    *r = (struct mesh_route){.loop = loop, .own = own, .peers = peers, .member = member};
    pthread_mutex_init(&r->lock, NULL);
    error_set(&r->trouble, CRK_ENET, "it has not answered yet");
    name_member(r, &r->trouble);
    return r;
}

void mesh_route_free(struct mesh_route *route) {
    if (route == NULL) return;
    dial_cancel(route->dial);
    line_close(&route->line);
    handshake_free(&route->handshake);
    pthread_mutex_destroy(&route->lock);
    free(route);
}

static void tend_line(struct mesh_route *r) {
    crk_error err;
    if (line_is_silent(&r->line) && take_input(r, 0, &err) != CRK_OK) fail(r, err);
    if (r->trouble.code == CRK_OK) line_keep_alive(&r->line);
}

void mesh_route_tend(struct mesh_route *route) {
    pthread_mutex_lock(&route->lock);
    if (line_is_open(&route->line)) tend_line(route);
    bool idle = !line_is_open(&route->line) && route->dial == NULL;
    pthread_mutex_unlock(&route->lock);
    if (idle && loop_now_ms(route->loop) >= route->redial_ms)
        route->dial =
            dial_start(route->loop, &route->peers->at[route->member].address, on_dialled, route);
}

void mesh_route_hurry(struct mesh_route *route) {
    route->redial_ms = 0;
    mesh_route_tend(route);
}

void mesh_route_send(struct mesh_route *route, enum wire_type type, struct slice message) {
    pthread_mutex_lock(&route->lock);
    if (route->trouble.code == CRK_OK) line_send(&route->line, type, message);
    pthread_mutex_unlock(&route->lock);
}

int mesh_route_check(struct mesh_route *route, crk_error *err) {
    pthread_mutex_lock(&route->lock);
    int status = route->trouble.code;
    if (status != CRK_OK) *err = route->trouble;
    pthread_mutex_unlock(&route->lock);
    return status;
}
