/* wire.h: the frames that Crocket nodes exchange on a link. Does no I/O.
 *
 *     type:2  fields size:2  bulk size:4  CRC-32 of all the rest:4  fields  bulk
 *
 * Unknown types, and fields after the known ones, are ignored. After the handshake, replication is:
 *
 *     follower: HELLO     source: VERDICT, and if that is `seeding`, SEED frames
 *     follower: ACK of its appended offset, which starts the stream there
 *     source: DATA, DAMAGE and HEARTBEAT     follower: ACK, after each batch and each HEARTBEAT
 *
 * With any verdict but VERDICT_ACCEPTED, or with INTENT_INSPECT, no seed and no stream follow. The
 * source then answers each PROBE with a PROBE_RESULT, and sends heartbeats, until the link closes.
 * USERS may come at any point after an accepting verdict. Either side may end with a REFUSAL.
 *
 * In a group that elects its master, only INTENT_INSPECT may begin with HELLO. A stream begins with
 *
 *     follower: MEMBER_HELLO     source: MEMBER_GREETING, by which the follower cuts its log
 *
 * and is bound to the epoch that these name. Each ACK has the follower's last epoch after its
 * offset, and CONFIRM frames, which are not acknowledged, come between the others. Thread: any. */
#ifndef CROCKET_BROKER_REPLICATION_WIRE_H
#define CROCKET_BROKER_REPLICATION_WIRE_H

#include "store/feed.h"

enum {
    WIRE_HEADER_SIZE = 12,
    WIRE_SMALL_FRAME_MAX = 4 * KIB, /* Of a frame without bulk. */
    WIRE_FRAME_MAX = 256 * MIB,
    WIRE_SEED_MAX = GIB,
};

enum wire_type {
    WIRE_NONE, /* Never sent: no whole frame has arrived. */
    WIRE_GREETING,
    WIRE_PROOF,
    WIRE_REFUSAL,
    WIRE_HELLO = 16,
    WIRE_VERDICT,
    WIRE_SEED,   /* A number: the size of the whole seed. The bulk is its next part. */
    WIRE_DATA,   /* A number: the offset. The bulk is whole records, for store_copy. */
    WIRE_DAMAGE, /* Likewise, for store_copy_damage. */
    WIRE_HEARTBEAT,
    WIRE_ACK, /* A number: the follower holds the log up to there. */
    WIRE_PROBE,
    WIRE_PROBE_RESULT,    /* A number: an `enum probe_verdict`. */
    WIRE_MEMBER_HELLO,    /* A number: the readable offset. The bulk is member_hello's. */
    WIRE_MEMBER_GREETING, /* Likewise, with member_greet's. */
    WIRE_CONFIRM,         /* A number: a majority holds the log up to there. */
    WIRE_USERS,           /* A number: their version. The bulk is sealed; see users_copy.h. */
    WIRE_ELECTION = 64,   /* This and the next are the messages of failover/mesh.h. */
    WIRE_CONTROL,
};

static inline bool wire_is_known(uint16_t type) {
    return (type >= WIRE_GREETING && type <= WIRE_REFUSAL) ||
           (type >= WIRE_ELECTION && type <= WIRE_CONTROL) ||
           (type >= WIRE_HELLO && type <= WIRE_USERS);
}

struct wire_frame {
    uint16_t type;
    struct slice fields, bulk; /* Borrowed from the input. */
};

/* Takes the frame at the front of `input`, whose `*size` is then known once its header is there,
 * and is 0 before. The type is WIRE_NONE until all of it is. CRK_EPROTO if it is damaged or larger
 * than `size_max`. */
int wire_parse(struct slice input, size_t size_max, struct wire_frame *frame, size_t *size,
               crk_error *err);

/* Fields go into `out` between these two. The bulk is only measured: the caller sends it next. */
size_t wire_begin(struct buf *out, uint16_t type);
void wire_end(struct buf *out, size_t begin, struct slice bulk);
void wire_add_text(struct buf *out, const char *text);
struct slice wire_take_text(struct cursor *fields);

enum intent {
    INTENT_FOLLOW,  /* A slave, which counts as a copy. */
    INTENT_FETCH,   /* A returning master, which does not. */
    INTENT_INSPECT, /* Wants only the verdict, and to probe. */
};

struct wire_hello {
    enum intent intent;
    bool empty; /* store_is_empty */
    int64_t min, end, lineage;
    struct log_probe last;
    uint32_t heartbeat_ms; /* The longest that the source may be silent; 0 leaves it to choose. */
};

enum verdict {
    VERDICT_ACCEPTED,
    VERDICT_DIVERGED, /* The follower has a record that the source's log will never have. */
    VERDICT_EXPIRED,  /* Retention has passed the follower, which must start empty. */
    VERDICT_AHEAD,    /* The source is a copy too, and has nothing that the follower lacks. */
};

struct wire_verdict {
    enum verdict verdict;
    bool seeding;
    bool writing;  /* The source takes writes: it is the master. */
    bool complete; /* store_has_reached_seed */
    int64_t min, end, lineage;
};

/* Comes first in a stream, and then at intervals, between batches too. */
struct wire_heartbeat {
    int64_t min, end;
};

/* Each appends one frame. */
void wire_add_number(struct buf *out, enum wire_type type, int64_t number, struct slice bulk);
void wire_add_member_ack(struct buf *out, int64_t offset, int64_t epoch);
void wire_add_hello(struct buf *out, const struct wire_hello *hello);
void wire_add_verdict(struct buf *out, const struct wire_verdict *verdict);
void wire_add_heartbeat(struct buf *out, const struct wire_heartbeat *heartbeat);
void wire_add_probe(struct buf *out, const struct log_probe *probe);
void wire_add_refusal(struct buf *out, const char *cause);

/* CRK_EPROTO for another type, missing fields, or values out of range. No number is negative. */
int wire_read_number(const struct wire_frame *frame, enum wire_type type, int64_t *number,
                     crk_error *err);
int wire_read_member_ack(const struct wire_frame *frame, int64_t *offset, int64_t *epoch,
                         crk_error *err);
int wire_read_hello(const struct wire_frame *frame, struct wire_hello *hello, crk_error *err);
int wire_read_verdict(const struct wire_frame *frame, struct wire_verdict *verdict, crk_error *err);
int wire_read_heartbeat(const struct wire_frame *frame, struct wire_heartbeat *heartbeat,
                        crk_error *err);
int wire_read_probe(const struct wire_frame *frame, struct log_probe *probe, crk_error *err);
/* Always fails: CRK_EINVAL, with the peer's cause. */
int wire_read_refusal(const struct wire_frame *frame, crk_error *err);

#endif
