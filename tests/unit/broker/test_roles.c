/* Two brokers' services in this process, which change roles while a client stays connected. The
 * test carries the log from one to the other itself. */
#include "node.h"

enum { TERMS = 4, RACES = 20 };

static struct node nodes[2];

static int start(void **state) {
    (void)state;
    crk_error err;
    connections_lost = 0;
    assert_ok(loops_create(1, &client, &err), &err);
    open_store(&nodes[0], false);
    start_node(&nodes[0]);
    open_store(&nodes[1], true);
    seed(&nodes[0], &nodes[1]);
    start_node(&nodes[1]);
    loops_start(client);
    return 0;
}

static int stop(void **state) {
    (void)state;
    int lost = connections_lost;
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) stop_node(&nodes[i]);
    loops_free(client);
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) peer_free(nodes[i].peer);
    return lost;
}

static void expect_each_delivered_once(struct node *n, int term) {
    await_length(n, TOPIC, QUEUE_DELAYED, term);
    await_length(n, TOPIC, QUEUE_TIMED, term);
    await_length(n, TOPIC, QUEUE_COMMITTED, term);
    for (int earlier = 1; earlier <= term; earlier++) {
        char *retries = mem_printf("%%RETRY%%g%d_" TOPIC, earlier);
        await_length(n, retries, 0, 1);
        free(retries);
    }
}

TEST(test_each_leader_delivers_once_what_the_last_left_pending) {
    struct node *leader = &nodes[0], *follower = &nodes[1];
    for (int term = 1; term <= TERMS; term++) {
        struct exchange half;
        int64_t due_ms = leave_pending(leader, term, &half);
        follow(leader);
        int64_t end = store_appended_offset(leader->store);
        copy_log(leader, follower);
        assert_int_equal(send_to(leader, QUEUE_PLAIN, ""), RESULT_SERVICE_NOT_AVAILABLE);
        assert_int_equal(commit(follower, &half), RESULT_SLAVE_NOT_AVAILABLE);
        while (clock_wall_ms() <= due_ms) uv_sleep(10);
        assert_int_equal(store_appended_offset(leader->store), end);
        assert_int_equal(store_appended_offset(follower->store), end);

        if (term != TERMS / 2) { /* Once, the same node leads again. */
            follower = leader;
            leader = &nodes[leader == &nodes[0]];
        }
        lead(leader);
        assert_int_equal(commit(leader, &half), RESULT_OK);
        assert_int_equal(commit(leader, &half), RESULT_ILLEGAL_OPERATION);
        expect_each_delivered_once(leader, term);
    }
    follow(leader);
    expect_each_delivered_once(leader, TERMS);
}

/* Returns the offset that the commit replaces. */
static int64_t exchange_offset(struct node *n, int64_t offset) {
    struct topic_config topic;
    assert_true(topics_find(n->services->topics, SLICE(TOPIC), &topic));
    struct offset_key key = {SLICE("g"), SLICE(TOPIC), topic.generation, QUEUE_PLAIN};
    int64_t earlier = 0;
    crk_error err;
    offsets_find(n->services->offsets, &key, &earlier);
    assert_ok(offsets_commit(n->services->offsets, &key, offset, &err), &err);
    return earlier;
}

TEST(test_offsets_committed_to_either_role_reach_each_next_leader) {
    for (int i = 0; i < 2 * TERMS; i++)
        assert_int_equal(send_to(&nodes[0], QUEUE_PLAIN, ""), RESULT_OK);
    for (int64_t term = 0; term < TERMS; term++) {
        struct node *leader = &nodes[term % 2], *follower = &nodes[1 - term % 2];
        assert_int_equal(exchange_offset(leader, 2 * term + 1), 2 * term);
        follow(leader);
        copy_log(leader, follower);
        assert_int_equal(exchange_offset(follower, 2 * term + 2), 2 * term + 1);
        lead(follower);
    }
}

TEST(test_ordered_batch_stays_out_under_the_next_leader) {
    struct exchange x;
    for (int i = 0; i < 2; i++) assert_int_equal(send_to(&nodes[0], QUEUE_ORDERED, ""), RESULT_OK);
    assert_int_equal(await(begin_pop(&x, &nodes[0], "g", QUEUE_ORDERED, PATIENCE_MS, 0)),
                     RESULT_OK);
    follow(&nodes[0]);
    copy_log(&nodes[0], &nodes[1]);
    lead(&nodes[1]);
    assert_int_equal(await(begin_pop(&x, &nodes[1], "g", QUEUE_ORDERED, PATIENCE_MS, 0)),
                     RESULT_POLLING_TIMEOUT);
    assert_int_equal(await(begin_pop(&x, &nodes[1], "h", QUEUE_ORDERED, PATIENCE_MS, 0)),
                     RESULT_OK);
}

TEST(test_pop_that_waited_through_a_demotion_gets_no_message) {
    struct exchange waiting;
    begin_pop(&waiting, &nodes[0], "g", QUEUE_ORDERED, PATIENCE_MS, PATIENCE_MS / 2);
    assert_int_equal(send_to(&nodes[0], QUEUE_PLAIN, ""), RESULT_OK); /* So the pop is parked. */
    follow(&nodes[0]);
    copy_log(&nodes[0], &nodes[1]);
    lead(&nodes[1]);
    assert_int_equal(send_to(&nodes[1], QUEUE_ORDERED, ""), RESULT_OK);
    follow(&nodes[1]);
    copy_log(&nodes[1], &nodes[0]);
    assert_int_equal(await(&waiting), RESULT_SERVICE_NOT_AVAILABLE);
}

TEST(test_send_that_races_with_a_change_is_stored_or_refused) {
    static struct exchange sends[RACES];
    struct node *n = &nodes[0];
    int64_t acknowledged = 0;
    for (size_t round = 0; round < RACES; round++) {
        for (size_t i = 0; i < RACES; i++) {
            begin_send(&sends[i], n, QUEUE_PLAIN, "");
            if (i == round / 2) follow(n);
            if (i == round) lead(n);
        }
        for (size_t i = 0; i < RACES; i++) {
            if (await(&sends[i]) == RESULT_OK)
                assert_int_equal(sends[i].queue_offset, acknowledged++);
            else
                assert_int_equal(sends[i].result, RESULT_SERVICE_NOT_AVAILABLE);
        }
    }
    assert_true(acknowledged > 0);
    assert_int_equal(length_of(n, TOPIC, QUEUE_PLAIN), acknowledged);
}

TEST(test_masters_beginning_counts_once_the_slave_has_caught_up_with_it) {
    struct role *role = role_create(SLAVE_ID);
    role_set_master_range(role, 100, 500);
    assert_int_equal(role_master_min_offset(role, 499), 0);
    role_set_master_range(role, 100, 900);
    assert_int_equal(role_master_min_offset(role, 500), 100);
    role_set_master_range(role, 50, 900); /* Another master, which has kept more. */
    assert_int_equal(role_master_min_offset(role, 500), 50);
    role_free(role);
}

#define WITH_NODES(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_masters_beginning_counts_once_the_slave_has_caught_up_with_it),
        WITH_NODES(test_each_leader_delivers_once_what_the_last_left_pending),
        WITH_NODES(test_offsets_committed_to_either_role_reach_each_next_leader),
        WITH_NODES(test_ordered_batch_stays_out_under_the_next_leader),
        WITH_NODES(test_pop_that_waited_through_a_demotion_gets_no_message),
        WITH_NODES(test_send_that_races_with_a_change_is_stored_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
