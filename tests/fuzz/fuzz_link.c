/* The replication port's bytes: both sides of the handshake, every frame, and Apache's stream. No
 * input passes for a node that has the secret, and no frame gives a value that is out of range. */
#include <unistd.h>

#include "broker/replication/classic_stream.h"
#include "broker/replication/handshake.h"
#include "fuzz.h"
#include "scratch_link.h"

static struct introduction introduce(const char *secret) {
    return (struct introduction){.service = "replication",
                                 .cluster = "c",
                                 .group = "g",
                                 .terms = "size=1",
                                 .secret = secret,
                                 .address = "127.0.0.1:10911"};
}

static void check_handshake(struct slice input, enum handshake_side side, const char *secret) {
    struct introduction own = introduce(secret);
    struct link link = {.frame_size_max = WIRE_SMALL_FRAME_MAX};
    struct handshake h;
    crk_error err;
    handshake_begin(&h, side, &own, &link);
    if (side == HANDSHAKE_CALLEE) buf_add(&link.in, SLICE(HANDSHAKE_MAGIC));
    buf_add(&link.in, input);
    if (fuzz_ok(handshake_advance(&h, &own, &link, &err), &err) && h.stage == HANDSHAKE_DONE) {
        CRK_ASSERT(secret[0] == '\0' && h.peer.id >= 0 && h.peer.version > 0);
        CRK_ASSERT(address_parse(slice_text(h.peer.address), &(struct address){0}, &err) == CRK_OK);
    }
    handshake_free(&h);
    link_close(&link);
}

/* Only what was sealed opens, and only once. */
static void check_seal(struct slice bulk) {
    struct seal sender = {.keyed = true}, receiver = sender, replayed = {.keyed = true, .count = 1};
    struct buf sealed = {0}, plain = {0};
    crk_error err;
    CRK_ASSERT(seal_open(&replayed, 1, bulk, &plain, &err) == CRK_EPROTO && plain.size == 0);
    CRK_ASSERT(seal_close(&sender, 1, bulk, &sealed, &err) == CRK_OK);
    CRK_ASSERT(seal_open(&receiver, 1, buf_slice(&sealed), &plain, &err) == CRK_OK);
    CRK_ASSERT(seal_open(&receiver, 1, buf_slice(&sealed), &plain, &err) == CRK_EPROTO);
    CRK_ASSERT(slice_equal(buf_slice(&plain), bulk));
    buf_free(&sealed);
    buf_free(&plain);
}

static void check_frame(const struct wire_frame *frame) {
    struct wire_hello hello;
    struct wire_verdict verdict;
    struct wire_heartbeat heartbeat;
    struct log_probe probe;
    int64_t number, epoch;
    crk_error err;
    if (fuzz_ok(wire_read_number(frame, frame->type, &number, &err), &err)) CRK_ASSERT(number >= 0);
    if (fuzz_ok(wire_read_member_ack(frame, &number, &epoch, &err), &err)) CRK_ASSERT(epoch >= 0);
    if (fuzz_ok(wire_read_hello(frame, &hello, &err), &err))
        CRK_ASSERT(hello.intent <= INTENT_INSPECT && hello.min >= 0 && hello.min <= hello.end &&
                   hello.last.offset <= hello.end);
    if (fuzz_ok(wire_read_verdict(frame, &verdict, &err), &err))
        CRK_ASSERT(verdict.verdict <= VERDICT_AHEAD && verdict.min <= verdict.end);
    if (fuzz_ok(wire_read_heartbeat(frame, &heartbeat, &err), &err))
        CRK_ASSERT(heartbeat.min >= 0 && heartbeat.min <= heartbeat.end);
    if (fuzz_ok(wire_read_probe(frame, &probe, &err), &err))
        CRK_ASSERT(probe.offset + probe.size >= 0);
}

static void check_frames(struct slice input) {
    struct link link;
    struct wire_frame frame;
    crk_error err;
    int peer = scratch_link(&link, input);
    while (fuzz_ok(link_receive(&link, &frame, &err), &err)) {
        CRK_ASSERT(WIRE_HEADER_SIZE + frame.fields.size + frame.bulk.size <= link.frame_size_max);
        CRK_ASSERT(fuzz_within(frame.fields, buf_slice(&link.in)));
        CRK_ASSERT(fuzz_within(frame.bulk, buf_slice(&link.in)));
        check_frame(&frame);
        if (frame.type == WIRE_USERS) check_seal(frame.bulk);
    }
    link_close(&link);
    close(peer);
}

/* How the bytes were cut on their way must not matter. */
static void check_classic(struct slice input) {
    struct classic_stream whole, cut;
    crk_error err;
    classic_stream_init(&whole, 0);
    classic_stream_init(&cut, 0);
    int status = CRK_OK;
    for (size_t at = 0; at < input.size && status == CRK_OK; at += 7)
        status =
            classic_stream_feed(&cut, slice_of(input.data + at, MIN(input.size - at, 7)), &err);
    CRK_ASSERT(classic_stream_feed(&whole, input, &err) == status);
    CRK_ASSERT(slice_equal(buf_slice(&whole.bytes), buf_slice(&cut.bytes)));
    CRK_ASSERT(whole.received == (int64_t)whole.bytes.size);
    classic_stream_free(&whole);
    classic_stream_free(&cut);
}

void fuzz_one(struct slice input) {
    check_classic(input);
    check_frames(input);
    uint8_t *bytes = fuzz_copy(input);
    scratch_mend_frames(bytes, input.size, NULL);
    struct slice mended = slice_of(bytes, input.size);
    check_frames(mended);
    check_handshake(mended, HANDSHAKE_CALLER, "");
    check_handshake(mended, HANDSHAKE_CALLEE, "");
    check_handshake(mended, HANDSHAKE_CALLER, "secret");
    check_handshake(mended, HANDSHAKE_CALLEE, "secret");
    free(bytes);
}

static void seed_handshake(void) {
    static const uint8_t proof[32]; /* Of a node without a secret. */
    struct introduction own = introduce("");
    struct link link = {0};
    struct handshake h;
    handshake_begin(&h, HANDSHAKE_CALLER, &own, &link);
    size_t begin = wire_begin(&link.out, WIRE_PROOF);
    buf_add(&link.out, slice_of(proof, sizeof proof));
    wire_end(&link.out, begin, SLICE_NONE);
    fuzz_seed(slice_skip(buf_slice(&link.out), HANDSHAKE_MAGIC_SIZE));
    handshake_free(&h);
    link_close(&link);
}

void fuzz_seeds(void) {
    seed_handshake();
    struct buf out = {0};
    struct log_probe probe = {100, 91, 7};
    wire_add_hello(&out, &(struct wire_hello){.end = 191, .last = probe});
    wire_add_member_ack(&out, 191, 1);
    wire_add_probe(&out, &probe);
    fuzz_seed_buf(&out);
    wire_add_verdict(&out, &(struct wire_verdict){.writing = true, .end = 191});
    wire_add_heartbeat(&out, &(struct wire_heartbeat){0, 191});
    wire_add_number(&out, WIRE_USERS, 1, SLICE("longer than the seal's tag"));
    buf_add(&out, SLICE("longer than the seal's tag"));
    wire_add_refusal(&out, "no");
    fuzz_seed_buf(&out);
    fuzz_seed(SLICE("\0\0\0\0\0\0\0\1\0\0\0\3log\0\0\0\0\0\0\0\4\0\0\0\0"));
}
