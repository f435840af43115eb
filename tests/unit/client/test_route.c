#include <stdlib.h>

#include "fixture.h"

/* b has lost its master, c is read-only, and nobody serves d. */
static const char sample[] =
    "{\"brokerDatas\":["
    "{\"brokerName\":\"c\",\"cluster\":\"C\",\"brokerAddrs\":{\"0\":\"c:1\"}},"
    "{\"brokerName\":\"a\",\"cluster\":\"C\",\"brokerAddrs\":{1:\"a:2\",0:\"a:1\"}},"
    "{\"brokerName\":\"b\",\"cluster\":\"C\",\"brokerAddrs\":{2:\"b:3\",1:\"b:2\"}}],"
    "\"queueDatas\":["
    "{\"brokerName\":\"d\",\"perm\":6,\"readQueueNums\":9,\"writeQueueNums\":9},"
    "{\"brokerName\":\"c\",\"perm\":4,\"readQueueNums\":1,\"writeQueueNums\":1},"
    "{\"brokerName\":\"b\",\"perm\":6,\"readQueueNums\":1,\"writeQueueNums\":1},"
    "{\"brokerName\":\"a\",\"perm\":6,\"readQueueNums\":1,\"writeQueueNums\":2}]}";

static void assert_queues(struct route_queue *(*list)(const struct route *, size_t *),
                          const char *expected) {
    struct route route;
    crk_error err;
    assert_ok(route_parse(slice_text(sample), &route, &err), &err);
    size_t count;
    struct route_queue *queues = list(&route, &count);
    struct buf text = {0};
    for (size_t i = 0; i < count; i++)
        buf_printf(&text, "%s/%d@%s ", queues[i].broker->name, queues[i].id, queues[i].address);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
    free(queues);
    route_free(&route);
}

TEST(test_sends_go_only_to_writable_masters) {
    assert_queues(route_write_queues, "a/0@a:1 a/1@a:1 ");
}

TEST(test_reads_fall_back_on_the_first_slave) {
    assert_queues(route_read_queues, "a/0@a:1 b/0@b:2 c/0@c:1 ");
}

TEST(test_a_malformed_route_is_refused_with_its_cause) {
    static const char *const cases[][2] = {
        {"[]", "brokerDatas is missing"},
        {"{\"brokerDatas\":[{}]}", "no brokerName"},
        {"{\"brokerDatas\":[{\"brokerName\":\"a\"}]}", "no brokerAddrs"},
        {"{\"brokerDatas\":[{\"brokerName\":\"a\",\"brokerAddrs\":{0:1}}]}", "malformed entry"},
        {"{\"brokerDatas\":[{\"brokerName\":\"a\",\"brokerAddrs\":{}}],\"queueDatas\":[{"
         "\"brokerName\":\"a\",\"readQueueNums\":1,\"writeQueueNums\":2000000000}]}",
         "more than 1048576 queues"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct route route;
        crk_error err;
        assert_int_not_equal(route_parse(slice_text(cases[i][0]), &route, &err), CRK_OK);
        assert_contains(err.message, cases[i][1]);
        assert_null(route.brokers);
    }
}

TEST(test_a_mutated_route_is_refused_or_usable) {
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < MUTATION_ROUNDS; round++) {
        size_t size, count;
        uint8_t *mutant = fixture_mutant(slice_text(sample), &seed, &size);
        struct route route;
        crk_error err;
        accepted += route_parse(slice_of(mutant, size), &route, &err) == CRK_OK;
        free(mutant);
        struct route_queue *queues = route_write_queues(&route, &count);
        for (size_t i = 0; i < count; i++)
            assert_string_equal(queues[i].address, route_broker_master(queues[i].broker));
        free(queues);
        route_free(&route);
    }
    assert_in_range(accepted, 1, MUTATION_ROUNDS - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sends_go_only_to_writable_masters),
        cmocka_unit_test(test_reads_fall_back_on_the_first_slave),
        cmocka_unit_test(test_a_malformed_route_is_refused_with_its_cause),
        cmocka_unit_test(test_a_mutated_route_is_refused_or_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
