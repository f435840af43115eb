/* Who becomes master, and for how long. */
#include "toy_group.h"
#include "unit.h"

static struct toy_group g;

static int free_group(void **state) {
    (void)state;
    toys_free(&g);
    return 0;
}

static enum member_state state_of(int i) {
    return member_state(g.toys[i].member);
}

TEST(test_new_group_waits_for_all_and_takes_the_log_that_one_brings) {
    toys_init(&g, 3);
    g.preferred = 0;
    g.toys[2].log = (struct member_log){0, 500, 500};
    toys_start(&g, 0);
    toys_start(&g, 1);
    toys_elect(&g, 0);
    toys_run(&g, 5000);
    int64_t term;
    assert_false(member_may_vote(g.toys[0].member, &term));
    toys_expect_refusal(&g, 0, "only 2 of the group's 3 members can be reached, and all are");
    toys_start(&g, 2);
    toys_run(&g, 300);
    assert_int_equal(toys_master(&g), 2);
}

TEST(test_preference_breaks_ties) {
    toys_init(&g, 3);
    g.preferred = 2;
    toys_start_all(&g);
    toys_elect(&g, 0);
    assert_int_equal(toys_master(&g), 2);
}

TEST(test_closed_connections_replace_the_master_at_once_with_the_longest_log) {
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    toys_copy(&g, 0, 200);
    toys_kill(&g, 1);
    toys_talk(&g);
    assert_int_equal(toys_master(&g), 0);
    toys_expect_calls(&g, 0, "XSFSL");
    toys_expect_refusal(&g, 2, "not the master, which is n0:10911");
}

TEST(test_new_master_opens_only_when_a_majority_has_its_epoch) {
    toys_form(&g, 3);
    toys_kill(&g, 1);
    toys_talk(&g);
    assert_int_equal(g.toys[2].confirm, 100); /* Which is its start already. */
    assert_int_equal(state_of(2), MEMBER_LEADING);
    assert_int_equal(member_confirm_offset(g.toys[2].member), 0);
    toys_catch_up(&g, 0);
    assert_int_equal(state_of(2), MEMBER_OPEN);
}

TEST(test_isolated_master_is_replaced_and_stands_down) {
    toys_form(&g, 3);
    toys_run(&g, MEMBER_STATUS_MS);
    toys_isolate(&g, 1, true);
    toys_run(&g, MEMBER_SILENCE_MS - MEMBER_STATUS_MS);
    assert_int_equal(toys_master(&g), 1);
    toys_run(&g, MEMBER_STATUS_MS);
    assert_int_equal(toys_master(&g), 2);
    toys_run(&g, MEMBER_MAJORITY_MS - MEMBER_SILENCE_MS);
    toys_expect_calls(&g, 1, "X");
    toys_expect_refusal(&g, 1, "only 1 of the group's 3 members can be reached");
}

TEST(test_master_stays_through_a_new_leader_that_cannot_hear_it) {
    toys_form(&g, 3);
    g.toys[2].deaf[1] = g.toys[1].deaf[2] = true;
    toys_elect(&g, 2);
    toys_run(&g, 10000);
    assert_int_equal(state_of(1), MEMBER_OPEN);
    toys_expect_calls(&g, 1, "");
}

TEST(test_master_whose_stream_nobody_reaches_is_not_appointed_again) {
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    for (int i = 0; i < 3; i += 2) member_stream_closed(g.toys[i].member, &g.toys[i].stream);
    toys_run(&g, MEMBER_MAJORITY_MS + 200);
    assert_int_equal(toys_master(&g), 2);
}

TEST(test_two_unreachable_masters_do_not_take_turns_for_ever) {
    toys_form(&g, 5);
    for (int i = 0; i < 5; i++) member_stream_closed(g.toys[i].member, &g.toys[i].stream);
    unsigned masters = 0;
    for (int waited_ms = 0; waited_ms < 6 * MEMBER_MAJORITY_MS; waited_ms += MEMBER_STATUS_MS) {
        toys_run(&g, MEMBER_STATUS_MS);
        if (toys_master(&g) != MEMBER_NONE) masters |= 1U << toys_master(&g);
    }
    assert_true(__builtin_popcount(masters) >= 3);
}

TEST(test_restarted_master_never_resumes_its_epoch) {
    toys_form(&g, 3);
    int64_t epoch = toys_report(&g, 1).promise;
    toys_start(&g, 1);
    assert_int_equal(toys_master(&g), MEMBER_NONE);
    toys_talk(&g);
    assert_true(toys_report(&g, toys_master(&g)).promise > epoch);
}

TEST(test_appointment_does_not_outlive_the_process) {
    toys_form(&g, 3);
    toys_kill(&g, 1);
    for (int i = 0; i < 2; i++) { /* The fence, and the reply. */
        toys_deliver(&g, 0, 2);
        toys_deliver(&g, 2, 0);
    }
    toys_start(&g, 2);
    toys_talk(&g);
    assert_int_equal(toys_master(&g), MEMBER_NONE);
    toys_run(&g, 1100);
    assert_int_equal(toys_master(&g), 2);
}

TEST(test_suspect_makes_no_majority) {
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    toys_copy(&g, 2, 200);
    toys_kill(&g, 1);
    g.toys[2].log = (struct member_log){0, 100, 100};
    g.toys[2].lost_writes = true;
    toys_start(&g, 2);
    toys_run(&g, 20000);
    assert_int_equal(toys_master(&g), MEMBER_NONE);
    toys_expect_refusal(&g, 0, "may have lost data");
    toys_start(&g, 1);
    toys_run(&g, 300);
    assert_int_equal(toys_master(&g), 1);
}

TEST(test_blank_member_recovers_a_promise_whose_opener_is_blank_too) {
    toys_form(&g, 5);
    for (int i = 0; i < 5; i++)
        if (i != 1) member_peer_lost(g.toys[i].member, 1);
    for (int i = 2; i < 5; i++) toys_deliver(&g, i, 0);
    int64_t epoch = toys_report(&g, 0).promise;
    toys_deliver(&g, 0, 2);
    toys_deliver(&g, 2, 0);
    assert_int_equal(toys_report(&g, 2).promise, epoch);
    toys_lose_disk(&g, 2);
    for (int i = 1; i < 5; i++) { /* These three answer before the fence reaches any of them. */
        if (i == 2) continue;
        toys_deliver(&g, 2, i);
        toys_deliver(&g, i, 2);
        assert_true(toys_report(&g, i).promise < epoch);
    }
    toys_deliver(&g, 0, 3);
    toys_lose_disk(&g, 0);
    toys_deliver(&g, 2, 0);
    toys_deliver(&g, 0, 2);
    assert_int_equal(state_of(2), MEMBER_BLANK);
    toys_talk(&g);
    assert_int_equal(state_of(2), MEMBER_WAITING);
    assert_int_equal(toys_report(&g, 2).promise, epoch);
}

TEST(test_member_that_cannot_save_its_promise_gives_no_reply) {
    toys_form(&g, 3);
    g.toys[2].saves_fail = true;
    toys_kill(&g, 1);
    toys_run(&g, 5000);
    assert_int_equal(toys_master(&g), MEMBER_NONE);
    toys_expect_refusal(&g, 2, "disk has failed: no space left");
}

TEST(test_handover_waits_for_the_successor) {
    crk_error err;
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    toys_copy(&g, 2, 200);
    assert_ok(member_hand_over(g.toys[1].member, 0, &err), &err);
    toys_run(&g, 500);
    toys_expect_calls(&g, 1, "D");
    toys_copy(&g, 0, 200);
    toys_run(&g, 100);
    assert_int_equal(toys_master(&g), 0);
}

TEST(test_handover_never_picks_a_successor_that_lacks_what_is_confirmed) {
    crk_error err;
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    toys_copy(&g, 2, 200);
    assert_ok(member_hand_over(g.toys[1].member, 0, &err), &err);
    toys_run(&g, MEMBER_DRAIN_MS);
    assert_int_equal(toys_master(&g), 2);
}

TEST(test_impossible_handovers_change_nothing) {
    crk_error err;
    toys_form(&g, 3);
    toys_kill(&g, 2);
    assert_int_equal(member_hand_over(g.toys[1].member, 2, &err), CRK_EBUSY);
    assert_contains(err.message, "cannot reach");
    assert_int_equal(member_hand_over(g.toys[1].member, 1, &err), CRK_EINVAL);
    assert_int_equal(member_hand_over(g.toys[1].member, 3, &err), CRK_EINVAL);
    assert_int_equal(member_hand_over(g.toys[0].member, 1, &err), CRK_EREADONLY);
    toys_expect_calls(&g, 1, "");
}

#define CASE(name) cmocka_unit_test_teardown(name, free_group)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(test_new_group_waits_for_all_and_takes_the_log_that_one_brings),
        CASE(test_preference_breaks_ties),
        CASE(test_closed_connections_replace_the_master_at_once_with_the_longest_log),
        CASE(test_new_master_opens_only_when_a_majority_has_its_epoch),
        CASE(test_isolated_master_is_replaced_and_stands_down),
        CASE(test_master_stays_through_a_new_leader_that_cannot_hear_it),
        CASE(test_master_whose_stream_nobody_reaches_is_not_appointed_again),
        CASE(test_two_unreachable_masters_do_not_take_turns_for_ever),
        CASE(test_restarted_master_never_resumes_its_epoch),
        CASE(test_appointment_does_not_outlive_the_process),
        CASE(test_suspect_makes_no_majority),
        CASE(test_blank_member_recovers_a_promise_whose_opener_is_blank_too),
        CASE(test_member_that_cannot_save_its_promise_gives_no_reply),
        CASE(test_handover_waits_for_the_successor),
        CASE(test_handover_never_picks_a_successor_that_lacks_what_is_confirmed),
        CASE(test_impossible_handovers_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
