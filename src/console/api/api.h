/* api.h: the JSON routes behind the console's pages. They are not a public interface.
 * Thread: an HTTP connection's. */
#ifndef CROCKET_CONSOLE_API_API_H
#define CROCKET_CONSOLE_API_API_H

#include "console/logins.h"
#include "console/sampler.h"
#include "http/http.h"

#define API_PREFIX "/api/"

struct api {
    struct remoting *remoting;
    struct logins *logins;
    struct history *history;
    struct sampler *sampler;
    uint16_t port;
};

/* For a request whose path starts with API_PREFIX, and that has passed the guards. */
void api_answer(const struct api *api, const struct http_request *request,
                struct http_reply *reply);
void api_refuse(struct http_reply *reply, unsigned status, const char *cause);

#endif
