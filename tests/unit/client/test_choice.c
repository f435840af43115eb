#include "client/producer/choice.h"
#include "client/producer/target.h"
#include "unit.h"

/* Broker a has one queue, b two and c three. */
static struct route_broker brokers[] = {{.name = (char[]){"a"}, .write_queues = 1},
                                        {.name = (char[]){"b"}, .write_queues = 2},
                                        {.name = (char[]){"c"}, .write_queues = 3}};
static struct route_queue queues[] = {{&brokers[0], "", 0}, {&brokers[1], "", 0},
                                      {&brokers[1], "", 1}, {&brokers[2], "", 0},
                                      {&brokers[2], "", 1}, {&brokers[2], "", 2}};
static struct topic_route route = {.writable = queues, .writable_count = 6};

/* A bit for each queue that is chosen in 200 sends. */
static unsigned chosen(struct chooser *c, const char *shunned, uint64_t now_ms) {
    unsigned bits = 0;
    uint64_t turn = 0;
    for (int i = 0; i < 200; i++)
        bits |= 1U << (choose_any(c, &route, &turn, shunned, now_ms) - queues);
    return bits;
}

static void test_a_slow_broker_is_avoided_for_a_while(void **state) {
    (void)state;
    struct chooser c = {.avoids_faults = true};
    chooser_observe(&c, "a", 549, false, 1000);
    chooser_observe(&c, "b", 550, false, 1000);
    chooser_observe(&c, "b", 1, false, 1001);
    assert_int_equal(chosen(&c, NULL, 2999), 0x39);
    assert_int_equal(chosen(&c, NULL, 3000), 0x3F);
    chooser_free(&c);
}

static void test_avoided_brokers_are_used_when_no_other_remains(void **state) {
    (void)state;
    struct chooser c = {.avoids_faults = true};
    chooser_observe(&c, "a", 0, true, 0);
    chooser_observe(&c, "b", 0, true, 0);
    assert_int_equal(chosen(&c, "c", 1), 0x07);
    chooser_observe(&c, "c", 0, true, 0);
    assert_int_equal(chosen(&c, NULL, 1), 0x3F);
    chooser_free(&c);
}

static void test_a_queue_is_found_again_only_if_it_can_be_written(void **state) {
    (void)state;
    struct route_broker b = {.name = (char[]){"b"}}, gone = {.name = (char[]){"d"}};
    assert_ptr_equal(choose_again(&route, &(struct route_queue){&b, "", 1}), &queues[2]);
    assert_null(choose_again(&route, &(struct route_queue){&b, "", 2}));
    assert_null(choose_again(&route, &(struct route_queue){&gone, "", 0}));
}

static void test_pauses_double_up_to_a_limit(void **state) {
    (void)state;
    struct chooser c = {0};
    assert_int_equal(retry_pause_ms(&c, CRK_ENET, 1, true), 0);
    assert_in_range(retry_pause_ms(&c, CRK_ENET, 1, false), 75, 100);
    assert_in_range(retry_pause_ms(&c, RESULT_FLOW_CONTROL, 3, true), 300, 400);
    assert_in_range(retry_pause_ms(&c, RESULT_SYSTEM_BUSY, 1000, true), 750, 1000);
}

static void test_only_time_behind_a_failure_counts_against_a_send(void **state) {
    (void)state;
    struct target *t = target_new(0);
    struct outgoing sends[3];
    for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
        sends[i] = (struct outgoing){
            .mode = SEND_ASYNC, .placement = PLACE_BY_KEY, .timeout_ms = 100, .deadline_ms = 100};
        assert_int_equal(lane_enter(t, &sends[i]), i == 0);
    }
    assert_ptr_equal(lane_leave(t, &sends[0], true, 90), &sends[1]);
    assert_int_equal(sends[1].deadline_ms, 190);
    assert_ptr_equal(lane_leave(t, &sends[1], false, 150), &sends[2]);
    assert_int_equal(sends[2].deadline_ms, 190);
    assert_null(lane_leave(t, &sends[2], true, 160));
    target_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_slow_broker_is_avoided_for_a_while),
        cmocka_unit_test(test_avoided_brokers_are_used_when_no_other_remains),
        cmocka_unit_test(test_a_queue_is_found_again_only_if_it_can_be_written),
        cmocka_unit_test(test_pauses_double_up_to_a_limit),
        cmocka_unit_test(test_only_time_behind_a_failure_counts_against_a_send),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
