/* What is confirmed, and what is cut. */
#include "toy_group.h"
#include "unit.h"

static struct toy_group g;

static int free_group(void **state) {
    (void)state;
    toys_free(&g);
    return 0;
}

/* The master dies with 300 bytes. Member 2 takes over with 150, and writes on to 400. */
static void fail_over_from_a_longer_log(void) {
    toys_form(&g, 3);
    toys_append(&g, 1, 300);
    toys_copy(&g, 2, 150);
    toys_kill(&g, 1);
    toys_talk(&g);
    toys_catch_up(&g, 0);
    toys_append(&g, 2, 400);
}

static void reseed(int i) {
    crk_error err;
    assert_ok(member_wiping(g.toys[i].member, &g.toys[i].stream, &err), &err);
    assert_true(toys_report(&g, i).suspect);
    g.toys[i].log = (struct member_log){0};
    member_wiped(g.toys[i].member);
    toys_catch_up(&g, i);
    assert_false(toys_report(&g, i).suspect);
}

TEST(test_confirm_is_what_a_majority_holds) {
    toys_form(&g, 5);
    toys_append(&g, 1, 500);
    toys_copy(&g, 0, 400);
    assert_int_equal(g.toys[1].confirm, 100);
    toys_copy(&g, 2, 300);
    assert_int_equal(g.toys[1].confirm, 300);
    toys_copy(&g, 3, 500);
    assert_int_equal(g.toys[1].confirm, 400);
    toys_copy(&g, 4, 200);
    assert_int_equal(g.toys[4].confirm, 200);
}

TEST(test_copies_count_only_with_the_masters_epoch) {
    toys_form(&g, 3);
    toys_append(&g, 1, 300);
    toys_kill(&g, 2);
    toys_start(&g, 1);
    toys_talk(&g);
    assert_int_equal(toys_connect(&g, 0), MEMBER_COPY);
    toys_copy(&g, 0, 200);
    assert_int_equal(g.toys[1].confirm, 100);
    toys_copy(&g, 0, 300);
    assert_int_equal(g.toys[1].confirm, 300);
}

TEST(test_returning_master_cuts_its_tail_and_flushes_before_the_new_epoch) {
    fail_over_from_a_longer_log();
    toys_start(&g, 1);
    toys_talk(&g);
    toys_expect_calls(&g, 1, "SW");
    assert_int_equal(toys_connect(&g, 1), MEMBER_COPY);
    assert_int_equal(g.toys[1].log.end, 150);
    toys_copy(&g, 1, 400);
    toys_expect_calls(&g, 1, "CFS");
    assert_int_equal(g.toys[2].confirm, 400);
}

TEST(test_cut_comes_before_the_trim_and_a_restart_finishes_it) {
    toys_form(&g, 3);
    toys_append(&g, 1, 300);
    toys_start(&g, 1);
    toys_talk(&g); /* It has a second epoch, from 300, which nobody copies. */
    toys_kill(&g, 1);
    toys_talk(&g);
    toys_start(&g, 1);
    toys_talk(&g);
    struct buf untrimmed = {0};
    buf_add(&untrimmed, buf_slice(&g.toys[1].record));
    toys_expect_calls(&g, 1, NULL);
    assert_int_equal(toys_connect(&g, 1), MEMBER_COPY);
    toys_expect_calls(&g, 1, "CS");
    buf_free(&g.toys[1].record);
    g.toys[1].record = untrimmed;
    toys_start(&g, 1);
    toys_expect_calls(&g, 1, "S");
    assert_int_equal(member_epochs(g.toys[1].member)->count, 1);
}

TEST(test_fenced_follower_neither_copies_nor_acknowledges) {
    toys_form(&g, 3);
    toys_run(&g, MEMBER_STATUS_MS);
    toys_isolate(&g, 1, true);
    toys_run(&g, MEMBER_SILENCE_MS);
    struct toy *toy = &g.toys[0];
    struct position held;
    int64_t limit;
    crk_error err;
    assert_int_equal(member_copy(toy->member, &toy->stream, 100, &limit, &err), CRK_EBUSY);
    assert_int_equal(member_ack(toy->member, &toy->stream, 100, &held, &err), CRK_EBUSY);
    assert_int_equal(member_master_confirmed(toy->member, &toy->stream, 200, &err), CRK_EBUSY);
}

TEST(test_master_refuses_stale_and_impossible_acks) {
    crk_error err;
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    struct member *master = g.toys[1].member;
    struct member_stream old = g.toys[0].masters_stream;
    assert_int_equal(member_acked(master, &old, (struct position){old.epoch, 201}, &err),
                     CRK_EPROTO);
    toys_connect(&g, 0);
    assert_int_equal(member_acked(master, &old, (struct position){old.epoch, 200}, &err),
                     CRK_EBUSY);
    assert_int_equal(g.toys[1].confirm, 100);
}

TEST(test_wiped_member_is_suspect_until_it_has_what_the_master_had) {
    fail_over_from_a_longer_log();
    toys_lose_disk(&g, 1);
    toys_run(&g, MEMBER_STATUS_MS);
    assert_int_equal(toys_connect(&g, 1), MEMBER_COPY);
    toys_append(&g, 2, 500);
    toys_copy(&g, 1, 399);
    assert_true(toys_report(&g, 1).suspect);
    toys_copy(&g, 1, 400);
    assert_false(toys_report(&g, 1).suspect);
    assert_int_equal(member_epochs(g.toys[1].member)->count, 2);
}

TEST(test_damaged_master_gives_way_and_reseeds_even_after_a_restart) {
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    member_damaged(g.toys[1].member);
    toys_start(&g, 1);
    toys_talk(&g);
    assert_int_equal(toys_master(&g), 2);
    assert_int_equal(toys_connect(&g, 1), MEMBER_RESEED);
    reseed(1);
}

/* All must reply, since 2 has lost its disk and 1 finds a hole. */
static int master_after_damage(void) {
    toys_lose_disk(&g, 2);
    toys_run(&g, 300);
    member_damaged(g.toys[1].member);
    toys_run(&g, 300);
    return toys_master(&g);
}

TEST(test_whole_log_beats_a_longer_one_with_a_hole) {
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    assert_int_equal(master_after_damage(), 0);
}

TEST(test_log_with_a_hole_wins_if_no_other_has_what_was_confirmed) {
    toys_form(&g, 3);
    toys_append(&g, 1, 200);
    toys_copy(&g, 2, 200);
    assert_int_equal(master_after_damage(), 1);
}

TEST(test_master_outwaits_a_long_reseeding) {
    crk_error err;
    toys_form(&g, 3);
    toys_kill(&g, 2);
    assert_ok(member_wiping(g.toys[0].member, &g.toys[0].stream, &err), &err);
    toys_run(&g, 10000);
    toys_expect_calls(&g, 1, "");
}

TEST(test_longer_log_from_before_the_group_is_not_cut) {
    toys_form(&g, 3);
    g.toys[2].record.size = 0;
    toys_start(&g, 2);
    toys_run(&g, MEMBER_STATUS_MS);
    assert_int_equal(toys_connect(&g, 2), MEMBER_DIVERGED);
    assert_int_equal(g.toys[2].log.end, 100);
    reseed(2);
}

TEST(test_what_was_readable_is_not_cut) {
    fail_over_from_a_longer_log();
    g.toys[1].log.readable = 200;
    toys_start(&g, 1);
    toys_talk(&g);
    assert_int_equal(toys_connect(&g, 1), MEMBER_CONFLICT);
    assert_int_equal(g.toys[1].log.end, 300);
    int64_t limit;
    crk_error err;
    assert_int_equal(member_copy(g.toys[1].member, &g.toys[1].stream, 300, &limit, &err),
                     CRK_EBUSY);
}

#define CASE(name) cmocka_unit_test_teardown(name, free_group)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(test_confirm_is_what_a_majority_holds),
        CASE(test_copies_count_only_with_the_masters_epoch),
        CASE(test_returning_master_cuts_its_tail_and_flushes_before_the_new_epoch),
        CASE(test_cut_comes_before_the_trim_and_a_restart_finishes_it),
        CASE(test_fenced_follower_neither_copies_nor_acknowledges),
        CASE(test_master_refuses_stale_and_impossible_acks),
        CASE(test_wiped_member_is_suspect_until_it_has_what_the_master_had),
        CASE(test_damaged_master_gives_way_and_reseeds_even_after_a_restart),
        CASE(test_whole_log_beats_a_longer_one_with_a_hole),
        CASE(test_log_with_a_hole_wins_if_no_other_has_what_was_confirmed),
        CASE(test_master_outwaits_a_long_reseeding),
        CASE(test_longer_log_from_before_the_group_is_not_cut),
        CASE(test_what_was_readable_is_not_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
