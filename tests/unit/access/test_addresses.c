#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "access/addresses.h"
#include "unit.h"

static bool matches(const char *pattern, const char *address) {
    struct addresses set = {0};
    struct host host = {.v6 = strchr(address, ':') != NULL};
    crk_error err;
    assert_int_equal(inet_pton(host.v6 ? AF_INET6 : AF_INET, address, host.ip), 1);
    assert_ok(addresses_add(&set, slice_text(pattern), &err), &err);
    bool found = addresses_contain(&set, &host);
    addresses_free(&set);
    return found;
}

TEST(test_each_form_takes_in_its_addresses_and_not_their_neighbours) {
    static const char *const cases[][3] = {
        {"10.0.0.1", "10.0.0.1", "10.0.0.10"},
        {"10.0.0.1, 10.0.0.3", "10.0.0.3", "10.0.0.2"},
        {"10.0.0.{1,3}", "10.0.0.3", "10.0.0.2"},
        {"10.0.0.*", "10.0.0.255", "10.0.1.0"},
        {"10.0.*", "10.0.9.9", "10.1.0.0"},
        {"10.0.0.5-20", "10.0.0.20", "10.0.0.21"},
        {"10.1-9.*.*", "10.9.0.1", "10.10.0.1"},
        {"10.0.0.0/9", "10.127.0.1", "10.128.0.1"},
        {"0.0.0.0/0", "10.0.0.1", "::1"},
        {"fd00::", "fd00::", "fd00::1"},
        {"::1", "0:0:0:0:0:0:0:1", "0.0.0.1"},
        {"fd00::5:{1,a}", "fd00::5:a", "fd00::5:2"},
        {"fd00::5:f0-200", "fd00::5:100", "fd00::5:201"},
        {"fd00::5:1-200:*", "fd00::5:2:ffff", "fd00::5:0:1"},
        {"fd00:*", "fd00:1::1", "fd01::1"},
        {"fd00::/15", "fd01::1", "fd02::1"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (!matches(cases[i][0], cases[i][1]) || matches(cases[i][0], cases[i][2]))
            fail_msg("%s", cases[i][0]);
    assert_true(matches("*", "::1") && matches("*.*.*.*", "10.0.0.1"));
    assert_false(matches(" ", "10.0.0.1"));
}

TEST(test_malformed_patterns_are_refused) {
    static const char *const cases[] = {
        "10.0.0",    "10.0.0.256", "10.0.0.9-1",  "10.0.0.-1", "10.0.0.1-", "10.0.0.{}", "}",
        "localhost", "10.0.0.1/",  "10.0.0.1/33", "10.0.0.1.", "10.0.0.1*", ",",
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct addresses set = {0};
        if (addresses_add(&set, slice_text(cases[i]), &(crk_error){0}) != CRK_EINVAL)
            fail_msg("%s", cases[i]);
        addresses_free(&set);
    }
}

TEST(test_a_block_holds_exactly_the_addresses_with_its_prefix) {
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        uint32_t base = (uint32_t)unit_random(&seed);
        size_t bits = unit_random_below(&seed, 33), flipped = unit_random_below(&seed, 32);
        char text[INET_ADDRSTRLEN], pattern[64];
        inet_ntop(AF_INET, &(uint32_t){htonl(base)}, text, sizeof text);
        snprintf(pattern, sizeof pattern, "%s/%zu", text, bits);
        inet_ntop(AF_INET, &(uint32_t){htonl(base ^ 0x80000000U >> flipped)}, text, sizeof text);
        assert_int_equal(matches(pattern, text), flipped >= bits);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_form_takes_in_its_addresses_and_not_their_neighbours),
        cmocka_unit_test(test_malformed_patterns_are_refused),
        cmocka_unit_test(test_a_block_holds_exactly_the_addresses_with_its_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
