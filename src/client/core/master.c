#include "client/core/master.h"

static const char *master_in(const struct topic_route *route, struct slice broker_name) {
    const struct route_broker *broker = topic_route_broker(route, broker_name);
    return broker != NULL ? route_broker_master(broker) : NULL;
}

/* `failed` is the master that was tried, or NULL. Without another, `err` stands. */
static int ask_successor(struct session *s, struct slice topic, struct slice broker_name,
                         const char *failed, const struct call *call, struct frame **reply,
                         crk_error *err) {
    const struct topic_route *route;
    crk_error ignored;
    if (routes_fetch(session_routes(s), topic, call->timeout_ms, &route, &ignored) != CRK_OK)
        return err->code;
    const char *master = master_in(route, broker_name);
    int status = err->code;
    if (master != NULL && (failed == NULL || strcmp(master, failed) != 0))
        status = remoting_ask(session_remoting(s), master, call, reply, err);
    topic_route_release(route);
    return status;
}

int master_ask(struct session *s, struct slice topic, struct slice broker_name,
               const struct call *call, struct frame **reply, crk_error *err) {
    const struct topic_route *route;
    int status = routes_get(session_routes(s), topic, call->timeout_ms, &route, err);
    if (status != CRK_OK) return status;
    const char *master = master_in(route, broker_name);
    if (master != NULL)
        status = remoting_ask(session_remoting(s), master, call, reply, err);
    else
        status = crk_fail(err, CRK_ENOROUTE, "topic %.*s has no master on broker %.*s",
                          SLICE_ARG(topic), SLICE_ARG(broker_name));
    if (status != CRK_OK) status = ask_successor(s, topic, broker_name, master, call, reply, err);
    topic_route_release(route);
    return status;
}
