#include "broker/scripts/script.h"
#include "broker/scripts/setbacks.h"
#include "unit.h"

static void test_a_verdict_is_never_given_for_another_record(void **state) {
    (void)state;
    enum { RECORDS = 4 << SCRIPT_VERDICT_BITS, SIZE = 1201 };
    struct script *script = script_create(SLICE("name"), SLICE("source"), 0);
    for (int64_t i = 0; i < RECORDS; i++) {
        assert_int_equal(script_verdict(script, i * SIZE), SQL_PENDING);
        script_keep_verdict(script, i * SIZE, i % 3 == 0);
        assert_int_equal(script_verdict(script, i * SIZE), i % 3 == 0 ? SQL_TRUE : SQL_FALSE);
    }
    for (int64_t i = 0; i < RECORDS; i++)
        assert_int_not_equal(script_verdict(script, i * SIZE), i % 3 == 0 ? SQL_FALSE : SQL_TRUE);
    script_unref(script);
}

static void test_a_script_rests_briefly_and_its_bad_message_for_longer(void **state) {
    (void)state;
    struct setbacks s = {0};
    assert_null(setbacks_of_script(&s, 0));
    assert_null(setbacks_of_message(&s, 0, 0));
    setbacks_add(&s, 700, &(crk_error){1, "too slow"}, 50);
    assert_string_equal(setbacks_of_script(&s, 49 + SCRIPT_REST_MS)->message, "too slow");
    assert_null(setbacks_of_script(&s, 50 + SCRIPT_REST_MS));
    assert_non_null(setbacks_of_message(&s, 700, 49 + MESSAGE_REST_MS));
    assert_null(setbacks_of_message(&s, 800, 50));
    assert_null(setbacks_of_message(&s, 700, 50 + MESSAGE_REST_MS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_verdict_is_never_given_for_another_record),
        cmocka_unit_test(test_a_script_rests_briefly_and_its_bad_message_for_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
