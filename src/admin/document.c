#include "admin/document.h"

#include <stdlib.h>

int document_fetch(struct remoting *r, const char *address, const struct call *call,
                   struct document *document, crk_error *err) {
    *document = (struct document){0};
    int status = remoting_ask(r, address, call, &document->reply, err);
    if (status != CRK_OK) return status;
    status = json_parse(document->reply->body, &document->root, err);
    if (status == CRK_OK) return CRK_OK;
    document_free(document);
    error_wrap(err, "cannot read the reply to request %d", call->code);
    return status;
}

void document_free(struct document *document) {
    json_free(document->root);
    free(document->reply);
    *document = (struct document){0};
}
