#include <stdlib.h>

#include "broker/delay/wait.h"
#include "broker/retry/backoff.h"
#include "unit.h"

#define DEFAULT_LEVELS "1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h"

enum { STORED_MS = 1000000, DELAY_MS = 5000, SEEN_MS = 70 };

static const struct delayed_message message = {7, STORED_MS, STORED_MS + DELAY_MS};
static const struct delay_rule rule = {DELAY_MS, true};
static const struct delay_sighting seen = {8, SEEN_MS};

static uint64_t wait_at(int64_t wall_ms, uint64_t monotonic_ms) {
    return delay_wait_ms(&message, rule, &seen, (struct delay_time){wall_ms, monotonic_ms});
}

static uint64_t first_wait(const struct delayed_message *m, struct delay_rule by) {
    return delay_wait_ms(m, by, &seen, (struct delay_time){STORED_MS, SEEN_MS});
}

static int32_t level_by(const char *policy_text, int32_t retries) {
    struct delay_levels levels = delay_levels_of(DEFAULT_LEVELS);
    struct json *policy;
    crk_error err;
    assert_ok(json_parse(slice_text(policy_text), &policy, &err), &err);
    int32_t level = backoff_level(policy, &levels, retries);
    json_free(policy);
    return level;
}

TEST(test_levels_are_read_in_every_unit) {
    struct delay_levels levels = delay_levels_of("0s  2s 3m 4h 5d");
    const int64_t expected[] = {0, 2000, 180000, 14400000, 432000000};
    assert_int_equal(levels.count, ARRAY_SIZE(expected));
    assert_memory_equal(levels.delay_ms, expected, sizeof expected);
    assert_int_equal(delay_levels_queue(&levels, 1), 0);
    assert_int_equal(delay_levels_queue(&levels, INT64_MAX), 4);
}

TEST(test_bad_levels_are_refused) {
    const char *bad[] = {"", " ", "5", "s", "1s 5x", "-1s", "1.5s", "3651d", "9999999999999999s"};
    struct delay_levels levels;
    crk_error err;
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(delay_levels_parse(slice_text(bad[i]), &levels, &err), CRK_EINVAL);
    char many[3 * (DELAY_LEVELS_MAX + 1)];
    for (size_t i = 0; i < sizeof many; i++) many[i] = "1s "[i % 3];
    assert_ok(delay_levels_parse(slice_of(many, sizeof many - 3), &levels, &err), &err);
    assert_int_equal(delay_levels_parse(slice_of(many, sizeof many), &levels, &err), CRK_EINVAL);
}

TEST(test_mangled_levels_give_a_usable_table_or_an_error) {
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        size_t size;
        uint8_t *text = unit_mutate(&seed, SLICE(DEFAULT_LEVELS), &size);
        struct delay_levels levels;
        crk_error err;
        if (delay_levels_parse(slice_of(text, size), &levels, &err) == CRK_OK) {
            assert_in_range(levels.count, 1, DELAY_LEVELS_MAX);
            for (int32_t id = 0; id < levels.count; id++) assert_true(levels.delay_ms[id] >= 0);
        }
        free(text);
    }
}

TEST(test_the_covering_level_is_found_in_an_unsorted_table) {
    struct delay_levels levels = delay_levels_of("10s 1s 1m 5s");
    assert_int_equal(delay_levels_covering(&levels, 0), 2);
    assert_int_equal(delay_levels_covering(&levels, 5000), 4);
    assert_int_equal(delay_levels_covering(&levels, 5001), 1);
    assert_int_equal(delay_levels_covering(&levels, INT64_MAX), 3);
}

TEST(test_a_message_is_due_on_its_millisecond) {
    assert_int_equal(wait_at(STORED_MS, SEEN_MS), DELAY_MS);
    assert_int_equal(wait_at(STORED_MS + DELAY_MS - 1, SEEN_MS + DELAY_MS), 1);
    assert_int_equal(wait_at(STORED_MS + DELAY_MS, SEEN_MS), 0);
}

TEST(test_a_clock_put_back_neither_stalls_a_message_nor_hurries_it) {
    assert_int_equal(wait_at(0, SEEN_MS), DELAY_MS + 1);
    assert_int_equal(wait_at(0, SEEN_MS + DELAY_MS), 1);
    assert_int_equal(wait_at(0, SEEN_MS + DELAY_MS + 1), 0);
}

TEST(test_a_sighting_vouches_only_for_the_messages_that_it_saw) {
    struct delay_sighting last = {message.queue_offset, SEEN_MS};
    struct delay_time later = {STORED_MS, SEEN_MS + 10 * DELAY_MS};
    assert_int_equal(delay_wait_ms(&message, rule, &last, later), DELAY_MS);
    delay_sighting_renew(&last, last.end - 1, (struct delay_sighting){20, 99});
    assert_int_equal(last.monotonic_ms, SEEN_MS);
    delay_sighting_renew(&last, last.end, (struct delay_sighting){20, 99});
    assert_int_equal(last.end, 20);
}

TEST(test_a_senseless_due_time_gives_way_to_the_table) {
    const int64_t senseless[] = {0, STORED_MS - 1, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < ARRAY_SIZE(senseless); i++) {
        struct delayed_message odd = {7, STORED_MS, senseless[i]};
        assert_int_equal(first_wait(&odd, (struct delay_rule){300, false}), 300);
    }
}

TEST(test_only_shortening_its_own_level_moves_a_message) {
    assert_int_equal(first_wait(&message, (struct delay_rule){300, true}), 300);
    assert_int_equal(first_wait(&message, (struct delay_rule){DELAY_MS + 1, true}), DELAY_MS);
    assert_int_equal(first_wait(&message, (struct delay_rule){300, false}), DELAY_MS);
}

TEST(test_retries_step_up_from_the_third_level_to_the_last) {
    const char *unstated[] = {"{}", "{\"type\":\"EXPONENTIAL\"}",
                              "{\"customizedRetryPolicy\":{\"next\":[]}}"};
    for (size_t i = 0; i < ARRAY_SIZE(unstated); i++) {
        assert_int_equal(level_by(unstated[i], -5), 3);
        assert_int_equal(level_by(unstated[i], 1), 4);
        assert_int_equal(level_by(unstated[i], INT32_MAX), 18);
    }
}

TEST(test_a_listed_policy_begins_at_its_third_delay_and_repeats_its_last) {
    const char *policy = "{\"customizedRetryPolicy\":{\"next\":[1,2,1000,45000]}}";
    assert_int_equal(level_by(policy, 0), 1);
    assert_int_equal(level_by(policy, 1), 5);
    assert_int_equal(level_by(policy, INT32_MAX), 5);
}

TEST(test_an_exponential_policy_stops_at_its_max) {
    const char *policy = "{\"type\":\"EXPONENTIAL\",\"exponentialRetryPolicy\":"
                         "{\"initial\":1000,\"multiplier\":10,\"max\":600000}}";
    assert_int_equal(level_by(policy, 0), 1);
    assert_int_equal(level_by(policy, 1), 3);
    assert_int_equal(level_by(policy, 2), 6);
    assert_int_equal(level_by(policy, INT32_MAX), 14);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_levels_are_read_in_every_unit),
        cmocka_unit_test(test_bad_levels_are_refused),
        cmocka_unit_test(test_mangled_levels_give_a_usable_table_or_an_error),
        cmocka_unit_test(test_the_covering_level_is_found_in_an_unsorted_table),
        cmocka_unit_test(test_a_message_is_due_on_its_millisecond),
        cmocka_unit_test(test_a_clock_put_back_neither_stalls_a_message_nor_hurries_it),
        cmocka_unit_test(test_a_sighting_vouches_only_for_the_messages_that_it_saw),
        cmocka_unit_test(test_a_senseless_due_time_gives_way_to_the_table),
        cmocka_unit_test(test_only_shortening_its_own_level_moves_a_message),
        cmocka_unit_test(test_retries_step_up_from_the_third_level_to_the_last),
        cmocka_unit_test(test_a_listed_policy_begins_at_its_third_delay_and_repeats_its_last),
        cmocka_unit_test(test_an_exponential_policy_stops_at_its_max),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
