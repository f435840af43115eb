/* The parts of a fence that depend on time and on who pulls. */
#include "broker/offsets/fence.h"
#include "unit.h"

enum { OLD = 100, TARGET = 10, FIRST = 1, SECOND = 2 };

static bool pull(struct fence *fence, uint64_t conn, int64_t offset, uint64_t now_ms) {
    return fence_admits_pull(fence, &(struct fence_pull){conn, now_ms, offset, false});
}

static struct fence followed(void) {
    struct fence fence = {0};
    fence_raise(&fence, OLD, TARGET);
    assert_true(pull(&fence, FIRST, TARGET, 0));
    return fence;
}

TEST(test_consumer_that_insists_on_its_position_is_served_in_the_end) {
    struct fence fence = {0};
    fence_raise(&fence, OLD, TARGET);
    assert_false(pull(&fence, FIRST, OLD, 0));
    assert_false(pull(&fence, SECOND, OLD, FENCE_INSIST_MS));
    assert_false(pull(&fence, SECOND, OLD, 2 * FENCE_INSIST_MS - 1));
    assert_true(pull(&fence, SECOND, OLD, 2 * (uint64_t)FENCE_INSIST_MS));
}

TEST(test_guard_lapses_only_after_the_reset_was_followed) {
    struct fence fence = followed();
    assert_false(fence_admits_commit(&fence, OLD, FENCE_GUARD_MS - 1));
    assert_true(fence_admits_commit(&fence, OLD, FENCE_GUARD_MS));
    fence_raise(&fence, OLD, TARGET);
    assert_false(fence_admits_commit(&fence, OLD, UINT32_MAX));
}

TEST(test_pulls_left_over_from_the_old_position_do_not_vouch_for_it) {
    struct fence fence = followed();
    assert_false(pull(&fence, SECOND, OLD, 0));
    assert_true(fence_admits_pull(&fence, &(struct fence_pull){FIRST, 0, OLD, true}));
    fence_note_served(&fence, OLD, OLD + 1);
    assert_false(fence_admits_commit(&fence, OLD + 1, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_consumer_that_insists_on_its_position_is_served_in_the_end),
        cmocka_unit_test(test_guard_lapses_only_after_the_reset_was_followed),
        cmocka_unit_test(test_pulls_left_over_from_the_old_position_do_not_vouch_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
