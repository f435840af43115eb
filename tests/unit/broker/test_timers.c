#include <stdlib.h>

#include "broker/timers/timer_cursor.h"
#include "broker/timers/timer_record.h"
#include "broker/timers/timer_run.h"
#include "common/protocol/recall_handle.h"
#include "unit.h"

enum { PRECISION_MS = 1000, STORE_MS = 4200, ROUNDS = 2000, KEY_COUNT = 300 };

#define SLOT "TIMER_OUT_MS\0015000\002"
#define OF_T SLOT "REAL_TOPIC\001T\002"
#define TARGET OF_T "UNIQ_KEY\001k\002"

static struct record stored_with(const char *properties) {
    return (struct record){.store_ms = STORE_MS, .properties = slice_text(properties)};
}

static int64_t due_of(const char *properties) {
    struct record stored = stored_with(properties);
    return timer_record_parse(&stored, PRECISION_MS).due_ms;
}

static bool cancels(const char *first, const char *second) {
    struct record a = stored_with(first), b = stored_with(second);
    struct timer_record canceller = timer_record_parse(&a, PRECISION_MS);
    struct timer_record timer = timer_record_parse(&b, PRECISION_MS);
    struct buf key = {0}, other = {0};
    bool found = false;
    for (enum cancel_kind kind = 0; kind < CANCEL_KINDS; kind++)
        found |= timer_record_cancels(&canceller, &key) && timer_record_key(&timer, kind, &other) &&
                 slice_equal(buf_slice(&key), buf_slice(&other));
    buf_free(&key);
    buf_free(&other);
    return found;
}

TEST(test_the_due_time_is_exact_if_known_and_else_the_end_of_the_slot) {
    assert_int_equal(due_of(SLOT "TIMER_DUE_MS\0015001"), 5001);
    assert_int_equal(due_of(SLOT "TIMER_DELIVER_MS\0015400"), 5400);
    assert_int_equal(due_of(SLOT "TIMER_DELIVER_MS\0015400\002TIMER_DELAY_SEC\0011"), 5200);
    assert_int_equal(due_of(SLOT "TIMER_DELAY_MS\001900"), 5100);
    assert_int_equal(due_of(SLOT "TIMER_DELAY_SEC\001999999"), 6000);
    assert_int_equal(due_of(SLOT "TIMER_DUE_MS\00117"), 6000);
    assert_int_equal(due_of("TIMER_OUT_MS\0019223372036854775807"), 0);
}

TEST(test_a_marker_in_either_form_cancels_only_within_its_topic) {
    assert_true(cancels(OF_T "TIMER_DEL_UNIQKEY\001k", TARGET));
    assert_true(cancels(OF_T "TIMER_DEL_UNIQKEY\001T+k", TARGET));
    assert_false(cancels(OF_T "TIMER_DEL_UNIQKEY\001j", TARGET));
    assert_false(cancels(SLOT "REAL_TOPIC\001U\002TIMER_DEL_UNIQKEY\001k", TARGET));
    assert_false(cancels(SLOT "REAL_TOPIC\001U\002TIMER_DEL_UNIQKEY\001T+k", TARGET));
}

TEST(test_a_copy_rolled_by_apache_cancels_the_one_before_it) {
    assert_true(cancels(TARGET "TIMER_ROLL_TIMES\0011", TARGET));
    assert_false(cancels(TARGET "TIMER_ROLL_TIMES\0011", TARGET "TIMER_ROLL_TIMES\0011"));
    assert_false(cancels(TARGET "TIMER_ROLL_TIMES\0011\002TIMER_CARRIED\0011", TARGET));
    assert_true(cancels(TARGET "TIMER_ROLL_TIMES\0012\002TIMER_CARRIED\0011",
                        TARGET "TIMER_ROLL_TIMES\0011\002TIMER_CARRIED\0011"));
}

TEST(test_the_cursor_covers_exactly_what_has_fired_whatever_the_clock_does) {
    uint64_t seed = 1;
    struct timer_cursor cursor = {0};
    int64_t due[KEY_COUNT];
    bool fired[KEY_COUNT] = {false};
    for (int64_t end = 1; end <= KEY_COUNT; end++) {
        due[end - 1] = (int64_t)unit_random_below(&seed, KEY_COUNT);
        int64_t now_ms = (int64_t)unit_random_below(&seed, KEY_COUNT);
        timer_cursor_advance(&cursor, (struct timer_step){end, now_ms, INT64_MAX});
        for (int64_t i = 0; i < end; i++) {
            fired[i] |= due[i] <= now_ms;
            assert_int_equal(timer_cursor_covers(&cursor, due[i], i), fired[i]);
        }
    }
    assert_true(timer_cursor_clamp(&cursor, 1));
    assert_false(timer_cursor_covers(&cursor, 0, 1));
    assert_false(timer_cursor_decode(SLICE("short"), &cursor));
}

TEST(test_merging_keeps_every_entry_in_order) {
    uint64_t seed = 2;
    struct timer_entries sorted = {0}, more = {0};
    for (int64_t order = 0; order < ROUNDS; order++) {
        int64_t time_ms = (int64_t)unit_random_below(&seed, KEY_COUNT);
        timer_entries_add(&more, (struct timer_entry){time_ms, order, 0});
        if (time_ms % 16 == 0) timer_entries_merge(&sorted, &more);
    }
    timer_entries_merge(&sorted, &more);
    assert_int_equal(sorted.count, ROUNDS);
    for (size_t i = 1; i < sorted.count; i++)
        assert_true(timer_entry_compare(&sorted.items[i - 1], &sorted.items[i]) < 0);
    free(sorted.items);
    free(more.items);
}

TEST(test_a_recall_handle_round_trips_and_a_mangled_one_is_safe_to_read) {
    struct buf text = {0}, room = {0};
    struct recall_handle handle = {SLICE("T"), SLICE("b"), 5001, SLICE("k?>~")};
    recall_handle_encode(&text, &handle);
    assert_slice_is(buf_slice(&text), "djEgVCBiIDUwMDEgaz8-fg==");
    assert_true(recall_handle_decode(buf_slice(&text), &room, &handle));
    assert_int_equal(handle.time_ms, 5001);
    assert_slice_is(handle.unique_key, "k?>~");
    uint64_t seed = 3;
    for (size_t i = 0, size; i < ROUNDS; i++) {
        uint8_t *mangled = unit_mutate(&seed, buf_slice(&text), &size);
        if (recall_handle_decode(slice_of(mangled, size), &room, &handle))
            assert_in_range(handle.unique_key.size, 1, size);
        free(mangled);
    }
    buf_free(&text);
    buf_free(&room);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_due_time_is_exact_if_known_and_else_the_end_of_the_slot),
        cmocka_unit_test(test_a_marker_in_either_form_cancels_only_within_its_topic),
        cmocka_unit_test(test_a_copy_rolled_by_apache_cancels_the_one_before_it),
        cmocka_unit_test(test_the_cursor_covers_exactly_what_has_fired_whatever_the_clock_does),
        cmocka_unit_test(test_merging_keeps_every_entry_in_order),
        cmocka_unit_test(test_a_recall_handle_round_trips_and_a_mangled_one_is_safe_to_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
