#include <stdio.h>

#include "broker/quotas/rates.h"
#include "broker/quotas/throttle.h"
#include "common/protocol/codes.h"
#include "unit.h"

static const uint64_t ms = 1000000, start_ns = 7000000000;

static int take_all(struct rates *rates, const char *name, uint64_t now_ns) {
    int taken = 0;
    while (rates_take(rates, slice_text(name), 1, now_ns)) taken++;
    return taken;
}

static void a_quiet_name_saves_up_one_second_and_no_more(void **state) {
    (void)state;
    struct rates *rates = rates_create(100);
    assert_int_equal(take_all(rates, "a", start_ns), 100);
    assert_int_equal(take_all(rates, "b", start_ns), 100);
    assert_int_equal(take_all(rates, "a", start_ns + 10 * ms - 1), 0);
    assert_int_equal(take_all(rates, "a", start_ns + 10 * ms), 1);
    assert_int_equal(take_all(rates, "a", start_ns + 60000 * ms), 100);
    rates_free(rates);
}

static void a_greedy_name_gets_the_rate(void **state) {
    (void)state;
    for (int rate = 1; rate < 10000; rate = rate * 3 + 4) {
        struct rates *rates = rates_create(rate);
        int taken = 0;
        for (uint64_t t = 0; t <= 10000; t++) taken += take_all(rates, "a", start_ns + t * ms);
        assert_int_equal(taken, 11 * rate);
        rates_free(rates);
    }
}

static void a_batch_above_the_rate_passes_and_is_then_paid_for(void **state) {
    (void)state;
    struct rates *rates = rates_create(10);
    assert_true(rates_take(rates, SLICE("a"), 50, start_ns));
    assert_int_equal(take_all(rates, "a", start_ns + 4099 * ms), 0);
    assert_int_equal(take_all(rates, "a", start_ns + 4100 * ms), 1);
    rates_free(rates);
}

static void quiet_names_are_forgotten_and_debts_are_not(void **state) {
    (void)state;
    struct rates *rates = rates_create(1);
    assert_true(rates_take(rates, SLICE("debtor"), 65536, start_ns));
    for (unsigned i = 0; i < 20000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%u", i);
        assert_true(rates_take(rates, slice_text(name), 1, start_ns + 100 * ms * i));
    }
    assert_true(rates_remembered(rates) < 2000);
    assert_int_equal(take_all(rates, "debtor", start_ns + 2000000 * ms), 0);
    rates_free(rates);
}

static int admit(struct throttle *throttle, const char *topic, const char *user) {
    crk_error err;
    return throttle_admit(throttle, slice_text(topic), slice_text(user), 1, start_ns, &err);
}

static void a_refusal_counts_against_neither_limit(void **state) {
    (void)state;
    struct throttle *throttle = throttle_create(1, 2);
    assert_int_equal(admit(throttle, "a", "user"), CRK_OK);
    assert_int_equal(admit(throttle, "a", "user"), RESULT_FLOW_CONTROL);
    assert_int_equal(admit(throttle, "b", "user"), CRK_OK);
    assert_int_equal(admit(throttle, "c", "user"), RESULT_FLOW_CONTROL);
    assert_int_equal(admit(throttle, "c", "other"), CRK_OK);
    throttle_free(throttle);
}

static void only_limits_that_are_set_apply(void **state) {
    (void)state;
    assert_null(throttle_create(0, 0));
    struct throttle *throttle = throttle_create(0, 1);
    for (int i = 0; i < 3; i++) assert_int_equal(admit(throttle, "a", ""), CRK_OK);
    throttle_free(throttle);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quiet_name_saves_up_one_second_and_no_more),
        cmocka_unit_test(a_greedy_name_gets_the_rate),
        cmocka_unit_test(a_batch_above_the_rate_passes_and_is_then_paid_for),
        cmocka_unit_test(quiet_names_are_forgotten_and_debts_are_not),
        cmocka_unit_test(a_refusal_counts_against_neither_limit),
        cmocka_unit_test(only_limits_that_are_set_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
