#include "broker/replication/pace.h"
#include "broker/replication/replicas.h"
#include "unit.h"

static struct replica *join(struct replicas *table, int64_t id, uint8_t host, int64_t start) {
    struct replica_facts facts = {.id = id, .peer.ip = {host}, .start = start};
    return replicas_join(table, &facts, 0);
}

static void copy_up_to(struct replica *replica, int64_t offset) {
    crk_error err;
    replica_sent(replica, offset, 0);
    assert_ok(replica_acknowledge(replica, offset, &err), &err);
}

static void count_call(void *context) {
    ++*(int *)context;
}

TEST(test_only_what_was_sent_can_be_acknowledged) {
    struct replicas *table = replicas_create();
    int changes = 0;
    crk_error err;
    replicas_observe(table, count_call, &changes);
    struct replica *slave = join(table, 1, 1, 100);
    replica_sent(slave, 200, 0);
    assert_int_equal(replica_acknowledge(slave, 201, &err), CRK_EPROTO);
    assert_ok(replica_acknowledge(slave, 50, &err), &err);
    assert_int_equal(replicas_held_offset(table, 1), 100);
    assert_int_equal(changes, 1);
    assert_ok(replica_acknowledge(slave, 200, &err), &err);
    assert_int_equal(changes, 2);
    assert_int_equal(replicas_in_sync(table, 300, 101), 1);
    assert_int_equal(replicas_in_sync(table, 300, 100), 0);
    replicas_free(table);
}

TEST(test_apache_slaves_count_once_for_each_host) {
    struct replicas *table = replicas_create();
    join(table, REPLICA_CLASSIC_ID, 1, 10);
    join(table, REPLICA_CLASSIC_ID, 1, 30);
    assert_int_equal(replicas_held_offset(table, 2), -1);
    join(table, REPLICA_CLASSIC_ID, 2, 20);
    assert_int_equal(replicas_held_offset(table, 2), 20);
    replicas_free(table);
}

TEST(test_diverged_slave_never_counts_and_is_listed_until_it_returns_or_time_passes) {
    struct replicas *table = replicas_create();
    struct replica_status list[REPLICAS_MAX];
    struct replica_facts facts = {.id = 1, .state = REPLICA_DIVERGED, .start = 500};
    struct replica *diverged = replicas_join(table, &facts, 0);
    assert_int_equal(replicas_held_offset(table, 1), -1);
    replica_leave(diverged, 0);
    assert_int_equal(replicas_list(table, list, REPLICA_LINGER_MS - 1), 1);
    assert_int_equal(replicas_list(table, list, REPLICA_LINGER_MS), 0);
    join(table, 1, 1, 0);
    assert_int_equal(replicas_list(table, list, 1), 1);
    assert_int_equal(list[0].facts.state, REPLICA_COPYING);
    replicas_free(table);
}

TEST(test_table_has_a_limit) {
    struct replicas *table = replicas_create();
    for (int id = 1; id <= REPLICAS_MAX; id++) assert_non_null(join(table, id, 1, id));
    assert_null(join(table, 99, 1, 0));
    assert_int_equal(replicas_in_sync(table, 0, 1), REPLICAS_MAX);
    assert_int_equal(replicas_held_offset(table, REPLICAS_MAX), 1);
    replicas_free(table);
}

enum { IDS = 4, CONNECTIONS = 2 * IDS }; /* Connection `i` is of slave `i % IDS`. */

static size_t count_holders(const int64_t held[CONNECTIONS], int64_t offset) {
    size_t count = 0;
    for (size_t id = 0; id < IDS; id++) count += MAX(held[id], held[id + IDS]) >= offset;
    return count;
}

TEST(test_held_offset_is_the_highest_that_so_many_different_slaves_hold) {
    struct replicas *table = replicas_create();
    struct replica *connections[CONNECTIONS] = {0};
    int64_t held[CONNECTIONS] = {-1, -1, -1, -1, -1, -1, -1, -1};
    uint64_t seed = 1;
    for (int step = 0; step < 5000; step++) {
        size_t i = unit_random_below(&seed, CONNECTIONS);
        int64_t amount = (int64_t)unit_random_below(&seed, 8);
        if (connections[i] == NULL) {
            held[i] = amount;
            connections[i] = join(table, (int64_t)(i % IDS) + 1, (uint8_t)i, amount);
        } else if (amount < 2) {
            replica_leave(connections[i], 0);
            connections[i] = NULL;
            held[i] = -1;
        } else {
            held[i] += amount;
            copy_up_to(connections[i], held[i]);
        }
        for (size_t slaves = 1; slaves <= IDS + 1; slaves++) {
            int64_t offset = replicas_held_offset(table, slaves);
            assert_true(offset == -1 || count_holders(held, offset) >= slaves);
            assert_true(count_holders(held, offset + 1) < slaves);
        }
    }
    replicas_free(table);
}

static uint64_t pause_after_20_ms(int64_t lag, int64_t copied, int64_t produced) {
    struct pace pace = pace_begin(1000, 0, lag, 0);
    return pace_step(&pace, copied, lag + produced, 20);
}

TEST(test_distant_follower_pauses_only_for_producers_that_it_outruns) {
    assert_int_equal(pause_after_20_ms(5000, 100, 10), 20);
    assert_int_equal(pause_after_20_ms(5000, 100, 0), 0);
    assert_int_equal(pause_after_20_ms(5000, 100, 60), 0);
    assert_int_equal(pause_after_20_ms(500, 100, 10), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_what_was_sent_can_be_acknowledged),
        cmocka_unit_test(test_apache_slaves_count_once_for_each_host),
        cmocka_unit_test(
            test_diverged_slave_never_counts_and_is_listed_until_it_returns_or_time_passes),
        cmocka_unit_test(test_table_has_a_limit),
        cmocka_unit_test(test_held_offset_is_the_highest_that_so_many_different_slaves_hold),
        cmocka_unit_test(test_distant_follower_pauses_only_for_producers_that_it_outruns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
