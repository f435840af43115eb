/* The test runs the loop's turns itself, by stopping it: that runs tasks until none is left. */
#include "broker/pull/pacer.h"
#include "unit.h"

enum { PULLS = 8 };

static struct {
    struct loops *loops;
    struct loop *loop;
    struct pacer pacer;
    struct task counter;
    size_t turn, served;
    struct counted {
        struct paced paced;
        size_t turn, place;
    } pulls[PACED_MAX];
    size_t count;
} rig;

static void count_turn(struct task *task) {
    rig.turn++;
    if (rig.served < rig.count) loop_post(rig.loop, task);
}

static void serve(struct paced *paced) {
    struct counted *pull = CONTAINER_OF(paced, struct counted, paced);
    pull->turn = rig.turn;
    pull->place = rig.served++;
}

static int start(void **state) {
    (void)state;
    memset(&rig, 0, sizeof rig);
    if (loops_create(1, &rig.loops, &(crk_error){0}) != CRK_OK) return 1;
    rig.loop = loops_at(rig.loops, 0);
    rig.counter.run = count_turn;
    pacer_init(&rig.pacer);
    return 0;
}

static void add(size_t count) {
    for (; rig.count < count; rig.count++) {
        rig.pulls[rig.count].paced.run = serve;
        pacer_add(&rig.pacer, rig.loop, &rig.pulls[rig.count].paced);
    }
}

static void run_turns(void) {
    loop_post(rig.loop, &rig.counter);
    loops_free(rig.loops);
    assert_int_equal(rig.served, rig.count);
}

TEST(test_pulls_are_served_in_order_with_a_free_turn_between_them) {
    add(PULLS);
    for (size_t i = 0; i < PULLS; i++) rig.pulls[i].paced.due_ms = UINT64_MAX;
    run_turns();
    for (size_t i = 1; i < PULLS; i++) {
        assert_int_equal(rig.pulls[i].place, i);
        assert_int_equal(rig.pulls[i].turn, rig.pulls[i - 1].turn + 2);
    }
}

TEST(test_overdue_pulls_share_a_turn) {
    add(PULLS);
    for (size_t i = 0; i < PULLS; i++) rig.pulls[i].paced.due_ms = 0;
    run_turns();
    assert_int_equal(rig.pulls[PULLS - 1].turn, rig.pulls[0].turn);
}

TEST(test_pacing_applies_only_while_the_log_grows_and_there_is_room) {
    assert_true(pacer_applies(&rig.pacer, 100, 1000));
    assert_true(pacer_applies(&rig.pacer, 100, 1000 + PACER_QUIET_MS - 1));
    assert_false(pacer_applies(&rig.pacer, 100, 1000 + PACER_QUIET_MS));
    assert_true(pacer_applies(&rig.pacer, 200, 5000));
    add(PACED_MAX);
    assert_false(pacer_applies(&rig.pacer, 300, 5000));
    run_turns();
}

TEST(test_heavy_sends_let_pulls_through_in_proportion) {
    int64_t end = 3 * PACER_BYTES_PER_PASS;
    for (int i = 0; i < 3; i++) assert_false(pacer_applies(&rig.pacer, end, 1000));
    assert_true(pacer_applies(&rig.pacer, end, 1000));
    assert_false(pacer_applies(&rig.pacer, 2 * end, 1000));
    assert_true(pacer_applies(&rig.pacer, 2 * end + 1, 1000)); /* Passes are not saved up. */
    run_turns();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_pulls_are_served_in_order_with_a_free_turn_between_them, start),
        cmocka_unit_test_setup(test_heavy_sends_let_pulls_through_in_proportion, start),
        cmocka_unit_test_setup(test_overdue_pulls_share_a_turn, start),
        cmocka_unit_test_setup(test_pacing_applies_only_while_the_log_grows_and_there_is_room,
                               start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
