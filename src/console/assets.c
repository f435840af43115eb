#include "console/assets.h"

static const char *content_type(const char *path) {
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(types); i++)
        if (strcmp(strrchr(path, '.'), types[i][0]) == 0) return types[i][1];
    return "application/octet-stream";
}

void assets_answer(const struct http_request *request, struct http_reply *reply) {
    const char *path = strcmp(request->path, "/") == 0 ? "/index.html" : request->path;
    const struct asset *asset = assets;
    while (asset->path != NULL && strcmp(asset->path, path) != 0) asset++;
    if (asset->path == NULL) {
        http_reply_text(reply, HTTP_NOT_FOUND, "no such page");
    } else if (http_require_method(request, "GET", reply)) {
        reply->content_type = content_type(asset->path);
        buf_add(&reply->body, slice_of(asset->bytes, asset->size));
    }
}
