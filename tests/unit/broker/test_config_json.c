/* What requests to set topics and groups turn into. */
#include "broker/catalog/config_json.h"
#include "broker/groups/group_json.h"
#include "broker/topics/topic_json.h"
#include "unit.h"

static struct json *parse(struct slice text) {
    struct json *json;
    crk_error err;
    assert_ok(json_parse(text, &json, &err), &err);
    return json;
}

/* `out` gets the attributes after the edits, or the cause of the refusal. */
static int edit_topic(struct slice stored_text, struct slice list, struct buf *out) {
    struct json *stored = parse(stored_text);
    struct attributes attributes = {.rules = topic_attribute_rules, .stored = stored};
    crk_error err;
    int status = attributes_edit_list(&attributes, list, &err);
    out->size = 0;
    if (status == CRK_OK)
        attributes_write(&attributes, &(struct json_writer){.out = out});
    else
        buf_add_text(out, err.message);
    json_free(stored);
    return status;
}

TEST(edits_set_and_remove_attributes_and_keep_the_others) {
    struct buf out = {0};
    struct slice stored = SLICE("{\"later\":\"x\",\"reserve.time\":\"1\"}");
    assert_int_equal(edit_topic(stored, SLICE("+message.type=FIFO,-reserve.time"), &out), CRK_OK);
    assert_string_equal(buf_text(&out),
                        "\"attributes\":{\"message.type\":\"FIFO\",\"later\":\"x\"}");
    buf_free(&out);
}

TEST(a_bad_edit_names_its_cause) {
    static const char *const cases[][2] = {
        {"message.type=FIFO", "neither"},
        {",+message.type=FIFO", "neither"},
        {"-message.type=FIFO", "neither"},
        {"+message.type", "is not one of"},
        {"+message.type=FIFO,+message.type=DELAY", "twice"},
        {"-message.type", "not set"},
        {"+reserve.time=-2", "not an integer"},
        {"+=1", "unknown"},
    };
    struct buf out = {0};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(edit_topic(SLICE("{}"), slice_text(cases[i][0]), &out),
                         RESULT_SYSTEM_ERROR);
        assert_contains(buf_text(&out), cases[i][1]);
    }
    buf_free(&out);
}

TEST(any_edit_list_is_refused_or_leaves_a_topic_that_can_be_served) {
    static const char *const pieces[] = {
        "+", "-", ",", "=", "\"", "FIFO", "LITE", "7", "+message.type=", "+reserve.time=", "-x"};
    uint64_t seed = 1;
    size_t accepted = 0;
    struct buf list = {0}, out = {0};
    for (int round = 0; round < 20000; round++) {
        list.size = 0;
        for (size_t left = 1 + unit_random_below(&seed, 5); left > 0; left--)
            buf_add_text(&list, pieces[unit_random_below(&seed, ARRAY_SIZE(pieces))]);
        if (edit_topic(SLICE("{}"), buf_slice(&list), &out) != CRK_OK) continue;
        accepted++;
        assert_null(strstr(buf_text(&out), "LITE"));
        json_free(parse(slice_skip(buf_slice(&out), strlen("\"attributes\":"))));
    }
    assert_true(accepted > 0);
    buf_free(&list);
    buf_free(&out);
}

static int write_group(const char *request, struct buf *out) {
    struct json *json = parse(slice_text(request));
    crk_error err;
    int status = group_json_write(out, SLICE("g"), json, NULL, &err);
    json_free(json);
    return status;
}

TEST(unknown_members_are_stored_as_strict_json) {
    struct buf out = {0};
    assert_int_equal(write_group("{\"a\":{0:[true,null]},\"b\":{\"$ref\":\"$.a\"}}", &out), CRK_OK);
    assert_contains(buf_text(&out), ",\"a\":{\"0\":[true,null]},\"b\":{\"0\":[true,null]}}");
    buf_free(&out);
}

TEST(a_config_that_nests_too_deeply_is_refused) {
    struct buf out = {0};
    assert_int_equal(write_group("{\"a\":[[[[[[[[[1]]]]]]]]]}", &out), CRK_EINVAL);
    buf_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_set_and_remove_attributes_and_keep_the_others),
        cmocka_unit_test(a_bad_edit_names_its_cause),
        cmocka_unit_test(any_edit_list_is_refused_or_leaves_a_topic_that_can_be_served),
        cmocka_unit_test(unknown_members_are_stored_as_strict_json),
        cmocka_unit_test(a_config_that_nests_too_deeply_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
