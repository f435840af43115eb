/* document.h: a reply whose body is JSON, parsed. */
#ifndef CROCKET_ADMIN_DOCUMENT_H
#define CROCKET_ADMIN_DOCUMENT_H

#include "client/remoting.h"
#include "common/protocol/json.h"

struct document {
    struct frame *reply;
    struct json *root;
};

/* Makes a call, as remoting_ask does. On failure the document is empty. Blocks. */
int document_fetch(struct remoting *r, const char *address, const struct call *call,
                   struct document *document, crk_error *err);
void document_free(struct document *document);

#endif
