/* dLegerPeers. */
#include <stdlib.h>

#include "broker/failover/peers.h"
#include "unit.h"

static struct peers parsed(const char *text) {
    struct peers peers;
    crk_error err;
    assert_ok(peers_parse(slice_text(text), &peers, &err), &err);
    return peers;
}

TEST(test_members_are_numbered_by_id_whatever_the_order_of_the_list) {
    char ids[PEERS_IDS_SIZE];
    struct peers peers = parsed("n7-[::1]:3; n0-mq-a.example:1 ;n2-10.0.0.2:2;");
    assert_string_equal(peers_format_ids(&peers, ids), "n0;n2;n7");
    assert_string_equal(peers.at[0].address.host, "mq-a.example");
    assert_string_equal(peers.at[2].address.host, "::1");
    assert_int_equal(peers.at[2].address.port, 3);
    assert_int_equal(peers_find(&peers, SLICE("n2")), 1);
    assert_int_equal(peers_find(&peers, SLICE("n")), PEERS_NONE);
}

TEST(test_broker_ids_are_apaches_if_the_ids_allow_it) {
    static const struct {
        const char *text;
        int64_t last;
    } cases[] = {{"n0-a:1;n2-b:1;n7-c:1", 8},
                 {"east-a:1;n5-b:1;west-c:1", 3},
                 {"a5-a:1;b5-b:1;c6-c:1", 3},
                 {"n0-a:1;n1-b:1;n9223372036854775807-c:1", 3}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct peers peers = parsed(cases[i].text);
        assert_int_equal(peers_find_broker_id(&peers, 1), 0);
        assert_int_equal(peers_find_broker_id(&peers, cases[i].last), 2);
    }
}

TEST(test_bad_list_is_refused_with_the_cause) {
    static const char *const cases[][2] = {
        {"n0-a:1", "3 or 5 members, not 1"},
        {"n0-a:1;n1-a:2;n2-a:3;n3-a:4", "3 or 5 members, not 4"},
        {"n0-a:1;n1-a:2;n2-a:3;n3-a:4;n4-a:5;n5-a:6", "3 or 5 members, not more"},
        {"a:1;b:1;c:1", "\"a:1\" is not of the form id-host:port"},
        {"-a:1;n1-b:1;n2-c:1", "the id \"\""},
        {"n 0-a:1;n1-b:1;n2-c:1", "the id \"n 0\""},
        {"n0-a;n1-b:1;n2-c:1", "member n0: "},
        {"n0-a:1;n1-b:1;n0-c:1", "n0 is listed twice"},
        {"n0-a:1;n1-b:1;n2-a:1", "n0 and n2 have the same address"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct peers peers;
        crk_error err;
        assert_int_equal(peers_parse(slice_text(cases[i][0]), &peers, &err), CRK_EINVAL);
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(test_any_list_that_is_taken_has_distinct_members) {
    uint64_t seed = 1;
    int taken = 0;
    for (int round = 0; round < 5000; round++) {
        size_t size;
        uint8_t *text = unit_mutate(&seed, SLICE("n0-a:11;n1-b:12;n2-c:13;n3-d:1;n4-e:2"), &size);
        struct peers peers;
        crk_error err;
        bool good = peers_parse(slice_of(text, size), &peers, &err) == CRK_OK;
        for (int i = 0; good && i < peers.count; i++) {
            assert_true(peers.at[i].broker_id > 0);
            assert_int_equal(peers_find(&peers, slice_text(peers.at[i].id)), i);
            assert_int_equal(peers_find_broker_id(&peers, peers.at[i].broker_id), i);
        }
        taken += good;
        free(text);
    }
    assert_in_range(taken, 20, 4980);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_members_are_numbered_by_id_whatever_the_order_of_the_list),
        cmocka_unit_test(test_broker_ids_are_apaches_if_the_ids_allow_it),
        cmocka_unit_test(test_bad_list_is_refused_with_the_cause),
        cmocka_unit_test(test_any_list_that_is_taken_has_distinct_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
