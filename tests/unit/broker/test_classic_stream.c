#include "broker/replication/classic_stream.h"

#include <stdlib.h>

#include "unit.h"

enum { SEGMENT = 256, PADDING = 40, LOG_SIZE = 4 * SEGMENT, SEEDS = 300 };

static uint8_t byte_at(int64_t offset) {
    return (uint8_t)(offset * 31 + offset / SEGMENT);
}

static void add_frame(struct buf *wire, int64_t offset, size_t size) {
    buf_add_be64(wire, (uint64_t)offset);
    buf_add_be32(wire, (uint32_t)size);
    for (size_t i = 0; i < size; i++) buf_add_u8(wire, byte_at(offset + (int64_t)i));
}

/* Frames of any size, heartbeats among them, from `offset` to the log's end. */
static struct buf frames_from(int64_t offset, uint64_t *seed) {
    struct buf wire = {0};
    while (offset < LOG_SIZE) {
        size_t size = unit_random_below(seed, 50);
        size = MIN(size, (size_t)(SEGMENT - offset % SEGMENT));
        add_frame(&wire, offset, size);
        offset += (int64_t)size;
    }
    return wire;
}

/* Takes some of what has arrived, and leaps over each segment's padding as a store does. */
static void store_some(struct classic_stream *stream, size_t size) {
    for (size_t i = 0; i < stream->bytes.size; i++)
        assert_int_equal(stream->bytes.data[i], byte_at(stream->offset + (int64_t)i));
    int64_t end = stream->offset + (int64_t)size;
    if (end % SEGMENT >= SEGMENT - PADDING) end += SEGMENT - end % SEGMENT;
    classic_stream_advance(stream, end);
}

TEST(test_the_log_is_rebuilt_however_it_is_cut) {
    for (uint64_t round = 0; round < SEEDS; round++) {
        uint64_t seed = round;
        struct classic_stream stream;
        classic_stream_init(&stream, (int64_t)(round % 3) * 100);
        struct buf wire = frames_from(classic_stream_report(&stream), &seed);
        for (struct slice rest = buf_slice(&wire); rest.size > 0;) {
            size_t size = 1 + unit_random_below(&seed, MIN(rest.size, (size_t)70));
            crk_error err;
            assert_ok(classic_stream_feed(&stream, slice_of(rest.data, size), &err), &err);
            rest = slice_skip(rest, size);
            store_some(&stream, unit_random_below(&seed, stream.bytes.size + 1));
            assert_in_range(classic_stream_report(&stream), 1, stream.received);
            assert_in_range(classic_stream_report(&stream), 1, MAX(stream.offset, 1));
        }
        store_some(&stream, stream.bytes.size);
        assert_int_equal(classic_stream_report(&stream), LOG_SIZE);
        buf_free(&wire);
        classic_stream_free(&stream);
    }
}

TEST(test_a_frame_that_is_not_the_next_is_refused) {
    struct classic_stream stream;
    classic_stream_init(&stream, 100);
    struct buf wire = {0};
    add_frame(&wire, 100, 10);
    add_frame(&wire, 111, 10);
    crk_error err;
    assert_int_equal(classic_stream_feed(&stream, buf_slice(&wire), &err), CRK_EPROTO);
    assert_contains(err.message, "at log offset 111, where 110 was due");
    assert_int_equal(stream.bytes.size, 10);
    buf_free(&wire);
    classic_stream_free(&stream);
}

TEST(test_a_garbled_stream_never_yields_more_than_arrived) {
    for (uint64_t round = 0; round < SEEDS; round++) {
        uint64_t seed = round;
        struct buf wire = frames_from(SEGMENT, &seed);
        size_t size;
        uint8_t *garbled = unit_mutate(&seed, buf_slice(&wire), &size);
        struct classic_stream stream;
        classic_stream_init(&stream, SEGMENT);
        crk_error err;
        int status = classic_stream_feed(&stream, slice_of(garbled, size), &err);
        assert_true(status == CRK_OK || status == CRK_EPROTO);
        assert_true(stream.bytes.size <= size);
        assert_int_equal(stream.received, SEGMENT + stream.bytes.size);
        classic_stream_free(&stream);
        free(garbled);
        buf_free(&wire);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_log_is_rebuilt_however_it_is_cut),
        cmocka_unit_test(test_a_frame_that_is_not_the_next_is_refused),
        cmocka_unit_test(test_a_garbled_stream_never_yields_more_than_arrived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
