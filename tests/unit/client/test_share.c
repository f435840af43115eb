#include "client/consumer/share.h"
#include "client/consumer/subscription.h"
#include "client/consumer/window.h"
#include "unit.h"

/* `owners` has a digit for each queue: the one member that gets it. */
static void assert_owners(enum allocate_strategy strategy, size_t members, const char *owners) {
    for (size_t queue = 0; owners[queue] != '\0'; queue++)
        for (size_t i = 0; i < members; i++)
            assert_int_equal(
                share_has_queue(strategy, (struct seat){i, members}, queue, strlen(owners)),
                (size_t)(owners[queue] - '0') == i);
}

TEST(test_the_first_members_get_the_spare_queues) {
    assert_owners(ALLOCATE_AVERAGE, 3, "00011122");
    assert_owners(ALLOCATE_AVERAGE, 3, "0001122");
    assert_owners(ALLOCATE_AVERAGE, 2, "0011");
    assert_owners(ALLOCATE_AVERAGE, 5, "012");
    assert_owners(ALLOCATE_CIRCLE, 3, "01201201");
    assert_owners(ALLOCATE_CIRCLE, 5, "012");
}

TEST(test_members_sit_in_the_order_of_their_ids_as_text) {
    struct slice body = SLICE("{\"consumerIdList\":[\"h@9\",\"h@10\",\"h@1\"]}");
    struct seat seat;
    crk_error err;
    assert_ok(share_find_seat(body, SLICE("h@10"), &seat, &err), &err);
    assert_int_equal(seat.index, 1);
    assert_int_equal(seat.count, 3);
    assert_int_equal(share_find_seat(body, SLICE("h@2"), &seat, &err), CRK_ENOTFOUND);
    assert_int_not_equal(share_find_seat(SLICE("{"), SLICE("h@2"), &seat, &err), CRK_OK);
}

TEST(test_tags_are_split_at_double_bars_and_trimmed) {
    struct subscription *s;
    crk_error err;
    assert_ok(subscription_new("T", " a|b || c |||| ", false, 1, &s, &err), &err);
    assert_int_equal(s->tag_count, 2);
    assert_true(subscription_matches(s, SLICE("a|b")) && subscription_matches(s, SLICE("c")));
    assert_false(subscription_matches(s, SLICE("a")) || subscription_matches(s, SLICE_NONE));
    subscription_free(s);
    assert_int_equal(subscription_new("T", "||", false, 1, &s, &err), CRK_EINVAL);
    assert_int_equal(subscription_new("T", NULL, true, 1, &s, &err), CRK_EINVAL);
}

TEST(test_a_window_begins_at_its_first_unfinished_message) {
    enum { COUNT = 2000 };
    bool finished[COUNT] = {false};
    struct window w = {0};
    for (uint64_t seed = 1, first = 0; first < COUNT;) {
        if (w.end < COUNT && unit_random_below(&seed, 4) == 0) {
            window_add(&w, (struct window_slot){.offset = (int64_t)w.end * 3, .size = 2});
            window_take(&w);
        }
        if (w.count == 0) continue;
        uint64_t ticket = first + unit_random_below(&seed, w.end - first);
        if (!finished[ticket]) window_finish(&w, ticket);
        finished[ticket] = true;
        while (first < COUNT && finished[first]) first++;
        assert_int_equal(w.first, first);
        assert_int_equal(w.bytes, w.count * 2);
        if (w.count > 0) assert_int_equal(window_at(&w, first)->offset, first * 3);
    }
    window_free(&w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_first_members_get_the_spare_queues),
        cmocka_unit_test(test_members_sit_in_the_order_of_their_ids_as_text),
        cmocka_unit_test(test_tags_are_split_at_double_bars_and_trimmed),
        cmocka_unit_test(test_a_window_begins_at_its_first_unfinished_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
