#include <stdlib.h>

#include "common/protocol/codes.h"
#include "common/protocol/frame.h"
#include "unit.h"

static const char java_send[] =
    "{\"code\":310,\"extFields\":{\"a\":\"group\",\"b\":\"orders\",\"e\":\"3\","
    "\"i\":\"KEYS\\u0001k 1\\u0002TAGS\\u0001\\u8ba2\\ud83d\\ude80\\u0002\"},\"flag\":0,"
    "\"language\":\"JAVA\",\"opaque\":-7,\"serializeTypeCurrentRPC\":\"JSON\",\"version\":513}";

static struct buf wire;
static struct frame frame;
static crk_error err;

static int parse_json(const char *header) {
    wire.size = 0;
    buf_add_be32(&wire, (uint32_t)strlen(header) + 8);
    buf_add_be32(&wire, (uint32_t)strlen(header));
    buf_add_text(&wire, header);
    buf_add_text(&wire, "body");
    return frame_parse(wire.data, wire.size, &frame, &err);
}

TEST(test_java_send_header_is_parsed_and_unescaped) {
    assert_ok(parse_json(java_send), &err);
    assert_int_equal(frame.code, REQ_SEND_MESSAGE_V2);
    assert_int_equal(frame.opaque, -7);
    assert_int_equal(frame.version, 513);
    assert_int_equal(frame.language, LANGUAGE_JAVA);
    assert_int_equal(frame.field_count, 4);
    assert_slice_is(frame_field(&frame, "i"), "KEYS\1k 1\2TAGS\1\xE8\xAE\xA2\xF0\x9F\x9A\x80\2");
    assert_slice_is(frame.body, "body");
    assert_null(frame_field(&frame, "z").data);
}

TEST(test_bare_values_spaces_nulls_and_unknown_members_are_accepted) {
    assert_ok(
        parse_json("{ \"code\" : 11, \"x\":[{\"y\":\"]\\\"\"}], \"remark\":null, \"extFields\" "
                   ": { \"e\" : -1 , \"m\":true,\"n\":null,\"o\":\"\"},\"language\":\"CPP\"}\n"),
        &err);
    assert_int_equal(frame.language, LANGUAGE_CPP);
    assert_null(frame.remark.data);
    assert_int_equal(frame.field_count, 3);
    struct args a = {&frame, &err, CRK_OK};
    assert_int_equal(args_int(&a, "e", -1, 5), -1);
    assert_true(args_bool_or(&a, "m", false));
    assert_int_equal(args_int_or(&a, "o", 0, 9, 4), 4);
    assert_int_equal(a.status, CRK_OK);
}

TEST(test_first_bad_argument_is_the_one_reported) {
    assert_ok(parse_json(java_send), &err);
    struct args a = {&frame, &err, CRK_OK};
    args_int(&a, "e", 0, 2);
    args_text(&a, "missing");
    assert_int_equal(a.status, RESULT_INVALID_PARAMETER);
    assert_string_equal(err.message, "e: \"3\" is not an integer in 0..2");
}

TEST(test_malformed_json_headers_are_refused) {
    static const char *const headers[] = {
        "",
        "[]",
        "{\"code\":1",
        "{\"code\":1}x",
        "{\"code\":1,}",
        "{\"code\":\"x\"}",
        "{\"code\":4294967296}",
        "{\"extFields\":3}",
        "{\"remark\":\"\\q\"}",
        "{\"remark\":\"\\u12\"}",
        "{\"extFields\":{\"a\"}}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
        assert_int_equal(parse_json(headers[i]), CRK_EPROTO);
}

TEST(test_impossible_lengths_and_encodings_are_refused_from_the_first_bytes) {
    size_t size;
    assert_ok(frame_measure(SLICE("\1\0\0"), &size, &err), &err);
    assert_int_equal(size, 0);
    assert_ok(frame_measure(SLICE("\1\0\0\0"), &size, &err), &err);
    assert_int_equal(size, FRAME_SIZE_MAX + 4);
    assert_int_equal(frame_measure(SLICE("\1\0\0\1"), &size, &err), CRK_EPROTO);
    assert_int_equal(frame_measure(SLICE("\0\0\0\3"), &size, &err), CRK_EPROTO);
    assert_int_equal(frame_measure(SLICE("\0\0\1\0\2"), &size, &err), CRK_EPROTO);
}

static void write_frame(bool binary, size_t field_count, struct slice text) {
    struct frame_writer w;
    wire.size = 0;
    frame_begin(&w, &wire, &(struct frame_head){105, INT32_MIN, 1, binary, text});
    frame_add_int(&w, "number", INT64_MIN);
    for (size_t i = 1; i < field_count; i++) frame_add(&w, "text", text);
    frame_body(&w);
    buf_add(&wire, text);
    frame_end(&w, 1);
    buf_add_u8(&wire, '!');
}

TEST(test_field_count_is_limited_in_both_encodings) {
    for (int binary = 0; binary <= 1; binary++) {
        write_frame(binary, FRAME_FIELDS_MAX, SLICE("x"));
        assert_ok(frame_parse(wire.data, wire.size, &frame, &err), &err);
        write_frame(binary, FRAME_FIELDS_MAX + 1, SLICE("x"));
        assert_int_equal(frame_parse(wire.data, wire.size, &frame, &err), CRK_EPROTO);
        assert_contains(err.message, "more than 64");
    }
}

TEST(test_any_written_frame_parses_back_and_its_clone_outlives_the_bytes) {
    uint64_t seed = 1;
    for (int round = 0; round < 4000; round++) {
        uint8_t ascii[80];
        struct slice text = slice_of(ascii, unit_random_below(&seed, sizeof ascii));
        for (size_t i = 0; i < text.size; i++) ascii[i] = (uint8_t)unit_random_below(&seed, 0x80);
        write_frame(round % 2, 2, text);
        assert_ok(frame_parse(wire.data, wire.size, &frame, &err), &err);
        struct frame *copy = frame_clone(&frame);
        memset(wire.data, 0, wire.size);
        assert_true(copy->code == 105 && copy->opaque == INT32_MIN && copy->flag == 1);
        assert_int_equal(copy->binary, round % 2);
        assert_true(slice_equal(copy->remark, text));
        assert_true(slice_equal(frame_field(copy, "text"), text));
        assert_slice_is(frame_field(copy, "number"), "-9223372036854775808");
        assert_true(copy->body.size == text.size + 1 && slice_starts_with(copy->body, text));
        free(copy);
    }
}

static void parse_mutants(uint8_t encoding, struct slice header) {
    uint64_t seed = 2;
    for (int round = 0; round < 30000; round++) {
        size_t size;
        uint8_t *mutant = unit_mutate(&seed, header, &size);
        uint8_t *bytes = mem_alloc(FRAME_PREFIX_SIZE + size),
                *end = bytes + FRAME_PREFIX_SIZE + size;
        store_be32(bytes, (uint32_t)size + 4);
        store_be32(bytes + 4, (uint32_t)encoding << 24 | (uint32_t)size);
        memcpy(bytes + FRAME_PREFIX_SIZE, mutant, size);
        int status = frame_parse(bytes, FRAME_PREFIX_SIZE + size, &frame, &err);
        assert_true(status == CRK_OK || status == CRK_EPROTO);
        for (size_t i = 0; status == CRK_OK && i < frame.field_count; i++) {
            struct slice value = frame.fields[i].value;
            assert_true(value.data > bytes && value.data + value.size <= end);
        }
        free(bytes);
        free(mutant);
    }
}

TEST(test_mutated_headers_are_refused_or_stay_within_their_frame) {
    parse_mutants(FRAME_ENCODING_JSON, slice_text(java_send));
    write_frame(true, 4, SLICE("text"));
    parse_mutants(FRAME_ENCODING_BINARY, slice_skip(buf_slice(&wire), FRAME_PREFIX_SIZE));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_java_send_header_is_parsed_and_unescaped),
        cmocka_unit_test(test_bare_values_spaces_nulls_and_unknown_members_are_accepted),
        cmocka_unit_test(test_first_bad_argument_is_the_one_reported),
        cmocka_unit_test(test_malformed_json_headers_are_refused),
        cmocka_unit_test(test_impossible_lengths_and_encodings_are_refused_from_the_first_bytes),
        cmocka_unit_test(test_field_count_is_limited_in_both_encodings),
        cmocka_unit_test(test_any_written_frame_parses_back_and_its_clone_outlives_the_bytes),
        cmocka_unit_test(test_mutated_headers_are_refused_or_stay_within_their_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
