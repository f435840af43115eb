#include "store/retention/policy.h"
#include "unit.h"

enum { SEGMENT = 10, NOW = 1000, DISK = 1000 };

static const struct retention_rules usual = {.reserved_ms = 100,
                                             .hours = 1 << 4,
                                             .clean_percent = 75,
                                             .force_percent = 85,
                                             .full_percent = 90,
                                             .may_force = true};

/* Five old segments, of which the first two have expired; the fourth would have, by itself. */
static struct retention_figures at_use(int64_t used) {
    static const struct old_segment old[] = {{0, 10}, {900, 20}, {901, 30}, {0, 40}, {999, 50}};
    return (struct retention_figures){.now_ms = NOW,
                                      .hour = 12,
                                      .log = {"/log", {used, DISK - used}},
                                      .root = {"/root", {0, DISK}},
                                      .segment_size = SEGMENT,
                                      .store_size = 60,
                                      .held_from = INT64_MAX,
                                      .old = old,
                                      .old_count = ARRAY_SIZE(old)};
}

#define assert_plan(rules, figures, expired_count, forced_count)                                   \
    do {                                                                                           \
        struct retention_plan plan = policy_plan(&(rules), &(figures));                            \
        assert_int_equal(plan.expired, expired_count);                                             \
        assert_int_equal(plan.forced, forced_count);                                               \
    } while (0)

static void test_expired_segments_wait_for_the_hour_a_request_or_a_filling_disk(void **state) {
    (void)state;
    struct retention_figures f = at_use(750);
    assert_plan(usual, f, 0, 0);
    f.hour = 4;
    assert_plan(usual, f, 2, 0);
    f = at_use(0);
    f.requested = true;
    assert_plan(usual, f, 2, 0);
    f = at_use(751);
    assert_plan(usual, f, 2, 0);
    f.held_from = 19;
    assert_plan(usual, f, 1, 0);
}

static void test_a_shortage_takes_only_as_many_segments_as_end_it(void **state) {
    (void)state;
    struct retention_rules rules = usual;
    struct retention_figures f = at_use(850);
    assert_plan(rules, f, 2, 0);
    f = at_use(871);
    assert_plan(rules, f, 2, 3);
    f = at_use(0);
    f.root.space = (struct disk_space){DISK, 0};
    assert_plan(rules, f, 2, 5);
    f = at_use(500);
    rules.free_min = 540;
    assert_plan(rules, f, 2, 4);
    rules = usual;
    rules.size_max = 59;
    assert_plan(rules, f, 2, 1);
    rules.may_force = false;
    assert_plan(rules, f, 2, 0);
}

static void test_a_disk_too_small_for_another_segment_gives_one_up(void **state) {
    (void)state;
    struct retention_figures f = at_use(0);
    f.log.space = (struct disk_space){20, SEGMENT - 1};
    assert_plan(usual, f, 0, 0);
    f.needs_segment = true;
    assert_plan(usual, f, 2, 1);
}

static int admit(int64_t used, bool refusing, crk_error *err) {
    struct retention_figures f = at_use(used);
    return policy_admit(&usual, &f, refusing, err);
}

static void test_sends_stop_above_the_warning_level_and_resume_at_the_forcing_level(void **state) {
    (void)state;
    crk_error err;
    assert_int_equal(admit(900, false, &err), CRK_OK);
    assert_int_equal(admit(901, false, &err), CRK_ENOSPC);
    assert_non_null(strstr(err.message, "/log is 91% full"));
    assert_int_equal(admit(851, true, &err), CRK_ENOSPC);
    assert_int_equal(admit(850, true, &err), CRK_OK);
}

static void test_the_floor_and_the_cap_refuse_sends_by_name(void **state) {
    (void)state;
    crk_error err;
    struct retention_rules rules = usual;
    struct retention_figures f = at_use(500);
    rules.free_min = 501;
    assert_int_equal(policy_admit(&rules, &f, false, &err), CRK_ENOSPC);
    assert_non_null(strstr(err.message, "diskMinFreeSpace"));
    f.log.space = (struct disk_space){0}; /* Unknown. */
    assert_int_equal(policy_admit(&rules, &f, false, &err), CRK_OK);
    rules.size_max = 1;
    assert_int_equal(policy_admit(&rules, &f, false, &err), CRK_ENOSPC);
    assert_non_null(strstr(err.message, "maxStoreSize"));
    f.old_count = 0;
    assert_int_equal(policy_admit(&rules, &f, false, &err), CRK_OK);
}

static void test_hours_are_separated_by_semicolons(void **state) {
    (void)state;
    crk_error err;
    uint32_t hours;
    assert_ok(policy_parse_hours(SLICE("00;08; 23;"), &hours, &err), &err);
    assert_int_equal(hours, 1 | 1 << 8 | 1 << 23);
    assert_int_equal(policy_parse_hours(SLICE("24"), &hours, &err), CRK_EINVAL);
    assert_int_equal(policy_parse_hours(SLICE("-1"), &hours, &err), CRK_EINVAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_expired_segments_wait_for_the_hour_a_request_or_a_filling_disk),
        cmocka_unit_test(test_a_shortage_takes_only_as_many_segments_as_end_it),
        cmocka_unit_test(test_a_disk_too_small_for_another_segment_gives_one_up),
        cmocka_unit_test(test_sends_stop_above_the_warning_level_and_resume_at_the_forcing_level),
        cmocka_unit_test(test_the_floor_and_the_cap_refuse_sends_by_name),
        cmocka_unit_test(test_hours_are_separated_by_semicolons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
