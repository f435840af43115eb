#include "broker/replication/rpc.h"

#include "common/base/clock.h"
#include "common/net/security.h"
#include "common/protocol/signature.h"

enum { TIMEOUT_DEFAULT_MS = 3000, OPAQUE = 1 };

static void write_request(const struct rpc *rpc, struct buf *out) {
    struct frame_writer w;
    frame_begin(&w, out, &(struct frame_head){.code = rpc->code, .opaque = OPAQUE});
    frame_sign(&w, security_get()->outgoing.credentials);
    for (size_t i = 0; i < rpc->field_count; i++)
        frame_add(&w, (const char *)rpc->fields[i].key.data, rpc->fields[i].value);
    frame_body(&w);
    buf_add(out, rpc->body);
    frame_end(&w, 0);
}

static int receive_reply(struct link *link, struct frame **reply, crk_error *err) {
    size_t size = 0;
    while (size == 0 || link_input(link).size < size) {
        if (link_wait(link, link->timeout_ms, err) != CRK_OK) return err->code;
        if (frame_measure(link_input(link), &size, err) != CRK_OK) return err->code;
    }
    struct frame frame;
    if (frame_parse(link->in.data + link->consumed, size, &frame, err) != CRK_OK) return err->code;
    if ((frame.flag & FRAME_FLAG_RESPONSE) == 0 || frame.opaque != OPAQUE)
        return crk_fail(err, CRK_EPROTO, "what came back is not its reply");
    *reply = frame_clone(&frame);
    /* A kept link should not hold on to room for the largest reply. */
    link->consumed = 0;
    buf_free(&link->in);
    return CRK_OK;
}

static int converse(struct link *link, const struct rpc *rpc, struct frame **reply,
                    crk_error *err) {
    write_request(rpc, &link->out);
    if (link_send(link, err) != CRK_OK) return err->code;
    link->heard_ms = clock_monotonic_ms(); /* It had nothing to say until now. */
    return receive_reply(link, reply, err);
}

static int dial(struct link *link, const char *text, const struct rpc *rpc, crk_error *err) {
    struct address address;
    if (address_parse(slice_text(text), &address, err) != CRK_OK)
        return error_wrap(err, "cannot connect to %s", text);
    return link_dial(link, &address, security_get()->outgoing.tls, rpc->bell,
                     rpc->timeout_ms > 0 ? rpc->timeout_ms : TIMEOUT_DEFAULT_MS, err);
}

int rpc_exchange(const char *address, const struct rpc *rpc, struct frame **reply, crk_error *err) {
    *reply = NULL;
    struct link own = {0}, *link = rpc->kept != NULL ? rpc->kept : &own;
    if (link->transport.ops == NULL && dial(link, address, rpc, err) != CRK_OK) return err->code;
    int status = converse(link, rpc, reply, err);
    if (status != CRK_OK || rpc->kept == NULL) link_close(link);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "request %d to %s", rpc->code, address);
}
