#include <stdlib.h>
#include <zlib.h>

#include "common/protocol/names.h"
#include "common/protocol/properties.h"
#include "common/protocol/record.h"
#include "unit.h"

static struct buf out;
static crk_error err;
static uint8_t filler[RECORD_PROPERTIES_MAX];

static struct slice letters(size_t count) {
    return slice_of(memset(filler, 'x', sizeof filler), count);
}

static struct record sample(void) {
    return (struct record){
        .queue_id = 3,
        .born_host = {{10, 0, 0, 1}, 5000, false},
        .store_host = {{127, 0, 0, 1}, 10911, false},
        .body = SLICE("hello"),
        .topic = SLICE("t"),
        .properties = SLICE("TAGS\1a"),
    };
}

static struct record stored(const struct record *r) {
    out.size = 0;
    assert_ok(record_encode(&out, r, SLICE("K\1v"), &err), &err);
    record_seal(out.data, 11, 22, 33);
    struct record decoded;
    assert_ok(record_decode(buf_slice(&out), &decoded, &err), &err);
    return decoded;
}

TEST(test_record_has_apaches_layout_and_trailer) {
    struct record r = sample();
    stored(&r);
    assert_int_equal(load_be32(out.data), out.size);
    assert_int_equal(load_be32(out.data + 4), 0xDAA320A7);
    assert_int_equal(load_be32(out.data + 8), 0x3610A686);
    assert_int_equal(load_be32(out.data + 12), 3);
    assert_int_equal(load_be64(out.data + 20), 11);
    assert_int_equal(load_be64(out.data + 28), 22);
    assert_int_equal(load_be64(out.data + 56), 33);
    assert_int_equal(load_be32(out.data + 68), 10911);
    struct slice tail = SLICE("\0\0\0\5hello\1t\0\37TAGS\1a\2K\1v\2__CRC32#\1");
    assert_true(slice_starts_with(slice_skip(buf_slice(&out), 84), tail));
    uint64_t stated = 0;
    for (size_t i = 0; i < 10; i++) stated = stated * 10 + out.data[out.size - 2 - i] - '0';
    assert_int_equal(stated, crc32(0, out.data, (uInt)out.size - 20) & INT32_MAX);
}

TEST(test_any_record_decodes_to_what_was_encoded) {
    uint64_t seed = 4;
    for (int round = 0; round < 1000; round++) {
        struct record r = sample();
        r.born_host.v6 = round & 1;
        r.store_host.v6 = round & 2;
        r.sys_flag = SYS_FLAG_COMPRESSED | SYS_FLAG_BORN_HOST_V6;
        r.born_ms = (int64_t)unit_random(&seed);
        r.prepared_offset = (int64_t)unit_random(&seed);
        r.topic = letters(1 + unit_random_below(&seed, RECORD_TOPIC_MAX));
        r.body = letters(unit_random_below(&seed, 2000));
        struct record d = stored(&r);
        assert_true(record_is_sealed(&d) && record_body_is_intact(&d));
        assert_true(slice_equal(d.topic, r.topic) && slice_equal(d.body, r.body));
        assert_true(d.born_ms == r.born_ms && d.prepared_offset == r.prepared_offset);
        assert_true(d.queue_offset == 11 && d.log_offset == 22 && d.store_ms == 33);
        assert_true(d.born_host.v6 == r.born_host.v6 && d.store_host.v6 == r.store_host.v6);
        assert_true(d.born_host.port == 5000 && d.store_host.port == 10911);
        assert_int_equal(load_be32(out.data + 4) == RECORD_MAGIC, r.topic.size <= 127);
    }
}

TEST(test_any_damage_to_a_sealed_record_is_noticed) {
    struct record r = sample(), d;
    stored(&r);
    uint64_t seed = 5;
    for (int round = 0; round < 30000; round++) {
        size_t size;
        uint8_t *mutant = unit_mutate(&seed, buf_slice(&out), &size);
        bool passes =
            record_decode(slice_of(mutant, size), &d, &err) == CRK_OK && record_is_sealed(&d);
        assert_int_equal(passes, slice_equal(slice_of(mutant, size), buf_slice(&out)));
        free(mutant);
    }
}

TEST(test_properties_limit_counts_the_separator_and_trailer) {
    struct record r = sample();
    r.properties = letters(RECORD_PROPERTIES_MAX - RECORD_TRAILER_SIZE);
    out.size = 0;
    assert_int_equal(record_encode(&out, &r, SLICE_NONE, &err), CRK_ELIMIT);
    assert_int_equal(out.size, 0);
    r.properties.size--;
    assert_ok(record_encode(&out, &r, SLICE_NONE, &err), &err);
}

TEST(test_message_id_names_the_host_and_offset) {
    char id[MESSAGE_ID_SIZE_MAX];
    struct host host = sample().store_host, parsed;
    int64_t offset;
    assert_slice_is(slice_of(id, message_id_format(id, &host, 255)),
                    "7F00000100002A9F00000000000000FF");
    host.v6 = true;
    assert_true(
        message_id_parse(slice_of(id, message_id_format(id, &host, 255)), &parsed, &offset));
    assert_true(parsed.v6 && parsed.port == 10911 && offset == 255);
    assert_false(message_id_parse(SLICE("7F00000100002A9F00000000000000FG"), &parsed, &offset));
    assert_false(message_id_parse(SLICE("7F00"), &parsed, &offset));
}

TEST(test_batch_entry_decodes_whole_or_not_at_all) {
    struct batch_entry entry = {7, SLICE("body"), SLICE("K\1v")}, d;
    out.size = 0;
    batch_entry_encode(&out, &entry);
    for (size_t size = 1; size < out.size; size++)
        assert_int_equal(batch_entry_decode(&(struct slice){out.data, size}, &d, &err), CRK_EPROTO);
    struct slice rest = buf_slice(&out);
    assert_ok(batch_entry_decode(&rest, &d, &err), &err);
    assert_true(rest.size == 0 && d.flag == 7 && slice_equal(d.properties, entry.properties));
    assert_slice_is(d.body, "body");
}

TEST(test_properties_are_read_as_java_reads_them) {
    struct slice properties = SLICE("A\1x\2junk\2\2AB\1y\2\1z\2A\1last\2A\1\2C\1v\1w");
    assert_slice_is(properties_get(properties, SLICE("A")), "last");
    assert_slice_is(properties_get(properties, SLICE("C")), "v\1w");
    assert_null(properties_get(properties, SLICE("B")).data);
    out.size = 0;
    properties_add_except(&out, properties, &SLICE("A"), 1);
    assert_slice_is(buf_slice(&out), "AB\1y\2C\1v\1w\2");
}

TEST(test_property_look_up_agrees_with_a_walk_of_any_bytes) {
    uint64_t seed = 6;
    for (int round = 0; round < 30000; round++) {
        uint8_t bytes[12];
        struct slice all = slice_of(bytes, unit_random_below(&seed, sizeof bytes));
        for (size_t i = 0; i < all.size; i++) bytes[i] = (uint8_t)(1 + unit_random_below(&seed, 3));
        struct slice rest = all, key, value, last = SLICE_NONE;
        while (properties_next(&rest, &key, &value))
            if (slice_is(key, "\3")) last = value;
        struct slice found = properties_get(all, SLICE("\3"));
        assert_true(found.data == last.data && found.size == last.size);
    }
}

TEST(test_hash_runs_over_utf16_units_as_in_java) {
    assert_int_equal(java_hash(0, SLICE("polygenelubricants")), INT32_MIN);
    assert_int_equal(java_hash(java_hash(0, SLICE("hel")), SLICE("lo")), 99162322);
    assert_int_equal(java_hash(0, SLICE("\xE8\xAE\xA2")), 0x8BA2);
    assert_int_equal(java_hash(0, SLICE("\xF0\x9F\x9A\x80")), 31 * 0xD83D + 0xDE80);
}

TEST(test_names_are_limited_in_length_and_characters) {
    assert_ok(name_check_topic(SLICE("ns%a|B-9_"), &err), &err);
    assert_ok(name_check_topic(letters(TOPIC_NAME_MAX), &err), &err);
    assert_int_equal(name_check_topic(letters(TOPIC_NAME_MAX + 1), &err), CRK_EINVAL);
    assert_int_equal(name_check_group(letters(GROUP_NAME_MAX + 1), &err), CRK_EINVAL);
    assert_int_equal(name_check_topic(SLICE(""), &err), CRK_EINVAL);
    assert_int_equal(name_check_topic(SLICE("../a"), &err), CRK_EINVAL);
    assert_contains(err.message, "../a");
    out.size = 0;
    buf_add_text(&out, RETRY_TOPIC_PREFIX);
    buf_add(&out, letters(RETRY_TOPIC_NAME_MAX - out.size));
    assert_ok(name_check_topic(buf_slice(&out), &err), &err);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_record_has_apaches_layout_and_trailer),
        cmocka_unit_test(test_any_record_decodes_to_what_was_encoded),
        cmocka_unit_test(test_any_damage_to_a_sealed_record_is_noticed),
        cmocka_unit_test(test_properties_limit_counts_the_separator_and_trailer),
        cmocka_unit_test(test_message_id_names_the_host_and_offset),
        cmocka_unit_test(test_batch_entry_decodes_whole_or_not_at_all),
        cmocka_unit_test(test_properties_are_read_as_java_reads_them),
        cmocka_unit_test(test_property_look_up_agrees_with_a_walk_of_any_bytes),
        cmocka_unit_test(test_hash_runs_over_utf16_units_as_in_java),
        cmocka_unit_test(test_names_are_limited_in_length_and_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
