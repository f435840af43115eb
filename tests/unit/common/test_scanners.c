/* Each scanner that takes several bytes at a time, or has a short cut, against a plain one. Inputs
 * are blocks of exactly their size, so that a sanitizer sees any overrun. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/scan.h"
#include "common/base/utf8.h"
#include "common/protocol/frame.h"
#include "common/protocol/json_scan.h"
#include "common/protocol/json_writer.h"
#include "common/protocol/properties.h"
#include "common/protocol/record.h"
#include "unit.h"

enum { ROUNDS = 20000, TEXT_SIZE_MAX = 90 };

static uint64_t seed = 1;

/* Letters, among which bytes of `rare` are strewn more or less thickly. Valid until the next call.
 */
static struct slice random_text(struct slice rare) {
    static uint8_t *block;
    size_t size = unit_random_below(&seed, TEXT_SIZE_MAX), gap = 2 + unit_random_below(&seed, 20);
    block = mem_resize(block, MAX(size, 1), 1);
    for (size_t i = 0; i < size; i++) {
        struct slice from = unit_random_below(&seed, gap) == 0 ? rare : SLICE("ab");
        block[i] = from.data[unit_random_below(&seed, from.size)];
    }
    return slice_of(block, size);
}

static int64_t random_number(void) {
    uint64_t bits = unit_random(&seed) >> unit_random_below(&seed, 64);
    return (int64_t)(unit_random_below(&seed, 4) == 0 ? ~bits : bits);
}

static void assert_same_place(struct slice a, struct slice b) {
    assert_ptr_equal(a.data, b.data);
    assert_int_equal(a.size, b.size);
}

TEST(test_a_scan_stops_at_the_first_of_either_byte) {
    for (int i = 0; i < ROUNDS; i++) {
        struct slice text = random_text(SLICE("\0\1\2\3\x80\x81\x82\xFF"));
        const uint8_t *at = text.data, *end = at + text.size;
        while (at < end && *at != 1 && *at != 2) at++;
        assert_ptr_equal(scan_for(text.data, end, 1, 2), at);
    }
}

static bool plain_split(struct slice *rest, uint8_t separator, struct slice *part) {
    if (rest->size == 0) return false;
    size_t size = 0;
    while (size < rest->size && rest->data[size] != separator) size++;
    *part = slice_of(rest->data, size);
    *rest = slice_skip(*rest, MIN(size + 1, rest->size));
    return true;
}

TEST(test_splitting_matches_one_byte_at_a_time) {
    for (int i = 0; i < ROUNDS; i++) {
        struct slice rest = random_text(SLICE(" !\xA0")), plain = rest, part, plain_part;
        while (plain_split(&plain, ' ', &plain_part)) {
            assert_true(slice_split(&rest, ' ', &part));
            assert_same_place(part, plain_part);
        }
        assert_false(slice_split(&rest, ' ', &part));
    }
}

static bool plain_next(struct slice *rest, struct slice *key, struct slice *value) {
    while (plain_split(rest, PROPERTY_END, value))
        if (plain_split(value, PROPERTY_KEY_END, key) && key->size > 0 && value->size > 0)
            return true;
    return false;
}

TEST(test_properties_are_those_that_splitting_finds) {
    for (int i = 0; i < ROUNDS; i++) {
        struct slice all = random_text(SLICE("\1\2")), rest = all, plain = all;
        struct slice key, value, plain_key, plain_value;
        while (plain_next(&plain, &plain_key, &plain_value)) {
            assert_true(properties_next(&rest, &key, &value));
            assert_same_place(key, plain_key);
            assert_same_place(value, plain_value);
        }
        assert_false(properties_next(&rest, &key, &value));
    }
}

static void check_get(struct slice all, struct slice wanted) {
    struct slice last = SLICE_NONE;
    for (struct slice rest = all, key, value; plain_next(&rest, &key, &value);)
        if (slice_equal(key, wanted)) last = value;
    assert_same_place(properties_get(all, wanted), last);
}

TEST(test_a_property_is_the_last_with_its_key) {
    for (int i = 0; i < ROUNDS; i++) {
        struct slice all = random_text(SLICE("\1\2"));
        check_get(all, SLICE("a"));
        check_get(all, SLICE("a\2b"));
        for (struct slice rest = all, key, value; plain_next(&rest, &key, &value);)
            check_get(all, key);
    }
}

TEST(test_a_hash_is_that_of_one_character_at_a_time) {
    for (int i = 0; i < ROUNDS; i++) {
        struct slice text = random_text(i % 2 == 0 ? SLICE("\0\x7F") : SLICE("\x7F\xC3\xA9"));
        uint32_t first = (uint32_t)unit_random(&seed), sum = first;
        for (struct slice rest = text; rest.size > 0;) sum = 31 * sum + utf8_take(&rest);
        assert_int_equal(java_hash((int32_t)first, text), (int32_t)sum);
    }
}

static void plain_quote(struct buf *out, struct slice text) {
    buf_add_u8(out, '"');
    while (text.size > 0) {
        uint32_t c = utf8_take(&text);
        if (c == '"' || c == '\\') buf_add_u8(out, '\\');
        if (c < ' ')
            buf_printf(out, "\\u%04x", c);
        else
            buf_commit(out, utf8_put(buf_reserve(out, UTF8_SIZE_MAX), c));
    }
    buf_add_u8(out, '"');
}

TEST(test_quoting_matches_one_character_at_a_time) {
    for (int i = 0; i < ROUNDS; i++) {
        struct slice text = random_text(SLICE("\0\x1F !\"\\\x7F\xC3\xA9"));
        struct buf fast = {0}, plain = {0};
        json_quote(&fast, text);
        plain_quote(&plain, text);
        assert_true(slice_equal(buf_slice(&fast), buf_slice(&plain)));
        buf_free(&fast);
        buf_free(&plain);
    }
}

TEST(test_unescaping_in_place_undoes_quoting) {
    for (int i = 0; i < ROUNDS; i++) {
        struct slice text = random_text(SLICE("\0\1\2\x0A\x1F\"\\"));
        struct buf quoted = {0};
        plain_quote(&quoted, text);
        uint8_t *begin = quoted.data + 1, *end = quoted.data + quoted.size, *to = begin;
        assert_ptr_equal(json_unescape(begin, end, &to), end);
        assert_true(slice_equal(slice_of(begin, (size_t)(to - begin)), text));
        buf_free(&quoted);
    }
}

static void check_decimal(int64_t number) {
    char expected[DECIMAL_SIZE_MAX + 1];
    uint8_t digits[DECIMAL_SIZE_MAX];
    snprintf(expected, sizeof expected, "%" PRId64, number);
    struct slice text = slice_of(digits, (size_t)(put_decimal(digits, number) - digits));
    assert_slice_is(text, expected);
    int64_t parsed = 0;
    assert_true(slice_to_i64(text, &parsed));
    assert_int_equal(parsed, number);
}

TEST(test_decimals_match_printf_and_parse_back) {
    for (int i = 0; i < ROUNDS; i++) check_decimal(random_number());
    for (int64_t power = INT64_C(1000000000000000000); power > 0; power /= 10) {
        check_decimal(power - 1);
        check_decimal(power);
    }
    check_decimal(INT64_MAX);
    check_decimal(INT64_MIN);
    assert_false(slice_to_i64(SLICE("9223372036854775808"), &(int64_t){0}));
    assert_false(slice_to_i64(SLICE("12:"), &(int64_t){0}));
    assert_false(slice_to_i64(SLICE("12/"), &(int64_t){0}));
}

TEST(test_message_ids_match_printf) {
    for (int i = 0; i < ROUNDS; i++) {
        struct host host = {.port = (uint16_t)unit_random(&seed)};
        store_be32(host.ip, (uint32_t)unit_random(&seed));
        int64_t offset = random_number();
        char id[MESSAGE_ID_SIZE_MAX], expected[MESSAGE_ID_SIZE_MAX];
        snprintf(expected, sizeof expected, "%08X%08X%016" PRIX64, load_be32(host.ip), host.port,
                 (uint64_t)offset);
        assert_slice_is(slice_of(id, message_id_format(id, &host, offset)), expected);
    }
}

/* Writes `header` with each '~' as `space`, and parses it. The caller frees `*bytes`. */
static int parse_spaced(struct slice header, const char *space, uint8_t **bytes, struct frame *f) {
    struct buf wire = {0};
    buf_extend(&wire, FRAME_PREFIX_SIZE);
    for (size_t i = 0; i < header.size; i++)
        buf_add(&wire, header.data[i] == '~' ? slice_text(space) : slice_of(header.data + i, 1));
    store_be32(wire.data, (uint32_t)wire.size - FRAME_LENGTH_SIZE);
    store_be32(wire.data + FRAME_LENGTH_SIZE, (uint32_t)wire.size - FRAME_PREFIX_SIZE);
    *bytes = mem_resize(wire.data, wire.size, 1);
    return frame_parse(*bytes, wire.size, f, &(crk_error){0});
}

static void add_members(struct buf *out, const char *const *keys, size_t key_count) {
    static const char *const values[] = {"0",
                                         "310",
                                         "007",
                                         "-7",
                                         "2147483647",
                                         "2147483648",
                                         "1e3",
                                         "5~",
                                         "",
                                         "null",
                                         "\"JAVA\"",
                                         "\"JSON\"",
                                         "\"1\"",
                                         "\"\"",
                                         "\"\\\"\"",
                                         "\"\\\\\"",
                                         "\"JAVAX\"",
                                         "\"a\\u0001b\"",
                                         "0000000000000000000012"};
    for (size_t left = 1 + unit_random_below(&seed, 2); left > 0; left--)
        buf_printf(out, "~\"%s\":%s%s", keys[unit_random_below(&seed, key_count)],
                   values[unit_random_below(&seed, ARRAY_SIZE(values))], left > 1 ? "," : "");
}

static void assert_same_frame(const struct frame *a, const struct frame *b) {
    assert_true(a->code == b->code && a->flag == b->flag && a->opaque == b->opaque);
    assert_true(a->version == b->version && a->language == b->language);
    assert_int_equal(a->field_count, b->field_count);
    for (size_t i = 0; i < a->field_count; i++) {
        assert_true(slice_equal(a->fields[i].key, b->fields[i].key));
        assert_true(slice_equal(a->fields[i].value, b->fields[i].value));
    }
}

/* A space before a key rules out the short cuts for that member. */
TEST(test_a_compact_header_means_the_same_as_a_spaced_one) {
    static const char *const members[] = {"code",    "codes",    "flag", "opaque",
                                          "version", "language", "l",    "serializeTypeCurrentRPC"};
    static const char *const fields[] = {"a", "ab", "", "\\\"", "\\", "\""};
    int accepted = 0;
    for (int i = 0; i < ROUNDS; i++) {
        struct buf header = {0};
        buf_add_text(&header, "{");
        add_members(&header, members, ARRAY_SIZE(members));
        buf_add_text(&header, ",\"extFields\":{");
        /* The last two keys are malformed, and a space may then end up inside a string. */
        add_members(&header, fields, i % 4 == 0 ? ARRAY_SIZE(fields) : 4);
        buf_add_text(&header, "}}");
        struct frame compact, spaced;
        uint8_t *compact_bytes, *spaced_bytes;
        int status = parse_spaced(buf_slice(&header), "", &compact_bytes, &compact);
        assert_int_equal(parse_spaced(buf_slice(&header), " ", &spaced_bytes, &spaced), status);
        if (status == CRK_OK && i % 4 != 0) assert_same_frame(&compact, &spaced);
        accepted += status == CRK_OK;
        free(compact_bytes);
        free(spaced_bytes);
        buf_free(&header);
    }
    assert_in_range(accepted, ROUNDS / 5, ROUNDS * 4 / 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_scan_stops_at_the_first_of_either_byte),
        cmocka_unit_test(test_splitting_matches_one_byte_at_a_time),
        cmocka_unit_test(test_properties_are_those_that_splitting_finds),
        cmocka_unit_test(test_a_property_is_the_last_with_its_key),
        cmocka_unit_test(test_a_hash_is_that_of_one_character_at_a_time),
        cmocka_unit_test(test_quoting_matches_one_character_at_a_time),
        cmocka_unit_test(test_unescaping_in_place_undoes_quoting),
        cmocka_unit_test(test_decimals_match_printf_and_parse_back),
        cmocka_unit_test(test_message_ids_match_printf),
        cmocka_unit_test(test_a_compact_header_means_the_same_as_a_spaced_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
