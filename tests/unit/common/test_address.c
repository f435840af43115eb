#include <stdlib.h>

#include "common/net/address.h"
#include "unit.h"

TEST(test_addresses_are_read_in_every_form_and_written_in_one) {
    static const char *const forms[][2] = {
        {" broker-a.example:10911 ", "broker-a.example:10911"},
        {"10.0.0.1:1", "10.0.0.1:1"},
        {"[::1]:65535", "[::1]:65535"},
        {"0:0:0:0:0:0:0:1:9876", "[0:0:0:0:0:0:0:1]:9876"},
        {"[fe80::1%eth0]:80", "[fe80::1%eth0]:80"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        struct address address;
        crk_error err;
        char text[ADDRESS_TEXT_SIZE];
        assert_ok(address_parse(slice_text(forms[i][0]), &address, &err), &err);
        assert_string_equal(address_format(&address, text), forms[i][1]);
    }
}

TEST(test_bad_address_says_what_is_wrong) {
    static const char *const cases[][2] = {
        {"", "port is missing"},          {"host", "port is missing"},
        {"[::1]", "port is missing"},     {"host:0", "1..65535"},
        {"host:65536", "1..65535"},       {":80", "host is missing"},
        {"a:1,b:2", "neither a name"},    {"::1", "neither a name"},
        {"http://a:1", "neither a name"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct address address;
        crk_error err;
        assert_int_equal(address_parse(slice_text(cases[i][0]), &address, &err), CRK_EINVAL);
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(test_list_passes_over_empty_items_and_has_a_limit) {
    struct address *list;
    size_t count;
    crk_error err;
    assert_ok(address_parse_list(SLICE("a:1; ;[::1]:2;"), &list, &count, &err), &err);
    assert_int_equal(count, 2);
    assert_string_equal(list[1].host, "::1");
    free(list);
    struct buf many = {0};
    for (int i = 0; i <= ADDRESS_LIST_MAX; i++) buf_add_text(&many, "a:1;");
    assert_int_equal(address_parse_list(buf_slice(&many), &list, &count, &err), CRK_EINVAL);
    buf_free(&many);
}

TEST(test_mapped_literal_is_ipv4_and_a_name_is_no_literal) {
    struct host host;
    char text[ADDRESS_TEXT_SIZE];
    assert_true(host_from_literal(&(struct address){"::ffff:10.1.2.3", 7}, &host));
    assert_string_equal(host_format(&host, text), "10.1.2.3:7");
    assert_false(host_from_literal(&(struct address){"localhost", 7}, &host));
}

TEST(test_whatever_parses_survives_a_round_trip) {
    static const char alphabet[] = "::::[]..11af% \0";
    uint64_t seed = 3;
    for (int i = 0; i < 100000; i++) {
        char input[12], text[ADDRESS_TEXT_SIZE];
        size_t size = unit_random_below(&seed, sizeof input);
        for (size_t j = 0; j < size; j++)
            input[j] = alphabet[unit_random_below(&seed, sizeof alphabet)];
        struct address first, second;
        crk_error err;
        if (address_parse(slice_of(input, size), &first, &err) != CRK_OK) continue;
        assert_ok(address_parse(slice_text(address_format(&first, text)), &second, &err), &err);
        assert_memory_equal(&first, &second, sizeof first);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_addresses_are_read_in_every_form_and_written_in_one),
        cmocka_unit_test(test_bad_address_says_what_is_wrong),
        cmocka_unit_test(test_list_passes_over_empty_items_and_has_a_limit),
        cmocka_unit_test(test_mapped_literal_is_ipv4_and_a_name_is_no_literal),
        cmocka_unit_test(test_whatever_parses_survives_a_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
