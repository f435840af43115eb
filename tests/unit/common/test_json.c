#include <stdlib.h>

#include "common/protocol/message_queue.h"
#include "unit.h"

static struct json *root;
static struct buf text;
static crk_error err;

static int parse_slice(struct slice source) {
    json_free(root);
    return json_parse(source, &root, &err);
}

static int parse(const char *source) {
    return parse_slice(slice_text(source));
}

TEST(test_keys_can_be_numbers_and_message_queues) {
    struct json_writer w = {.out = &text};
    text.size = 0;
    json_begin_object(&w, NULL);
    message_queue_write_key(&w, &(struct message_queue){SLICE("t"), SLICE("b"), 3});
    json_add_int(&w, NULL, 9);
    json_key_int(&w, 0, false);
    json_add_real(&w, NULL, 0.1);
    json_key_int(&w, 1, true);
    json_add_bool(&w, NULL, true);
    json_end_object(&w);
    assert_string_equal(
        buf_text(&text),
        "{{\"brokerName\":\"b\",\"queueId\":3,\"topic\":\"t\"}:9,0:0.1,\"1\":true}");

    assert_ok(parse_slice(buf_slice(&text)), &err);
    struct message_queue queue;
    assert_ok(message_queue_read(root->first->key, &queue, &err), &err);
    assert_slice_is(queue.topic, "t");
    assert_int_equal(queue.queue_id, 3);
    assert_true(json_real(json_get(root, "0"), 0) == 0.1);
    assert_true(json_bool(json_get(root, "1"), false));
    assert_int_equal(message_queue_read(root, &queue, &err), CRK_EINVAL);
}

TEST(test_values_are_read_as_each_client_spells_them) {
    static const char *const names[] = {"PULL", "PUSH"};
    assert_ok(parse("{\"nanos\":1700000000123456789,\"text\":\"12\",\"ordinal\":1,"
                    "\"name\":\"PUSH\",\"none\":null}\n"),
              &err);
    assert_int_equal(json_int(json_get(root, "nanos"), 0), 1700000000123456789);
    assert_int_equal(json_int(json_get(root, "text"), 0), 12);
    assert_int_equal(json_enum(json_get(root, "ordinal"), names, 2, -1), 1);
    assert_int_equal(json_enum(json_get(root, "name"), names, 2, -1), 1);
    assert_int_equal(json_enum(json_get(root, "text"), names, 2, -1), -1);
    assert_null(json_get(root, "none"));
    assert_null(json_get(json_get(root, "text"), "x"));
}

static const char with_references[] =
    "{\"a-b\":[1e3,{\"k\":\"v\\n\"}],\"c\":{\"$ref\":\"$.a\\\\-b[1]\"},\"up\":{\"$ref\":\"$\"},"
    "\"self\":{\"$ref\":\"$.self\"},\"later\":{\"$ref\":\"$.z\"},\"z\":{{0:1}:[true]}}";

TEST(test_references_lead_to_earlier_values_and_never_make_a_cycle) {
    assert_ok(parse(with_references), &err);
    assert_slice_is(json_text(json_get(json_get(root, "c"), "k")), "v\n");
    assert_null(json_get(root, "up"));
    assert_null(json_get(root, "self"));
    assert_null(json_get(root, "later"));
    assert_int_equal(json_count(root), 6);
}

TEST(test_references_cannot_multiply_past_the_limit_on_values) {
    text.size = 0;
    buf_add_text(&text, "[[1,1]");
    for (int i = 0; i < 40; i++)
        buf_printf(&text, ",[{\"$ref\":\"$[%d]\"},{\"$ref\":\"$[%d]\"}]", i, i);
    buf_add_text(&text, "]");
    assert_int_equal(parse_slice(buf_slice(&text)), CRK_ELIMIT);
}

TEST(test_nesting_is_limited) {
    for (size_t depth = JSON_DEPTH_MAX; depth <= JSON_DEPTH_MAX + 1; depth++) {
        text.size = 0;
        memset(buf_extend(&text, depth), '[', depth);
        memset(buf_extend(&text, depth), ']', depth);
        assert_int_equal(parse_slice(buf_slice(&text)),
                         depth > JSON_DEPTH_MAX ? CRK_ELIMIT : CRK_OK);
    }
}

TEST(test_malformed_text_is_refused_with_its_position) {
    static const char *const sources[] = {"",  "{",  "[1,]", "{1}", "1 2",
                                          "-", "1.", "tru",  "\"a", "\"\\"};
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
        assert_int_equal(parse(sources[i]), CRK_EPROTO);
    assert_int_equal(parse("[1,2;3]"), CRK_EPROTO);
    assert_contains(err.message, "at byte 4");
}

TEST(test_text_that_is_not_unicode_is_replaced) {
    text.size = 0;
    json_quote(&text, SLICE("\xC3\xA9\xFF\xE8\xAE\"\x1F"));
    assert_string_equal(buf_text(&text), "\"\xC3\xA9\xEF\xBF\xBD\xEF\xBF\xBD\\\"\\u001f\"");
    assert_ok(parse("\"\\ud83dx\\ude80\""), &err);
    assert_slice_is(root->text, "?x?");
}

static size_t walk(const struct json *value, int depth) {
    assert_true(depth < 2 * JSON_DEPTH_MAX);
    size_t count = 1;
    JSON_FOR_EACH (child, value) {
        assert_int_equal(child->key != NULL, value->type == JSON_OBJECT);
        count += walk(child, depth + 1);
    }
    return count;
}

TEST(test_mutated_text_is_refused_or_gives_a_finite_tree) {
    uint64_t seed = 3;
    size_t values = 0;
    for (int round = 0; round < 30000; round++) {
        size_t size;
        uint8_t *mutant = unit_mutate(&seed, slice_text(with_references), &size);
        if (parse_slice(slice_of(mutant, size)) == CRK_OK) values += walk(root, 0);
        free(mutant);
    }
    assert_true(values > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_keys_can_be_numbers_and_message_queues),
        cmocka_unit_test(test_values_are_read_as_each_client_spells_them),
        cmocka_unit_test(test_references_lead_to_earlier_values_and_never_make_a_cycle),
        cmocka_unit_test(test_references_cannot_multiply_past_the_limit_on_values),
        cmocka_unit_test(test_nesting_is_limited),
        cmocka_unit_test(test_malformed_text_is_refused_with_its_position),
        cmocka_unit_test(test_text_that_is_not_unicode_is_replaced),
        cmocka_unit_test(test_mutated_text_is_refused_or_gives_a_finite_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
