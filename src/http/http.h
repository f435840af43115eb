/* http.h: a small HTTP server for metrics, health checks and the console, on libmicrohttpd.
 * Thread: each connection has a thread of its own, so a handler may block, and several run at once.
 * Start and stop from any other. */
#ifndef CROCKET_HTTP_HTTP_H
#define CROCKET_HTTP_HTTP_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum {
    HTTP_CONNECTIONS_MAX = 64,
    HTTP_HEAD_SIZE_MAX = 32 * KIB, /* The request line and the headers together. */
    HTTP_IDLE_TIMEOUT_S = 30,
    HTTP_REPLY_HEADERS_MAX = 12,
};

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONTENT_TOO_LARGE = 413,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_BAD_GATEWAY = 502,
    HTTP_UNAVAILABLE = 503,
};

/* It and all that it yields last until the handler returns. */
struct http_request {
    const char *method; /* HEAD arrives as GET, and its reply's body is dropped. */
    const char *path;   /* Decoded, and without the query. */
    struct slice body;
    struct MHD_Connection *connection;
};

/* Each gives SLICE_NONE if there is none. A header's name is matched in any case. */
struct slice http_header(const struct http_request *request, const char *name);
struct slice http_query(const struct http_request *request, const char *name); /* Decoded. */
struct slice http_cookie(const struct http_request *request, const char *name);

/* Starts as an empty 200 of plain text. Every reply forbids the browser to guess its type. */
struct http_reply {
    unsigned status;
    const char *content_type; /* A constant. */
    struct buf body;
    struct {
        const char *name;
        char *value;
    } headers[HTTP_REPLY_HEADERS_MAX];
    size_t header_count;
};

/* `name` is a constant, and `value` is copied. */
void http_reply_header(struct http_reply *reply, const char *name, const char *value);
/* Replaces the status and the body with one line of plain text. */
void http_reply_text(struct http_reply *reply, unsigned status, const char *text);
/* Answers 405 and returns false unless the request has that method. */
bool http_require_method(const struct http_request *request, const char *method,
                         struct http_reply *reply);

typedef void http_handler(void *context, const struct http_request *request,
                          struct http_reply *reply);

struct http_options {
    const char *host; /* As for bindAddress. */
    uint16_t port;
    size_t body_size_max; /* A request with more is refused. */
    http_handler *handle;
    void *context;
    bool follows_tls; /* The port takes or demands TLS as the daemon's own do. */
};

struct http_server;

int http_start(const struct http_options *options, struct http_server **server, crk_error *err);
void http_stop(struct http_server *server); /* Waits for handlers under way. Takes NULL too. */

#endif
