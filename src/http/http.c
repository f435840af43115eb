#include "http/http.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "common/net/listener.h"
#include "http/gateway.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct http_server {
    struct MHD_Daemon *daemon;
    struct gateway *gateway; /* Or NULL, if the daemon listens by itself. */
    struct http_options options;
};

static struct slice look_up(const struct http_request *request, enum MHD_ValueKind kind,
                            const char *name) {
    const char *value = NULL;
    size_t size = 0;
    MHD_lookup_connection_value_n(request->connection, kind, name, strlen(name), &value, &size);
    return slice_of(value, size);
}

struct slice http_header(const struct http_request *request, const char *name) {
    return look_up(request, MHD_HEADER_KIND, name);
}

struct slice http_query(const struct http_request *request, const char *name) {
    return look_up(request, MHD_GET_ARGUMENT_KIND, name);
}

struct slice http_cookie(const struct http_request *request, const char *name) {
    return look_up(request, MHD_COOKIE_KIND, name);
}

void http_reply_header(struct http_reply *reply, const char *name, const char *value) {
    CRK_ASSERT(reply->header_count < HTTP_REPLY_HEADERS_MAX);
    reply->headers[reply->header_count].name = name;
    reply->headers[reply->header_count++].value = mem_strdup(value);
}

void http_reply_text(struct http_reply *reply, unsigned status, const char *text) {
    reply->status = status;
    reply->content_type = PLAIN_TEXT;
    reply->body.size = 0;
    buf_printf(&reply->body, "%s\n", text);
}

bool http_require_method(const struct http_request *request, const char *method,
                         struct http_reply *reply) {
    if (strcmp(request->method, method) == 0) return true;
    http_reply_text(reply, HTTP_METHOD_NOT_ALLOWED, "method not allowed");
    http_reply_header(reply, "Allow", method);
    return false;
}

/* Frees the reply. */
static enum MHD_Result send_reply(struct MHD_Connection *connection, struct http_reply *reply) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply->body.size, reply->body.data, MHD_RESPMEM_MUST_FREE);
    bool whole = response != NULL &&
                 MHD_add_response_header(response, "Content-Type", reply->content_type) &&
                 MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    for (size_t i = 0; i < reply->header_count; i++) {
        whole = whole &&
                MHD_add_response_header(response, reply->headers[i].name, reply->headers[i].value);
        free(reply->headers[i].value);
    }
    enum MHD_Result result = MHD_NO;
    if (whole) result = MHD_queue_response(connection, reply->status, response);
    if (response != NULL)
        MHD_destroy_response(response);
    else
        buf_free(&reply->body);
    return result;
}

static bool claims_too_much(const struct http_request *request, size_t size_max) {
    int64_t size;
    return slice_to_i64(http_header(request, "Content-Length"), &size) && (uint64_t)size > size_max;
}

/* Called for the head, for each piece of the body, and once more at the end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *piece_size, void **state) {
    (void)version;
    const struct http_options *options = context;
    struct http_request request = {.method = strcmp(method, "HEAD") == 0 ? "GET" : method,
                                   .path = path,
                                   .connection = connection};
    struct http_reply reply = {.status = HTTP_OK, .content_type = PLAIN_TEXT};
    struct buf *body = *state;
    if (body == NULL) {
        *state = mem_alloc(sizeof *body);
        if (!claims_too_much(&request, options->body_size_max)) return MHD_YES;
        reply.status = HTTP_CONTENT_TOO_LARGE;
        buf_printf(&reply.body, "a request's body is limited to %zu bytes\n",
                   options->body_size_max);
        return send_reply(connection, &reply);
    }
    if (*piece_size > 0) {
        /* No reply can be sent in the middle of a chunked body, so the connection just ends. */
        if (*piece_size > options->body_size_max - body->size) return MHD_NO;
        buf_add(body, slice_of(piece, *piece_size));
        *piece_size = 0;
        return MHD_YES;
    }
    request.body = buf_slice(body);
    options->handle(options->context, &request, &reply);
    return send_reply(connection, &reply);
}

static void on_finished(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason) {
    (void)context, (void)connection, (void)reason;
    if (*state != NULL) buf_free(*state);
    free(*state);
    *state = NULL;
}

static void on_connected(void *context, int fd) {
    struct http_server *server = context;
    struct sockaddr_in unused = {.sin_family = AF_INET};
    MHD_add_connection(server->daemon, fd, (struct sockaddr *)&unused, sizeof unused);
}

/* `fd` listens, or is -1. */
static int start_daemon(struct http_server *server, int fd, crk_error *err) {
    struct MHD_OptionItem items[] = {
        {MHD_OPTION_CONNECTION_LIMIT, HTTP_CONNECTIONS_MAX, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HTTP_HEAD_SIZE_MAX, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, HTTP_IDLE_TIMEOUT_S, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_finished, NULL},
        {fd >= 0 ? MHD_OPTION_LISTEN_SOCKET : MHD_OPTION_END, fd, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    if (fd < 0) flags |= MHD_USE_NO_LISTEN_SOCKET;
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, &server->options,
                                      MHD_OPTION_ARRAY, items, MHD_OPTION_END);
    if (server->daemon != NULL) return CRK_OK;
    return crk_fail(err, CRK_ENET, "cannot start the HTTP server on port %u", server->options.port);
}

int http_start(const struct http_options *options, struct http_server **server, crk_error *err) {
    struct address address;
    if (address_parse_host(slice_text(options->host), &address, err) != CRK_OK) return err->code;
    address.port = options->port;
    struct http_server *s = mem_alloc(sizeof *s);
    s->options = *options;
    int fd = -1, status = options->follows_tls ? CRK_OK : listener_bind(&address, &fd, err);
    if (status == CRK_OK) status = start_daemon(s, fd, err);
    if (status == CRK_OK && options->follows_tls)
        status = gateway_open(&address, on_connected, s, &s->gateway, err);
    if (status == CRK_OK)
        *server = s;
    else
        http_stop(s);
    return status;
}

void http_stop(struct http_server *server) {
    if (server == NULL) return;
    gateway_close(server->gateway);
    if (server->daemon != NULL) MHD_stop_daemon(server->daemon);
    free(server);
}
