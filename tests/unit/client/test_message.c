#include <stdio.h>
#include <stdlib.h>

#include "client/core/message.h"
#include "client/core/receipt.h"
#include "common/protocol/body.h"
#include "common/protocol/codes.h"
#include "common/protocol/properties.h"
#include "fixture.h"

#define IS "\x01"
#define END "\x02"

static crk_message *receive(const struct record *record, const char *name_space) {
    struct message_source source = {slice_text(name_space), SLICE("broker-a"), KIB};
    crk_message *m;
    crk_error err;
    assert_ok(message_from_record(record, &source, &m, &err), &err);
    return m;
}

TEST(test_a_built_message_gives_back_what_was_set) {
    crk_message *m = crk_message_new("Orders", "a\0b", 3);
    assert_null(crk_message_tag(m));
    assert_int_equal(crk_message_set_tag(m, "first"), CRK_OK);
    assert_int_equal(crk_message_add_key(m, "k1"), CRK_OK);
    assert_int_equal(crk_message_set_property(m, "TAG", "说 1"), CRK_OK);
    assert_int_equal(crk_message_add_key(m, "k2"), CRK_OK);
    assert_int_equal(crk_message_set_tag(m, crk_message_property(m, "TAG")), CRK_OK);
    assert_int_equal(crk_message_set_order_key(m, "hello"), CRK_OK);
    crk_message *copy = crk_message_copy(m);
    crk_message_free(m);

    size_t size;
    assert_memory_equal(crk_message_body(copy, &size), "a\0b", 4);
    assert_int_equal(size, 3);
    assert_string_equal(crk_message_topic(copy), "Orders");
    assert_string_equal(crk_message_tag(copy), "说 1");
    assert_string_equal(crk_message_keys(copy), "k1 k2");
    assert_slice_is(copy->properties,
                    "TAG" IS "说 1" END "KEYS" IS "k1 k2" END "TAGS" IS "说 1" END);
    assert_true(copy->has_order_key && copy->order_hash == 99162322);
    assert_true(crk_message_id(copy) == NULL && crk_message_queue(copy) == NULL);
    assert_true(crk_message_offset(copy) == -1 && crk_message_retries(copy) == -1);
    assert_true(crk_message_born_time(copy) == -1 && crk_message_store_time(copy) == -1);
    crk_message_free(copy);
}

TEST(test_the_delay_that_was_set_last_counts) {
    crk_message *m = crk_message_new("Orders", "x", 1);
    assert_int_equal(crk_message_set_delay_level(m, 3), CRK_OK);
    assert_slice_is(m->properties, "DELAY" IS "3" END);
    assert_int_equal(crk_message_set_delivery_time(m, 1700000000000), CRK_OK);
    assert_slice_is(m->properties, "TIMER_DELIVER_MS" IS "1700000000000" END);
    assert_int_equal(crk_message_set_delay_level(m, 0), CRK_OK);
    assert_slice_is(m->properties, "");
    crk_message_free(m);
}

TEST(test_bad_fields_are_refused_and_change_nothing) {
    static char huge[RECORD_PROPERTIES_MAX];
    memset(huge, 'x', sizeof huge - 1);
    crk_message *m = crk_message_new(NULL, NULL, 5);
    assert_refused(crk_message_set_tag(m, "a" END "DELAY" IS "3"), "separate properties");
    assert_refused(crk_message_set_tag(m, ""), "the tag is empty");
    assert_refused(crk_message_add_key(m, "two words"), "has a space");
    assert_refused(crk_message_set_property(m, "UNIQ_KEY", "1"), "RocketMQ's own");
    assert_refused(crk_message_set_property(m, "__CRC32#", "1"), "RocketMQ's own");
    assert_refused(crk_message_set_property(m, "name", NULL), "value is empty");
    assert_refused(crk_message_set_property(m, "name", huge), "the limit is");
    assert_refused(crk_message_set_order_key(m, NULL), "NULL");
    assert_refused(crk_message_set_delay_level(m, -1), "negative");
    assert_refused(crk_message_set_delivery_time(m, -1), "negative");
    assert_refused(crk_message_set_tag(NULL, "tag"), "NULL");
    assert_slice_is(m->properties, "");
    assert_string_equal(crk_message_topic(m), "");
    assert_string_equal(crk_message_body(m, NULL), "");
    crk_message_free(m);
}

TEST(test_properties_follow_a_model_through_random_changes) {
    enum { NAMES = 8, VALUE_SIZE_MAX = 70 };
    for (uint64_t round = 0; round < 100; round++) {
        uint64_t seed = round;
        char model[NAMES][VALUE_SIZE_MAX] = {{0}};
        crk_message *m = crk_message_new("Orders", "x", 1);
        for (int step = 0; step < 30; step++) {
            size_t at = unit_random_below(&seed, NAMES);
            snprintf(model[at], 1 + unit_random_below(&seed, VALUE_SIZE_MAX), "%d%070d", step, 0);
            message_put_property(m, slice_of("abcdefgh", at + 1), slice_text(model[at]));
            size_t count = 0, present = 0;
            for (const char *name, *value; crk_message_property_at(m, count, &name, &value);
                 count++)
                assert_string_equal(value, model[strlen(name) - 1]);
            for (size_t i = 0; i < NAMES; i++) present += model[i][0] != '\0';
            assert_int_equal(count, present);
        }
        crk_message_free(m);
    }
}

TEST(test_a_retried_message_has_its_own_topic_without_the_namespace) {
    struct record record = {
        .topic = SLICE("%RETRY%shop%billing"),
        .body = SLICE("body"),
        .properties = SLICE("RETRY_TOPIC" IS "shop%Orders" END "UNIQ_KEY" IS "0A1"),
        .queue_id = 2,
        .queue_offset = 7,
        .reconsume_times = 3,
        .born_ms = 10,
        .store_ms = 11,
    };
    crk_message *received = receive(&record, "shop");
    received->pop_handle = mem_strdup("handle");
    crk_message *m = crk_message_copy(received);
    crk_message_free(received);
    assert_string_equal(crk_message_topic(m), "Orders");
    assert_string_equal(crk_message_id(m), "0A1");
    assert_string_equal(m->pop_handle, "handle");
    assert_slice_is(m->stored_topic, "%RETRY%shop%billing");
    assert_string_equal(crk_queue_topic(crk_message_queue(m)), "%RETRY%billing");
    assert_string_equal(crk_queue_broker(crk_message_queue(m)), "broker-a");
    assert_int_equal(crk_queue_id(crk_message_queue(m)), 2);
    assert_true(crk_message_offset(m) == 7 && crk_message_retries(m) == 3);
    assert_true(crk_message_born_time(m) == 10 && crk_message_store_time(m) == 11);
    crk_message_free(m);

    record.topic = SLICE("%DLQ%shop%billing");
    m = receive(&record, "shop");
    assert_string_equal(crk_message_topic(m), "%DLQ%billing");
    crk_message_free(m);
}

TEST(test_a_message_without_a_unique_key_is_known_by_its_place) {
    struct record record = {.log_offset = 255, .store_host = {{127, 0, 0, 1}, 10911, false}};
    crk_message *m = receive(&record, NULL);
    assert_string_equal(crk_message_id(m), "7F00000100002A9F00000000000000FF");
    assert_string_equal(crk_message_body(m, NULL), "");
    crk_message_free(m);
}

TEST(test_a_body_is_expanded_up_to_the_limit) {
    static const uint8_t zeros[KIB];
    struct buf packed = {0};
    struct record record = {.topic = SLICE("Orders"), .queue_offset = 9};
    record.sys_flag = body_pack(CODEC_ZSTD, slice_of(zeros, sizeof zeros), &packed);
    record.body = buf_slice(&packed);
    crk_message *m = receive(&record, NULL);
    assert_true(slice_equal(m->body, slice_of(zeros, sizeof zeros)));
    assert_int_equal(m->sys_flag, 0);
    crk_message_free(m);

    struct message_source source = {SLICE_NONE, SLICE("broker-a"), KIB - 1};
    crk_error err;
    assert_int_equal(message_from_record(&record, &source, &m, &err), CRK_ELIMIT);
    assert_contains(err.message, "message 9 in queue 0 of Orders on broker-a: the zstd body");
    assert_null(m);
    buf_free(&packed);
}

TEST(test_mutated_properties_read_as_the_wire_has_them) {
    uint64_t seed = 9;
    for (int round = 0; round < MUTATION_ROUNDS; round++) {
        size_t size, index = 0;
        uint8_t *bytes = unit_mutate(
            &seed, SLICE("RETRY_TOPIC" IS "n%T" END "k" IS "a" IS "b" END END "x" IS END), &size);
        struct record record = {.topic = SLICE("%RETRY%n%g"), .properties = {bytes, size}};
        crk_message *m = receive(&record, "n");
        const char *text;
        for (struct slice rest = record.properties, k, v; properties_next(&rest, &k, &v);) {
            assert_true(crk_message_property_at(m, index++, NULL, &text));
            assert_memory_equal(text, v.data, v.size);
            assert_int_equal(text[v.size], '\0');
        }
        assert_false(crk_message_property_at(m, index, NULL, NULL));
        crk_message_free(m);
        free(bytes);
    }
}

TEST(test_lists_own_their_items_and_end_in_null) {
    crk_messages *messages = messages_new(1);
    crk_queues *queues = queues_new();
    for (int i = 0; i < 3; i++) {
        messages_add(messages, crk_message_new("Orders", &"abc"[i], 1));
        queues_add(queues, SLICE("Orders"), SLICE("broker-a"), i);
    }
    assert_true(crk_messages_count(messages) == 3 && crk_queues_count(queues) == 3);
    assert_string_equal(crk_message_body(crk_messages_at(messages, 2), NULL), "c");
    assert_int_equal(crk_queue_id(crk_queues_at(queues, 2)), 2);
    assert_null(crk_message_topic(crk_messages_at(messages, 3)));
    assert_null(crk_queue_topic(crk_queues_at(queues, 3)));
    assert_true(crk_messages_count(NULL) == 0 && crk_queues_count(NULL) == 0);
    crk_messages_free(messages);
    crk_queues_free(queues);
}

TEST(test_a_receipts_copy_owns_its_texts) {
    char id[] = "0A1";
    crk_durability durability = receipt_durability_of(RESULT_SLAVE_NOT_AVAILABLE);
    crk_receipt *r = receipt_copy(&(crk_receipt){durability, id, {"Orders", "b", 1}, 5, NULL});
    id[0] = 'X';
    assert_string_equal(crk_receipt_id(r), "0A1");
    assert_string_equal(crk_queue_broker(crk_receipt_queue(r)), "b");
    assert_int_equal(crk_receipt_durability(r), CRK_SLAVE_NOT_AVAILABLE);
    assert_int_equal(crk_receipt_offset(r), 5);
    assert_null(crk_receipt_recall_handle(r));
    crk_receipt_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_built_message_gives_back_what_was_set),
        cmocka_unit_test(test_the_delay_that_was_set_last_counts),
        cmocka_unit_test(test_bad_fields_are_refused_and_change_nothing),
        cmocka_unit_test(test_properties_follow_a_model_through_random_changes),
        cmocka_unit_test(test_a_retried_message_has_its_own_topic_without_the_namespace),
        cmocka_unit_test(test_a_message_without_a_unique_key_is_known_by_its_place),
        cmocka_unit_test(test_a_body_is_expanded_up_to_the_limit),
        cmocka_unit_test(test_mutated_properties_read_as_the_wire_has_them),
        cmocka_unit_test(test_lists_own_their_items_and_end_in_null),
        cmocka_unit_test(test_a_receipts_copy_owns_its_texts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
