#include "console/logins.h"
#include "unit.h"

enum { INTERVAL_MS = LOGIN_FAILURE_INTERVAL_S * 1000, LIFETIME_MS = LOGIN_LIFETIME_S * 1000 };

static char token[LOGIN_TOKEN_SIZE + 1];

static int attempt(struct logins *logins, const char *password, uint64_t now_ms) {
    crk_error err;
    return logins_open(logins, slice_text(password), now_ms, token, &err);
}

static void test_after_a_burst_of_guesses_one_attempt_is_taken_in_each_interval(void **state) {
    (void)state;
    struct logins *logins = logins_create("right");
    for (int i = 0; i < LOGIN_FAILURE_BURST; i++)
        assert_int_equal(attempt(logins, "wrong", 0), CRK_EINVAL);
    assert_int_equal(attempt(logins, "right", INTERVAL_MS - 1), CRK_EBUSY);
    assert_int_equal(attempt(logins, "wrong", INTERVAL_MS), CRK_EINVAL);
    assert_int_equal(attempt(logins, "right", INTERVAL_MS), CRK_EBUSY);
    assert_int_equal(attempt(logins, "right", INTERVAL_MS + INTERVAL_MS), CRK_OK);
    logins_free(logins);
}

static void test_login_ends_with_its_lifetime_or_as_the_oldest_of_too_many(void **state) {
    (void)state;
    struct logins *logins = logins_create("right");
    char first[sizeof token];
    assert_int_equal(attempt(logins, "right", 0), CRK_OK);
    memcpy(first, token, sizeof token);
    assert_true(logins_admit(logins, slice_text(first), LIFETIME_MS - 1));
    assert_false(logins_admit(logins, slice_text(first), LIFETIME_MS));
    for (int i = 0; i < LOGINS_MAX; i++) {
        assert_true(logins_admit(logins, slice_text(first), 1));
        assert_int_equal(attempt(logins, "right", 1), CRK_OK);
    }
    assert_false(logins_admit(logins, slice_text(first), 1));
    assert_true(logins_admit(logins, slice_text(token), 1));
    logins_free(logins);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_after_a_burst_of_guesses_one_attempt_is_taken_in_each_interval),
        cmocka_unit_test(test_login_ends_with_its_lifetime_or_as_the_oldest_of_too_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
