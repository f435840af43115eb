#include <stdio.h>
#include <stdlib.h>

#include "broker/metrics/exposition.h"
#include "broker/metrics/registry.h"
#include "common/base/utf8.h"
#include "unit.h"

#define SECOND UINT64_C(1000)
#define HOUR (3600 * SECOND)

static uint64_t count_at(const struct history *h, enum period_length length, uint64_t now_ms) {
    return history_recent(h, length, now_ms).volume.count;
}

static void test_a_steady_rate_shows_in_every_period(void **state) {
    (void)state;
    struct history h = {0};
    uint64_t now = 0;
    while (now < 30 * HOUR + 123 * SECOND)
        history_add(&h, &(struct volume){5, 0, 1}, now += SECOND);
    for (enum period_length length = 0; length < PERIOD_LENGTHS; length++) {
        struct recent recent = history_recent(&h, length, now);
        assert_float_equal(recent_rate(&recent), 5, 0.1);
    }
    assert_in_range(count_at(&h, LAST_DAY, now), 5 * 86400, 5 * 86401);
}

static void test_a_burst_leaves_each_period_in_turn(void **state) {
    (void)state;
    struct history h = {0};
    history_add(&h, &(struct volume){100, 0, 1}, SECOND);
    assert_int_equal(count_at(&h, LAST_MINUTE, 60 * SECOND), 100);
    assert_int_equal(count_at(&h, LAST_MINUTE, 70 * SECOND), 0);
    assert_int_equal(count_at(&h, LAST_HOUR, HOUR), 100);
    assert_int_equal(count_at(&h, LAST_HOUR, 2 * HOUR), 0);
    assert_int_equal(count_at(&h, LAST_DAY, 24 * HOUR), 100);
    assert_int_equal(count_at(&h, LAST_DAY, 28 * HOUR), 0);
    history_add(&h, &(struct volume){1, 0, 1}, 28 * HOUR); /* In the same place of each ring. */
    for (enum period_length length = 0; length < PERIOD_LENGTHS; length++)
        assert_int_equal(count_at(&h, length, 28 * HOUR), 1);
}

static void test_a_late_addition_counts_at_its_own_time(void **state) {
    (void)state;
    struct history h = {0};
    history_add(&h, &(struct volume){1, 0, 1}, 500 * SECOND);
    history_add(&h, &(struct volume){10, 0, 1}, 10 * SECOND);
    assert_int_equal(count_at(&h, LAST_MINUTE, 500 * SECOND), 1);
    assert_int_equal(count_at(&h, LAST_HOUR, 500 * SECOND), 11);
}

static void test_each_queue_keeps_its_served_offset(void **state) {
    (void)state;
    struct series_key key = {SERIES_SERVED, 0, SLICE("T"), SLICE("g")};
    for (int32_t id = 65535; id >= 0; id -= 3)
        series_add_served(&key, &(struct amounts){.volume.count = 1}, id, id + 1);
    for (int32_t id = 0; id < 70000; id++)
        assert_int_equal(series_served_offset(&key, id), id % 3 == 0 && id < 65536 ? id + 1 : 0);
    series_forget_group(SLICE("g"));
    assert_int_equal(series_served_offset(&key, 0), 0);
}

static void count_for_topics(enum series_kind kind, int count) {
    for (int i = 0; i < count; i++) {
        char topic[16];
        snprintf(topic, sizeof topic, "T%d", i);
        series_add_one(&(struct series_key){kind, 0, slice_text(topic), SLICE("many")}, 1);
    }
}

static uint64_t sum_and_free(struct series_list list) {
    uint64_t sum = list.overflow.volume.count;
    for (size_t i = 0; i < list.count; i++) sum += list.items[i].amounts.volume.count;
    free(list.items);
    return sum;
}

static void test_twenty_thousand_series_seldom_displace_each_other(void **state) {
    (void)state;
    count_for_topics(SERIES_DEAD, 20000);
    assert_in_range(sum_and_free(registry_list(SERIES_DEAD)), 0, 200);
    assert_int_equal(sum_and_free(series_list(SERIES_DEAD)), 20000);
    series_forget_group(SLICE("many"));
}

static void test_more_series_than_places_lose_no_count(void **state) {
    (void)state;
    count_for_topics(SERIES_REVIVED, 80000);
    count_for_topics(SERIES_REVIVED, 80000);
    assert_int_equal(sum_and_free(series_list(SERIES_REVIVED)), 160000);
    series_forget_group(SLICE("many"));
    uint64_t left = sum_and_free(series_list(SERIES_REVIVED));
    count_for_topics(SERIES_REVIVED, 100);
    assert_int_equal(sum_and_free(series_list(SERIES_REVIVED)), left + 100);
    series_forget_group(SLICE("many"));
}

static void test_no_bytes_escape_a_label(void **state) {
    (void)state;
    static const uint8_t alphabet[] = "\"\\\n\r,}a\xC3\xA9\xFF\xED\xA0\x80";
    uint32_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint8_t value[8];
        for (size_t i = 0; i < sizeof value; i++)
            value[i] = alphabet[((seed = seed * 1664525 + 1013904223) >> 16) % sizeof alphabet];
        struct buf labels = {0};
        label_add(&labels, "x", slice_of(value, sizeof value));
        struct slice rest = slice_skip(buf_slice(&labels), strlen(",x=\""));
        for (uint32_t c = 0; c != '"';) {
            struct slice before = rest;
            c = utf8_take(&rest);
            assert_true(c >= ' ');
            if (c == UTF8_REPLACEMENT)
                assert_true(slice_starts_with(before, SLICE("\xEF\xBF\xBD")));
            if (c == '\\') assert_non_null(strchr("\"\\n", (int)utf8_take(&rest)));
        }
        assert_int_equal(rest.size, 0);
        buf_free(&labels);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_steady_rate_shows_in_every_period),
        cmocka_unit_test(test_a_burst_leaves_each_period_in_turn),
        cmocka_unit_test(test_a_late_addition_counts_at_its_own_time),
        cmocka_unit_test(test_each_queue_keeps_its_served_offset),
        cmocka_unit_test(test_twenty_thousand_series_seldom_displace_each_other),
        cmocka_unit_test(test_more_series_than_places_lose_no_count),
        cmocka_unit_test(test_no_bytes_escape_a_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
