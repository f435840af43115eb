/* The frames and the handshake, between links that have no sockets. */
#include <stdlib.h>

#include "broker/replication/handshake.h"
#include "unit.h"

static const struct wire_hello a_hello = {.intent = INTENT_FETCH,
                                          .min = 4096,
                                          .end = 9000,
                                          .lineage = INT64_MAX,
                                          .last = {8800, 200, 0xfeedfacecafebeef},
                                          .heartbeat_ms = 70};

TEST(test_frame_appears_only_once_it_is_whole) {
    struct buf out = {0};
    struct wire_frame frame;
    size_t size;
    int64_t offset;
    crk_error err;
    wire_add_number(&out, WIRE_DATA, 77, SLICE("records"));
    buf_add_text(&out, "records");
    for (size_t cut = 0; cut <= out.size; cut++) {
        assert_ok(wire_parse(slice_of(out.data, cut), out.size, &frame, &size, &err), &err);
        assert_int_equal(frame.type, cut < out.size ? WIRE_NONE : WIRE_DATA);
    }
    assert_ok(wire_read_number(&frame, WIRE_DATA, &offset, &err), &err);
    assert_int_equal(offset, 77);
    assert_slice_is(frame.bulk, "records");
    assert_int_equal(wire_read_number(&frame, WIRE_ACK, &offset, &err), CRK_EPROTO);
    struct slice header = slice_of(out.data, WIRE_HEADER_SIZE);
    assert_int_equal(wire_parse(header, out.size - 1, &frame, &size, &err), CRK_EPROTO);
    buf_free(&out);
}

TEST(test_no_flipped_bit_goes_unnoticed) {
    struct buf out = {0};
    wire_add_number(&out, WIRE_DATA, 77, SLICE("records"));
    buf_add_text(&out, "records");
    for (size_t bit = 0; bit < out.size * 8; bit++) {
        struct wire_frame frame;
        size_t size;
        crk_error err;
        out.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        wire_parse(buf_slice(&out), WIRE_FRAME_MAX, &frame, &size, &err);
        assert_int_equal(frame.type, WIRE_NONE);
        out.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    buf_free(&out);
}

TEST(test_acknowledgement_without_an_epoch_is_no_member_s) {
    struct buf out = {0};
    struct wire_frame frame;
    size_t size;
    int64_t offset, epoch;
    crk_error err;
    wire_add_member_ack(&out, 77, 65537);
    wire_add_number(&out, WIRE_ACK, 78, SLICE_NONE);
    assert_ok(wire_parse(buf_slice(&out), out.size, &frame, &size, &err), &err);
    assert_ok(wire_read_member_ack(&frame, &offset, &epoch, &err), &err);
    assert_true(offset == 77 && epoch == 65537);
    assert_ok(wire_parse(slice_skip(buf_slice(&out), size), out.size, &frame, &size, &err), &err);
    assert_int_equal(wire_read_member_ack(&frame, &offset, &epoch, &err), CRK_EPROTO);
    buf_free(&out);
}

TEST(test_hello_that_is_taken_is_consistent_and_encodes_as_it_came) {
    struct buf out = {0}, again = {0};
    wire_add_hello(&out, &a_hello);
    buf_add_text(&out, "later fields");
    uint64_t seed = 1;
    int taken = 0;
    for (int i = 0; i < 20000; i++) {
        size_t size;
        uint8_t *fields = unit_mutate(&seed, slice_skip(buf_slice(&out), WIRE_HEADER_SIZE), &size);
        struct wire_frame frame = {.type = WIRE_HELLO, .fields = {fields, size}};
        struct wire_hello hello;
        crk_error err;
        if (wire_read_hello(&frame, &hello, &err) == CRK_OK) {
            assert_true(hello.min >= 0 && hello.min <= hello.end && hello.last.offset <= hello.end);
            again.size = 0;
            wire_add_hello(&again, &hello);
            assert_true(
                slice_starts_with(frame.fields, slice_skip(buf_slice(&again), WIRE_HEADER_SIZE)));
            taken++;
        }
        free(fields);
    }
    assert_in_range(taken, 100, 19900);
    buf_free(&out);
    buf_free(&again);
}

struct node {
    struct introduction own;
    struct link link;
    struct handshake handshake;
    struct buf said;
    crk_error err;
};

static struct node node_of(int64_t id, const char *secret) {
    return (struct node){.own = {"elections", "cluster", "group", "peers=3", secret, id, "node:1"},
                         .link.frame_size_max = WIRE_SMALL_FRAME_MAX};
}

static void node_free(struct node *n) {
    handshake_free(&n->handshake);
    link_close(&n->link);
    buf_free(&n->said);
}

static void hear(struct node *n, struct slice bytes) {
    for (size_t i = 0; i < bytes.size && n->err.code == CRK_OK; i++) {
        buf_add_u8(&n->link.in, bytes.data[i]);
        handshake_advance(&n->handshake, &n->own, &n->link, &n->err);
    }
}

static void deliver(struct node *from, struct node *to) {
    hear(to, buf_slice(&from->link.out));
    buf_add(&from->said, buf_slice(&from->link.out));
    from->link.out.size = 0;
}

static void shake(struct node *caller, struct node *callee) {
    handshake_begin(&caller->handshake, HANDSHAKE_CALLER, &caller->own, &caller->link);
    handshake_begin(&callee->handshake, HANDSHAKE_CALLEE, &callee->own, &callee->link);
    for (int round = 0; round < 2; round++) {
        deliver(caller, callee);
        deliver(callee, caller);
    }
}

static int pass_sealed(struct node *to, int64_t label, struct slice sealed, const char *text) {
    struct buf plain = {0};
    struct seal seal = to->link.seal;
    crk_error err;
    int status = seal_open(&seal, label, sealed, &plain, &err);
    assert_true(slice_is(buf_slice(&plain), status == CRK_OK ? text : ""));
    if (status == CRK_OK) to->link.seal = seal;
    buf_free(&plain);
    return status;
}

TEST(test_what_is_sealed_opens_once_unchanged_and_only_on_its_link) {
    struct node nodes[] = {node_of(0, "s"), node_of(1, "s"), node_of(0, "s"), node_of(1, "s")};
    shake(&nodes[0], &nodes[1]);
    shake(&nodes[2], &nodes[3]);
    struct buf sealed = {0};
    crk_error err;
    assert_int_equal(seal_close(&nodes[1].link.seal, 7, SLICE("password"), &sealed, &err), CRK_OK);
    assert_null(memmem(sealed.data, sealed.size, "password", strlen("password")));
    for (size_t i = 0; i < sealed.size; i++) {
        assert_int_equal(pass_sealed(&nodes[0], 7, slice_of(sealed.data, i), ""), CRK_EPROTO);
        sealed.data[i] ^= 1;
        assert_int_equal(pass_sealed(&nodes[0], 7, buf_slice(&sealed), ""), CRK_EPROTO);
        sealed.data[i] ^= 1;
    }
    assert_int_equal(pass_sealed(&nodes[0], 8, buf_slice(&sealed), ""), CRK_EPROTO);
    assert_int_equal(pass_sealed(&nodes[2], 7, buf_slice(&sealed), ""), CRK_EPROTO);
    assert_int_equal(pass_sealed(&nodes[0], 7, buf_slice(&sealed), "password"), CRK_OK);
    assert_int_equal(pass_sealed(&nodes[0], 7, buf_slice(&sealed), ""), CRK_EPROTO);
    buf_free(&sealed);
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) node_free(&nodes[i]);
}

TEST(test_nodes_with_one_secret_get_to_know_each_other) {
    struct node caller = node_of(1, "secret"), callee = node_of(2, "secret");
    shake(&caller, &callee);
    assert_int_equal(caller.handshake.stage, HANDSHAKE_DONE);
    assert_int_equal(callee.handshake.stage, HANDSHAKE_DONE);
    assert_int_equal(caller.handshake.peer.id, 2);
    assert_int_equal(callee.handshake.peer.id, 1);
    assert_string_equal(callee.handshake.peer.address, "node:1");
    node_free(&caller);
    node_free(&callee);
}

static void assert_both_are_told(struct introduction callers, const char *cause) {
    struct node caller = node_of(1, ""), callee = node_of(2, "secret");
    caller.own = callers;
    shake(&caller, &callee);
    assert_int_equal(caller.err.code, CRK_EINVAL);
    assert_contains(caller.err.message, cause);
    assert_contains(callee.err.message, cause);
    assert_int_not_equal(callee.handshake.stage, HANDSHAKE_DONE);
    node_free(&caller);
    node_free(&callee);
}

TEST(test_any_difference_is_refused_by_name) {
    static const struct {
        struct introduction own;
        const char *cause;
    } cases[] = {
        {{"replication", "cluster", "group", "peers=3", "secret", 1, "a:1"},
         "what the port is for"},
        {{"elections", "other", "group", "peers=3", "secret", 1, "a:1"}, "brokerClusterName"},
        {{"elections", "cluster", "other", "peers=3", "secret", 1, "a:1"}, "brokerName"},
        {{"elections", "cluster", "group", "peers=5", "secret", 1, "a:1"}, "peers=5"},
        {{"elections", "cluster", "group", "peers=3", "other", 1, "a:1"}, "haSecret"},
        {{"elections", "cluster", "group", "peers=3", "", 1, "a:1"}, "haSecret"},
        {{"elections", "cluster", "group", "peers=3", "secret", 1, "no port"}, "malformed"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_both_are_told(cases[i].own, cases[i].cause);
}

static void assert_never_passes(enum handshake_side side, struct slice input) {
    struct node n = node_of(side == HANDSHAKE_CALLER ? 1 : 2, "secret");
    handshake_begin(&n.handshake, side, &n.own, &n.link);
    hear(&n, input);
    assert_int_not_equal(n.handshake.stage, HANDSHAKE_DONE);
    node_free(&n);
}

TEST(test_recorded_handshake_does_not_pass_again) {
    struct node caller = node_of(1, "secret"), callee = node_of(2, "secret");
    shake(&caller, &callee);
    assert_never_passes(HANDSHAKE_CALLEE, buf_slice(&caller.said));
    assert_never_passes(HANDSHAKE_CALLER, buf_slice(&callee.said));
    node_free(&caller);
    node_free(&callee);
}

TEST(test_damaged_greeting_with_a_good_checksum_is_answered_or_refused) {
    struct node caller = node_of(1, "secret");
    handshake_begin(&caller.handshake, HANDSHAKE_CALLER, &caller.own, &caller.link);
    struct slice good =
        slice_skip(buf_slice(&caller.link.out), HANDSHAKE_MAGIC_SIZE + WIRE_HEADER_SIZE);
    uint64_t seed = 2;
    for (int i = 0; i < 3000; i++) {
        struct node n = node_of(2, "secret");
        size_t size;
        uint8_t *fields = unit_mutate(&seed, good, &size);
        buf_add(&n.link.in, SLICE(HANDSHAKE_MAGIC));
        size_t begin = wire_begin(&n.link.in, WIRE_GREETING);
        buf_add(&n.link.in, slice_of(fields, size));
        wire_end(&n.link.in, begin, SLICE_NONE);
        handshake_begin(&n.handshake, HANDSHAKE_CALLEE, &n.own, &n.link);
        bool fine = handshake_advance(&n.handshake, &n.own, &n.link, &n.err) == CRK_OK;
        assert_int_equal(load_be32(n.link.out.data) >> 16, fine ? WIRE_GREETING : WIRE_REFUSAL);
        free(fields);
        node_free(&n);
    }
    node_free(&caller);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_frame_appears_only_once_it_is_whole),
        cmocka_unit_test(test_no_flipped_bit_goes_unnoticed),
        cmocka_unit_test(test_acknowledgement_without_an_epoch_is_no_member_s),
        cmocka_unit_test(test_hello_that_is_taken_is_consistent_and_encodes_as_it_came),
        cmocka_unit_test(test_nodes_with_one_secret_get_to_know_each_other),
        cmocka_unit_test(test_what_is_sealed_opens_once_unchanged_and_only_on_its_link),
        cmocka_unit_test(test_any_difference_is_refused_by_name),
        cmocka_unit_test(test_recorded_handshake_does_not_pass_again),
        cmocka_unit_test(test_damaged_greeting_with_a_good_checksum_is_answered_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
