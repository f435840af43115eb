#include <stdlib.h>
#include <time.h>

#include "common/protocol/unique_key.h"
#include "unit.h"

TEST(test_key_holds_the_address_and_the_time_since_the_local_month_began) {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    const int64_t march_ms = 1772319600000, april_ms = 1774994400000; /* Of 2026; summer between. */
    struct unique_keys keys = {0};
    struct host host = {.ip = {10, 0, 0, 255}};
    char key[UNIQUE_KEY_SIZE];
    unique_key_next(&keys, &host, march_ms + 0x9F000000, key);
    assert_memory_equal(key, "0A0000FF", 8);
    assert_memory_equal(key + 20, "9F000000", 8);
    unique_key_next(&keys, &host, april_ms + 1, key);
    assert_memory_equal(key + 20, "00000001", 8);
}

TEST(test_keys_of_one_millisecond_differ_when_the_counter_wraps) {
    struct unique_keys keys = {0};
    struct host host = {0};
    char first[UNIQUE_KEY_SIZE], key[UNIQUE_KEY_SIZE];
    unique_key_next(&keys, &host, 1772319600000, first);
    for (int i = 0; i <= UINT16_MAX; i++) {
        unique_key_next(&keys, &host, 1772319600000, key);
        assert_memory_not_equal(key, first, sizeof key);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_key_holds_the_address_and_the_time_since_the_local_month_began),
        cmocka_unit_test(test_keys_of_one_millisecond_differ_when_the_counter_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
