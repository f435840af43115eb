#include "client/core/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/core/heartbeats.h"
#include "client/core/logging.h"
#include "client/core/options.h"
#include "client/core/routes_internal.h"
#include "client/protection.h"
#include "common/base/clock.h"
#include "common/protocol/names.h"

struct session {
    struct session_role role;
    struct protection protection;
    struct remoting *remoting;
    struct routes *routes;
    struct heartbeats *heartbeats;
    struct slice client_id, group, space;
    char *texts[3]; /* What those three point to. */
    uint64_t timeout_ms;
    struct timer heartbeat_request; /* Merges the requests of one turn. */
    bool stopped;
};

/* What a waiting thread has the loop do. */
struct mission {
    struct session *session;
    uint64_t timeout_ms;
    struct tally tally;
    void (*begin)(struct mission *m);
    struct task task;
};

static void on_request(void *context, struct conn *conn, const struct frame *frame) {
    struct session *s = context;
    struct request request = request_of(conn, frame);
    if (!request.reply_to.oneway && conn_backlog(conn) > CONN_BACKLOG_LIMIT) {
        conn_close(conn, "it makes requests, and reads nothing");
        return;
    }
    crk_error err;
    int status =
        s->role.request != NULL ? s->role.request(s->role.context, &request, &err) : CRK_ENOTSUP;
    if (status == CRK_ENOTSUP)
        reply_not_supported(&request);
    else if (status != CRK_OK)
        reply_error(request.loop, &request.reply_to, &err);
}

static void on_closed(void *context, struct conn *conn) {
    heartbeats_lost(((struct session *)context)->heartbeats, conn);
}

/* The heartbeat goes first, so that a broker knows the client by the time that it is used. */
static void on_route_changed(void *context, const struct topic_route *route) {
    struct session *s = context;
    heartbeats_add_route(s->heartbeats, route);
    if (s->role.route_changed != NULL) s->role.route_changed(s->role.context, route);
}

static void on_heartbeat_request(struct timer *timer) {
    heartbeats_send_all(CONTAINER_OF(timer, struct session, heartbeat_request)->heartbeats, NULL);
}

/* Members with one id would be given the same queues, so no two calls return the same number. */
static uint64_t unique_time_ns(void) {
    static _Atomic uint64_t latest;
    uint64_t now = clock_monotonic_ns(), seen = latest;
    while (!atomic_compare_exchange_weak(&latest, &seen, MAX(now, seen + 1))) continue;
    return MAX(now, seen + 1);
}

static char *make_client_id(const char *instance) {
    char host[HOST_NAME_SIZE];
    host_guess_local(host);
    if (instance[0] != '\0') return mem_printf("%s@%s", host, instance);
    return mem_printf("%s@%d#%" PRIu64, host, (int)getpid(), unique_time_ns());
}

static int set_names(struct session *s, const char *group, const crk_options *options,
                     crk_error *err) {
    char room[NAMESPACE_NAME_SIZE];
    struct slice wrapped = namespace_wrap(slice_text(options->name_space), slice_text(group), room);
    if (name_check_group(wrapped, err) != CRK_OK) return err->code;
    s->group = slice_text(s->texts[0] = slice_dup(wrapped));
    s->space = slice_text(s->texts[1] = mem_strdup(options->name_space));
    s->client_id = slice_text(s->texts[2] = make_client_id(options->instance_name));
    return CRK_OK;
}

static int protect(struct session *s, const crk_options *o, crk_error *err) {
    struct protection_options options = {
        .access_key = o->access_key,
        .secret_key = o->secret_key,
        .use_tls = o->use_tls,
        .tls = {.trust_path = o->tls_trust,
                .server_name = o->tls_server_name,
                .unverified = !o->tls_verify,
                .cert_path = o->tls_cert,
                .key_path = o->tls_key,
                .key_password = o->tls_key_password},
    };
    return protection_open(&s->protection, &options, err);
}

static int start_loop(struct session *s, const char *name_servers, crk_error *err) {
    struct remoting_options options = {
        .name_servers = name_servers != NULL ? name_servers : getenv("NAMESRV_ADDR"),
        .handlers = {on_request, on_closed, s},
        .security = s->protection.security,
    };
    sigset_t previous = signals_block();
    int status = remoting_create(&options, &s->remoting, err);
    signals_restore(&previous);
    if (status != CRK_OK || remoting_name_server_count(s->remoting) > 0) return status;
    remoting_free(s->remoting);
    return crk_fail(err, CRK_EINVAL, "no NameServer address was given%s",
                    name_servers == NULL ? ", and NAMESRV_ADDR holds none" : "");
}

static void create_parts(struct session *s, const crk_options *options) {
    s->timeout_ms = (uint64_t)options->request_timeout_ms;
    s->heartbeat_request.fire = on_heartbeat_request;
    struct routes_options routes = {
        .refresh_ms = (uint64_t)options->route_interval_ms,
        .timeout_ms = s->timeout_ms,
        .or_default = s->role.kind == SESSION_PRODUCER,
        .changed = on_route_changed,
        .context = s,
    };
    s->routes = routes_create(s->remoting, &routes);
    struct heartbeats_options heartbeats = {
        .remoting = s->remoting,
        .routes = s->routes,
        .role = &s->role,
        .client_id = s->client_id,
        .group = s->group,
        .period_ms = (uint64_t)options->heartbeat_interval_ms,
        .timeout_ms = s->timeout_ms,
    };
    s->heartbeats = heartbeats_create(&heartbeats);
}

static void release(struct session *s) {
    for (size_t i = 0; i < ARRAY_SIZE(s->texts); i++) free(s->texts[i]);
    protection_close(&s->protection);
    free(s);
}

int session_open(const char *name_servers, const char *group, const crk_options *options,
                 const struct session_role *role, struct session **session, crk_error *err) {
    logging_start();
    crk_options *chosen = options_copy(options);
    struct session *s = mem_alloc(sizeof *s);
    s->role = *role;
    int status = set_names(s, group, chosen, err);
    if (status == CRK_OK) status = protect(s, chosen, err);
    if (status == CRK_OK) status = start_loop(s, name_servers, err);
    if (status == CRK_OK) create_parts(s, chosen);
    crk_options_free(chosen);
    *session = status == CRK_OK ? s : NULL;
    if (status != CRK_OK) release(s);
    return status;
}

static void stop_on_loop(void *context) {
    struct session *s = context;
    s->stopped = true;
    timer_stop(&s->heartbeat_request);
    heartbeats_stop(s->heartbeats);
    routes_stop(s->routes);
    remoting_shut(s->remoting);
}

void session_stop(struct session *s) {
    loop_call(session_loop(s), stop_on_loop, s);
    /* This one runs in a later turn, and so after the failures that the first has posted. */
    loop_call(session_loop(s), stop_on_loop, s);
}

void session_free(struct session *s) {
    if (s == NULL) return;
    session_stop(s);
    remoting_free(s->remoting);
    heartbeats_free(s->heartbeats);
    routes_destroy(s->routes);
    release(s);
}

struct remoting *session_remoting(const struct session *s) {
    return s->remoting;
}

struct loop *session_loop(const struct session *s) {
    return remoting_loop(s->remoting);
}

struct routes *session_routes(const struct session *s) {
    return s->routes;
}

struct slice session_client_id(const struct session *s) {
    return s->client_id;
}

struct slice session_group(const struct session *s) {
    return s->group;
}

struct slice session_namespace(const struct session *s) {
    return s->space;
}

void session_heartbeat(struct session *s) {
    if (!s->stopped) timer_start(&s->heartbeat_request, session_loop(s), 0);
}

void session_heartbeat_to(struct session *s, const char *address) {
    heartbeats_send(s->heartbeats, address);
}

static void run_mission(struct task *task) {
    struct mission *m = CONTAINER_OF(task, struct mission, task);
    m->tally.pending = 1;
    if (m->session->stopped)
        error_set(&m->tally.err, CRK_ECLOSED, "the handle is closed");
    else
        m->begin(m);
    tally_release(&m->tally);
}

/* Each call that a mission makes has a time-out, so the wait needs none. */
static int await(struct mission *m, crk_error *err) {
    CRK_ASSERT(loop_current() != session_loop(m->session));
    m->task.run = run_mission;
    latch_init(&m->tally.finished);
    loop_post(session_loop(m->session), &m->task);
    latch_wait(&m->tally.finished);
    latch_destroy(&m->tally.finished);
    if (m->tally.accepted > 0 || m->tally.err.code == CRK_OK) return CRK_OK;
    *err = m->tally.err;
    return err->code;
}

static void greet_all(struct mission *m) {
    heartbeats_send_all(m->session->heartbeats, &m->tally);
}

int session_heartbeat_wait(struct session *s, crk_error *err) {
    return await(&(struct mission){.session = s, .begin = greet_all}, err);
}

static void take_leave(struct mission *m) {
    heartbeats_leave(m->session->heartbeats, m->timeout_ms, &m->tally);
}

void session_leave(struct session *s, uint64_t timeout_ms) {
    struct mission m = {
        .session = s, .timeout_ms = MAX(MIN(timeout_ms, s->timeout_ms), 1), .begin = take_leave};
    crk_error ignored;
    await(&m, &ignored);
}
