/* assets.h: the console's pages, which the build copies from assets/. Thread: any. */
#ifndef CROCKET_CONSOLE_ASSETS_H
#define CROCKET_CONSOLE_ASSETS_H

#include "http/http.h"

struct asset {
    const char *path, *bytes;
    size_t size;
};

extern const struct asset assets[]; /* Generated. Ends with a NULL path. */

void assets_answer(const struct http_request *request, struct http_reply *reply);

#endif
