#include "broker/replication/port.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "common/net/listener.h"
#include "common/net/security.h"
#include "common/net/watch.h"

struct port {
    struct loop *loop;
    struct port_options options;
    struct listener *listener;
    struct list visitors; /* The oldest first. */
    size_t visitor_count;
};

/* A connection that has yet to show what it is. */
struct visitor {
    struct port *port;
    struct list place;
    struct link link;
    struct handshake handshake;
    struct watch *watch;
    struct timer deadline;
};

static void forget(struct visitor *v) {
    timer_stop(&v->deadline);
    handshake_free(&v->handshake);
    list_remove(&v->place);
    v->port->visitor_count--;
    free(v);
}

static void dismiss(struct visitor *v) {
    crk_error ignored;
    link_write(&v->link, &ignored); /* A refusal, if there is one. */
    watch_free(v->watch);
    link_close(&v->link);
    forget(v);
}

/* Health checks connect and say nothing, which is not worth a warning. */
static void turn_away(struct visitor *v, const char *cause) {
    bool spoke = v->link.in.size > 0 || transport_failure(&v->link.transport) != NULL;
    log_limited(spoke ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG,
                "closing the connection from %s to port %d: %s", v->link.name,
                v->port->options.address.port, cause);
    dismiss(v);
}

static void hand_over(struct visitor *v) {
    const struct port_options *o = &v->port->options;
    crk_error err;
    watch_free(v->watch);
    v->watch = NULL;
    int status = v->handshake.stage == HANDSHAKE_DONE
                     ? o->admit(o->context, &v->link, &v->handshake.peer, &err)
                     : o->admit_stranger(o->context, &v->link, &err);
    if (status == CRK_OK)
        forget(v);
    else
        turn_away(v, err.message);
}

static bool is_for_the_owner(const struct visitor *v) {
    struct slice input = link_input(&v->link);
    if (v->handshake.stage == HANDSHAKE_DONE) return true;
    return v->handshake.stage == AWAITING_MAGIC && v->port->options.admit_stranger != NULL &&
           input.size >= HANDSHAKE_MAGIC_SIZE && !slice_starts_with(input, SLICE(HANDSHAKE_MAGIC));
}

/* The transport would refuse it too, but could not tell the caller why. */
static int check_tls(struct link *link, crk_error *err) {
    struct slice input = link_input(link);
    if (security_get()->mode != TLS_ENFORCING || tls_is_on(&link->transport) || input.size == 0)
        return CRK_OK;
    if (input.data[0] != (uint8_t)HANDSHAKE_MAGIC[0])
        return crk_fail(err, CRK_EINVAL,
                        "it has no TLS, and tls.server.mode=enforcing rules out Apache's stream");
    error_set(err, CRK_EINVAL, "tls.server.mode is enforcing, so the caller needs tls.enable=true");
    wire_add_refusal(&link->out, err->message);
    return err->code;
}

static int watch_events(const struct link *link) {
    int wanted = TRANSPORT_READ | (link->out.size > 0 ? TRANSPORT_WRITE : 0);
    int awaited = transport_awaits(&link->transport, wanted);
    return ((awaited & TRANSPORT_READ) ? WATCH_READ : 0) |
           ((awaited & TRANSPORT_WRITE) ? WATCH_WRITE : 0);
}

static int converse(struct visitor *v, crk_error *err) {
    const struct port_options *o = &v->port->options;
    if (link_read(&v->link, err) != CRK_OK || check_tls(&v->link, err) != CRK_OK) return err->code;
    if (is_for_the_owner(v)) return CRK_OK;
    struct introduction own = o->introduce(o->context);
    if (handshake_advance(&v->handshake, &own, &v->link, err) != CRK_OK) return err->code;
    return link_write(&v->link, err);
}

static void on_ready(void *context, int events) {
    struct visitor *v = context;
    crk_error err;
    if (converse(v, &err) != CRK_OK)
        turn_away(v, err.message);
    else if (events == WATCH_ERROR)
        turn_away(v, "the socket has failed");
    else if (is_for_the_owner(v))
        hand_over(v);
    else
        watch_set(v->watch, watch_events(&v->link));
}

static void on_deadline(struct timer *timer) {
    turn_away(CONTAINER_OF(timer, struct visitor, deadline), "the handshake took too long");
}

static struct visitor *oldest_visitor(struct port *port) {
    return CONTAINER_OF(port->visitors.next, struct visitor, place);
}

static void on_accepted(void *context, int fd, const struct host *peer) {
    struct port *port = context;
    if (port->visitor_count == PORT_HANDSHAKES_MAX)
        turn_away(oldest_visitor(port), "too many handshakes are under way");
    struct visitor *v = mem_alloc(sizeof *v);
    *v = (struct visitor){.port = port, .deadline.fire = on_deadline};
    list_append(&port->visitors, &v->place);
    port->visitor_count++;
    const struct security *security = security_get();
    enum tls_mode mode = security->mode == TLS_DISABLED ? TLS_DISABLED : TLS_PERMISSIVE;
    link_adopt(&v->link, transport_accept(fd, security->server, mode), peer,
               port->options.timeout_ms);
    handshake_begin(&v->handshake, HANDSHAKE_CALLEE, NULL, &v->link);
    crk_error err;
    if (watch_create(port->loop, fd, on_ready, v, &v->watch, &err) != CRK_OK) {
        turn_away(v, err.message);
        return;
    }
    watch_set(v->watch, WATCH_READ);
    timer_start(&v->deadline, port->loop, port->options.timeout_ms);
}

int port_open(struct loop *loop, const struct port_options *options, struct port **port,
              crk_error *err) {
    struct port *p = mem_alloc(sizeof *p);
    *p = (struct port){.loop = loop, .options = *options};
    list_init(&p->visitors);
    if (listener_open(loop, &options->address, on_accepted, p, &p->listener, err) != CRK_OK) {
        free(p);
        return err->code;
    }
    *port = p;
    return CRK_OK;
}

void port_close(struct port *port) {
    if (port == NULL) return;
    listener_close(port->listener);
    LIST_FOR_EACH (at, &port->visitors) dismiss(CONTAINER_OF(at, struct visitor, place));
    free(port);
}
