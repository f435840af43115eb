#include "client/remoting.h"

#include <stdlib.h>

#include "common/base/table.h"

struct remoting {
    struct loops *loops;
    struct conn_handlers handlers;
    struct peer_security security, name_server_security;
    struct table peers; /* By "host:port". */
    char (*name_servers)[ADDRESS_TEXT_SIZE];
    size_t name_server_count;
    size_t preferred; /* The NameServer that last answered. */
    bool closing;
};

/* A call on its way round the NameServers. */
struct failover {
    struct remoting *remoting;
    const struct call *call;
    size_t first, failures;
    reply_callback *done;
    void *context;
};

/* A blocking call, on the stack of the thread that waits for it. */
struct exchange {
    struct task task;
    struct remoting *remoting;
    const char *address;
    const struct call *call;
    struct frame *reply;
    crk_error *err;
    uv_sem_t finished;
};

static int read_name_servers(struct remoting *r, const char *list, crk_error *err) {
    if (list == NULL || list[0] == '\0') return CRK_OK;
    struct address *addresses;
    if (address_parse_list(slice_text(list), &addresses, &r->name_server_count, err) != CRK_OK)
        return error_wrap(err, "NameServer address");
    r->name_servers = mem_resize(NULL, r->name_server_count, sizeof *r->name_servers);
    for (size_t i = 0; i < r->name_server_count; i++)
        address_format(&addresses[i], r->name_servers[i]);
    free(addresses);
    return CRK_OK;
}

int remoting_create(const struct remoting_options *options, struct remoting **r, crk_error *err) {
    struct remoting *made = mem_alloc(sizeof *made);
    made->handlers = options->handlers;
    made->security = made->name_server_security = options->security;
    if (options->name_server_security != NULL)
        made->name_server_security = *options->name_server_security;
    int status = read_name_servers(made, options->name_servers, err);
    if (status == CRK_OK) status = loops_create(1, &made->loops, err);
    if (status == CRK_OK) status = loops_try_start(made->loops, err);
    if (status != CRK_OK) {
        loops_free(made->loops);
        free(made->name_servers);
        free(made);
        return status;
    }
    *r = made;
    return CRK_OK;
}

void remoting_shut(struct remoting *r) {
    r->closing = true; /* The callbacks that now fail must not dial again. */
    struct table peers = r->peers;
    r->peers = (struct table){0};
    TABLE_FOR_EACH (entry, &peers) peer_free(entry->value);
    table_free(&peers, NULL);
}

static void close_peers(void *r) {
    remoting_shut(r);
}

void remoting_free(struct remoting *r) {
    if (r == NULL) return;
    loop_call(remoting_loop(r), close_peers, r);
    loops_stop(r->loops);
    loops_free(r->loops);
    free(r->name_servers);
    free(r);
}

struct loop *remoting_loop(struct remoting *r) {
    return loops_at(r->loops, 0);
}

size_t remoting_name_server_count(const struct remoting *r) {
    return r->name_server_count;
}

const char *remoting_name_server(const struct remoting *r, size_t index) {
    CRK_ASSERT(index < r->name_server_count);
    return r->name_servers[index];
}

static const struct peer_security *security_for(const struct remoting *r, const char *address) {
    for (size_t i = 0; i < r->name_server_count; i++)
        if (strcmp(r->name_servers[i], address) == 0) return &r->name_server_security;
    return &r->security;
}

int remoting_call(struct remoting *r, const char *address, const struct call *call,
                  reply_callback *done, void *context, crk_error *err) {
    if (r->closing) return crk_fail(err, CRK_ENET, "%s: the client is closing", address);
    struct peer *peer = table_get(&r->peers, slice_text(address));
    if (peer == NULL) {
        struct address parsed;
        int status = address_parse(slice_text(address), &parsed, err);
        if (status != CRK_OK) return status;
        peer = peer_create(remoting_loop(r), &parsed, &r->handlers);
        peer_secure(peer, security_for(r, address));
        table_put(&r->peers, slice_text(address), peer);
    }
    call_start(call, peer, done, context);
    return CRK_OK;
}

bool remoting_is_connected(const struct remoting *r, const char *address) {
    const struct peer *peer = table_get(&r->peers, slice_text(address));
    return peer != NULL && peer_is_connected(peer);
}

bool remoting_leads_to(const struct remoting *r, const char *address, const struct conn *conn) {
    const struct peer *peer = table_get(&r->peers, slice_text(address));
    return peer != NULL && strcmp(peer_name(peer), conn_name(conn)) == 0;
}

size_t remoting_backlog(const struct remoting *r, const char *address) {
    const struct peer *peer = table_get(&r->peers, slice_text(address));
    return peer != NULL ? peer_backlog(peer) : 0;
}

void remoting_hang_up(struct remoting *r, const char *address) {
    struct peer *peer = table_get(&r->peers, slice_text(address));
    if (peer != NULL) peer_hang_up(peer, "it stopped answering");
}

static reply_callback failover_reply;

static size_t failover_index(const struct failover *f) {
    return (f->first + f->failures) % f->remoting->name_server_count;
}

static int failover_try(struct failover *f, crk_error *err) {
    const char *address = f->remoting->name_servers[failover_index(f)];
    return remoting_call(f->remoting, address, f->call, failover_reply, f, err);
}

static void failover_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct failover *f = context;
    crk_error last;
    if (reply != NULL) {
        f->remoting->preferred = failover_index(f);
    } else {
        last = *err;
        bool another = ++f->failures < f->remoting->name_server_count;
        if (another && failover_try(f, &last) == CRK_OK) return;
        error_wrap(&last, "no NameServer answered");
    }
    f->done(f->context, reply, reply != NULL ? NULL : &last);
    free(f);
}

int remoting_call_name_server(struct remoting *r, const struct call *call, reply_callback *done,
                              void *context, crk_error *err) {
    CRK_ASSERT(done != NULL);
    if (r->name_server_count == 0)
        return crk_fail(err, CRK_EINVAL, "no NameServer address was given");
    struct failover *f = mem_alloc(sizeof *f);
    *f = (struct failover){r, call, r->preferred, 0, done, context};
    int status = failover_try(f, err);
    if (status != CRK_OK) free(f);
    return status;
}

static void exchange_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct exchange *x = context;
    if (reply != NULL)
        x->reply = frame_clone(reply);
    else
        *x->err = *err;
    uv_sem_post(&x->finished);
}

static void exchange_begin(struct task *task) {
    struct exchange *x = CONTAINER_OF(task, struct exchange, task);
    int status = x->address != NULL
                     ? remoting_call(x->remoting, x->address, x->call, exchange_reply, x, x->err)
                     : remoting_call_name_server(x->remoting, x->call, exchange_reply, x, x->err);
    if (status != CRK_OK) uv_sem_post(&x->finished);
}

int remoting_exchange(struct remoting *r, const char *address, const struct call *call,
                      struct frame **reply, crk_error *err) {
    CRK_ASSERT(loop_current() != remoting_loop(r)); /* It would wait for itself. */
    struct exchange x = {
        .task.run = exchange_begin, .remoting = r, .address = address, .call = call, .err = err};
    int made = uv_sem_init(&x.finished, 0);
    CRK_ASSERT(made == 0);
    loop_post(remoting_loop(r), &x.task);
    uv_sem_wait(&x.finished);
    uv_sem_destroy(&x.finished);
    *reply = x.reply;
    if (x.reply != NULL) return CRK_OK;
    CRK_ASSERT(err->code != CRK_OK);
    return err->code;
}

int remoting_ask(struct remoting *r, const char *address, const struct call *call,
                 struct frame **reply, crk_error *err) {
    struct frame *answer;
    int status = remoting_exchange(r, address, call, &answer, err);
    if (status == CRK_OK) status = call_check(answer, err);
    if (status != CRK_OK || reply == NULL) {
        free(answer);
        answer = NULL;
    }
    if (reply != NULL) *reply = answer;
    return status;
}
