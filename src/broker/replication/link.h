/* link.h: a connection between two nodes of a group, carrying the frames of wire.h or bare bytes.
 * It knows nothing of what they mean. After any failure, only link_close is left.
 * Thread: one at a time. */
#ifndef CROCKET_BROKER_REPLICATION_LINK_H
#define CROCKET_BROKER_REPLICATION_LINK_H

#include "broker/replication/bell.h"
#include "broker/replication/seal.h"
#include "broker/replication/wire.h"
#include "common/net/address.h"
#include "common/net/tls.h"

struct link {
    /* For the owner to set at any time. */
    struct buf out;        /* What is to be sent. */
    struct bell *bell;     /* Or NULL. Once it is cancelled, every wait fails with CRK_ENET. */
    uint64_t timeout_ms;   /* Of silence, or of a write that makes no progress: CRK_ETIMEOUT. */
    size_t frame_size_max; /* Of what arrives. At first WIRE_SMALL_FRAME_MAX. */

    /* For the owner to read. */
    struct host peer;
    char name[ADDRESS_TEXT_SIZE];
    uint64_t heard_ms, spoke_ms; /* On the monotonic clock. */

    struct seal seal; /* Keyed by a handshake that had a secret or TLS. */
    struct transport transport;
    struct buf in;
    size_t consumed, read_size;
};

/* Takes over a transport. A link may be moved by assignment. */
void link_adopt(struct link *link, struct transport transport, const struct host *peer,
                uint64_t timeout_ms);
/* Blocks. With `tls`, the first write shakes hands. On failure the link is closed. */
int link_dial(struct link *link, const struct address *address, struct tls_context *tls,
              struct bell *bell, uint64_t timeout_ms, crk_error *err);
void link_close(struct link *link); /* Harmless if it is closed, or zeroed. */

/* These never block. What they lend stays valid until the link next reads. A refusal by TLS is
 * CRK_EINVAL. */
int link_read(struct link *link, crk_error *err); /* The end of the input is CRK_ENET. */
struct slice link_input(const struct link *link);
void link_consume(struct link *link, size_t size);
/* The next frame of a known type that has been read, or WIRE_NONE. A REFUSAL is a failure, with its
 * cause. */
int link_next(struct link *link, struct wire_frame *frame, crk_error *err);
int link_write(struct link *link, crk_error *err); /* As much of `out` as the socket takes. */
/* Tells the peer why the link is about to close, if that can be done at once. */
void link_refuse(struct link *link, const char *cause);

/* These block. */
/* Until something arrives, which it reads, or the bell rings, or `wait_ms` (which may be 0) pass.
 */
int link_wait(struct link *link, uint64_t wait_ms, crk_error *err);
int link_receive(struct link *link, struct wire_frame *frame, crk_error *err); /* One frame. */
int link_send(struct link *link, crk_error *err);                              /* All of `out`. */
/* `out` and then `bulk`, in one write if possible. */
int link_send_with(struct link *link, struct slice bulk, crk_error *err);
/* The same for a run of the log; a long one goes by sendfile, unless there is TLS. */
int link_send_extent(struct link *link, const struct log_extent *extent, crk_error *err);

#endif
