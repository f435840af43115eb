/* The batch that an ordered pop has out. */
#include <stdlib.h>

#include "broker/pop/ordered_batch.h"
#include "unit.h"

enum { POPPED_MS = 1000, INVISIBLE_MS = 500, VISIBLE_MS = 1500, MUTATIONS = 5000 };

#define STORED                                                                                     \
    "{\"a\":\"x\",\"o\":[5,2,4],\"cm\":1,\"i\":500,\"l\":1000,\"popTime\":1000,"                   \
    "\"oc\":{\"7\":3},\"ot\":{\"9\":2000}}"

static void hand_out(struct ordered_batch *batch, const char *attempt_id, size_t count) {
    static const int64_t offsets[] = {5, 7, 9};
    batch_replace(batch, &(struct ordered_pop){slice_text(attempt_id), POPPED_MS, INVISIBLE_MS,
                                               offsets, count, 0});
}

static void assert_counts(const struct ordered_batch *batch, const char *expected) {
    struct buf info = {0};
    batch_add_count_info(batch, 0, 3, &info);
    assert_slice_is(buf_slice(&info), expected);
    buf_free(&info);
}

static bool read_text(struct slice text, struct ordered_batch *batch) {
    struct json *root = NULL;
    crk_error err;
    bool good = json_parse(text, &root, &err) == CRK_OK && batch_read(root, batch);
    json_free(root);
    return good;
}

TEST(test_batch_blocks_other_attempts_until_it_is_visible) {
    struct ordered_batch batch = {0};
    hand_out(&batch, "a", 2);
    assert_int_equal(batch_blocked_until(&batch, SLICE("b"), VISIBLE_MS - 1), VISIBLE_MS);
    assert_int_equal(batch_blocked_until(&batch, SLICE("b"), VISIBLE_MS), 0);
    assert_int_equal(batch_blocked_until(&batch, SLICE("a"), POPPED_MS), 0);
    hand_out(&batch, NULL, 2);
    assert_int_equal(batch_blocked_until(&batch, SLICE_NONE, POPPED_MS), VISIBLE_MS);
}

TEST(test_only_a_new_attempt_counts_as_a_repeat) {
    struct ordered_batch batch = {0};
    hand_out(&batch, "a", 1);
    hand_out(&batch, "a", 1);
    assert_counts(&batch, "0 3 0");
    hand_out(&batch, "b", 2);
    assert_counts(&batch, "0 qo3%5 1;0 3 0");
    hand_out(&batch, "c", 2);
    assert_counts(&batch, "0 qo3%5 2;0 qo3%7 1;0 3 1");
}

TEST(test_stored_batch_is_written_as_it_was_read) {
    struct ordered_batch batch = {0};
    assert_true(read_text(SLICE(STORED), &batch));
    assert_int_equal(batch_next_offset(&batch), 7);
    assert_int_equal(batch_blocked_until(&batch, SLICE_NONE, 0), 2000);
    struct buf text = {0};
    struct json_writer w = {.out = &text};
    json_begin_object(&w, NULL);
    batch_write_members(&batch, &w);
    json_end_object(&w);
    assert_slice_is(buf_slice(&text), STORED);
    buf_free(&text);
}

TEST(test_damaged_batch_is_refused_or_ascending) {
    uint64_t seed = 1;
    for (size_t round = 0; round < MUTATIONS; round++) {
        size_t size;
        uint8_t *text = unit_mutate(&seed, SLICE(STORED), &size);
        struct ordered_batch batch = {0};
        bool good = read_text(slice_of(text, size), &batch);
        for (size_t i = 1; good && i < batch.count; i++)
            assert_true(batch.messages[i - 1].offset < batch.messages[i].offset);
        free(text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_batch_blocks_other_attempts_until_it_is_visible),
        cmocka_unit_test(test_only_a_new_attempt_counts_as_a_repeat),
        cmocka_unit_test(test_stored_batch_is_written_as_it_was_read),
        cmocka_unit_test(test_damaged_batch_is_refused_or_ascending),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
