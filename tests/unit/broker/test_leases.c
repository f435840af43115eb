#include "broker/locks/lease_table.h"
#include "unit.h"

static enum lease_outcome take(struct lease_table *table, const char *group, const char *topic,
                               int32_t queue, const char *client, uint64_t now_ms) {
    struct lease_key key = {slice_text(group), slice_text(topic), queue};
    return lease_acquire(table, &key, slice_text(client), now_ms);
}

TEST(test_a_lease_lasts_a_minute_from_its_last_renewal) {
    struct lease_table table;
    lease_table_init(&table, 10);
    assert_int_equal(take(&table, "g", "t", 0, "a", 0), LEASE_GRANTED);
    assert_int_equal(take(&table, "g", "t", 0, "a", 20000), LEASE_GRANTED);
    assert_int_equal(take(&table, "g", "t", 0, "b", 80000), LEASE_HELD_BY_ANOTHER);
    assert_int_equal(take(&table, "g", "t", 0, "b", 80001), LEASE_GRANTED);
    assert_int_equal(take(&table, "g", "t", 0, "a", 80002), LEASE_HELD_BY_ANOTHER);
    lease_table_free(&table);
}

TEST(test_only_the_holder_can_release) {
    struct lease_table table;
    lease_table_init(&table, 10);
    struct lease_key key = {SLICE("g"), SLICE("t"), 0};
    take(&table, "g", "t", 0, "a", 0);
    lease_release(&table, &key, SLICE("b"));
    assert_int_equal(take(&table, "g", "t", 0, "b", 1), LEASE_HELD_BY_ANOTHER);
    lease_release(&table, &key, SLICE("a"));
    assert_int_equal(take(&table, "g", "t", 0, "b", 2), LEASE_GRANTED);
    lease_table_free(&table);
}

TEST(test_names_that_join_alike_are_different_leases) {
    struct lease_table table;
    lease_table_init(&table, 10);
    assert_int_equal(take(&table, "ab", "c", 0, "a", 0), LEASE_GRANTED);
    assert_int_equal(take(&table, "a", "bc", 0, "b", 0), LEASE_GRANTED);
    assert_int_equal(take(&table, "a", "bc", 1, "c", 0), LEASE_GRANTED);
    lease_table_free(&table);
}

TEST(test_a_full_table_renews_and_makes_room_only_by_expiry) {
    struct lease_table table;
    lease_table_init(&table, 2);
    take(&table, "g", "t", 0, "a", 0);
    take(&table, "g", "t", 1, "a", 0);
    assert_int_equal(take(&table, "g", "t", 2, "b", 1), LEASE_TABLE_FULL);
    assert_int_equal(take(&table, "g", "t", 0, "a", 30000), LEASE_GRANTED);
    assert_int_equal(take(&table, "g", "t", 2, "b", 60001), LEASE_GRANTED);
    assert_int_equal(take(&table, "g", "t", 0, "b", 60001), LEASE_HELD_BY_ANOTHER);
    lease_table_free(&table);
}

TEST(test_an_expired_lease_is_taken_over_however_many_expired_before_it) {
    struct lease_table table;
    lease_table_init(&table, 100);
    for (int32_t queue = 0; queue < 100; queue++) take(&table, "g", "t", queue, "a", 0);
    assert_int_equal(take(&table, "g", "t", 99, "b", 60001), LEASE_GRANTED);
    assert_int_equal(take(&table, "g", "t", 99, "a", 60001), LEASE_HELD_BY_ANOTHER);
    lease_table_free(&table);
}

TEST(test_a_group_holds_a_lease_until_its_newest_expires) {
    struct lease_table table;
    lease_table_init(&table, 10);
    take(&table, "g", "t", 0, "a", 0);
    take(&table, "g", "t", 1, "a", 10);
    take(&table, "g", "t", 0, "a", 20);
    assert_false(lease_group_holds_any(&table, SLICE("other"), 20));
    assert_true(lease_group_holds_any(&table, SLICE("g"), LEASE_MS + 20));
    assert_false(lease_group_holds_any(&table, SLICE("g"), LEASE_MS + 21));
    take(&table, "other", "t", 0, "a", LEASE_MS + 21);
    assert_int_equal(table.groups.count, 1);
    lease_table_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_lease_lasts_a_minute_from_its_last_renewal),
        cmocka_unit_test(test_only_the_holder_can_release),
        cmocka_unit_test(test_names_that_join_alike_are_different_leases),
        cmocka_unit_test(test_a_full_table_renews_and_makes_room_only_by_expiry),
        cmocka_unit_test(test_an_expired_lease_is_taken_over_however_many_expired_before_it),
        cmocka_unit_test(test_a_group_holds_a_lease_until_its_newest_expires),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
