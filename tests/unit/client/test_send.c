#include <stdlib.h>
#include <time.h>

#include "client/send.h"
#include "fixture.h"

#define MARCH_2024_MS INT64_C(1709251200000)

static struct message order(void) {
    return (struct message){SLICE("orders"), SLICE("body"), SLICE("paid"), SLICE("k1 k2"),
                            .flag = 7};
}

TEST(test_a_send_has_the_java_clients_fields_and_properties) {
    struct send_builder b;
    send_builder_init(&b, SLICE("shop"));
    struct message m = order();
    const struct call *call = send_build(&b, &m, &fixture_queue, MARCH_2024_MS);

    char *expected = mem_printf("a=shop b=orders c=TBW102 d=4 e=3 f=0 g=1709251200000 h=7 "
                                "i=KEYS\1k1 k2\2UNIQ_KEY\1%s\2WAIT\1true\2TAGS\1paid\2 "
                                "j=0 k=false m=false n=broker-a",
                                b.unique_key);
    assert_int_equal(call->code, 310);
    assert_string_equal(fixture_fields(call), expected);
    assert_slice_is(call->body, "body");
    free(expected);
    send_builder_free(&b);
}

TEST(test_a_unique_key_is_new_each_time_and_holds_the_time_of_the_month) {
    setenv("TZ", "UTC", 1);
    tzset();
    struct send_builder b, other;
    send_builder_init(&b, SLICE("shop"));
    send_builder_init(&other, SLICE("shop"));
    struct message m = order();
    send_build(&b, &m, &fixture_queue, MARCH_2024_MS - 1); /* 29 days, less a millisecond. */
    assert_memory_equal(b.unique_key + 20, "95586BFF", 8);
    send_build(&b, &m, &fixture_queue, MARCH_2024_MS + 255);
    assert_memory_equal(b.unique_key + 20, "000000FF", 8);
    char *earlier = mem_strdup(b.unique_key);
    assert_false(slice_is(send_next_unique_key(&b, MARCH_2024_MS + 255), earlier));
    assert_false(slice_is(send_next_unique_key(&other, MARCH_2024_MS + 255), earlier));
    free(earlier);
    send_builder_free(&b);
}

TEST(test_a_message_that_no_broker_would_store_is_refused) {
    static const uint8_t long_text[RECORD_PROPERTIES_MAX];
    struct message bad[] = {order(), order(), order(), order()}, good = order();
    bad[0].topic = SLICE("a/b");
    bad[1].body = SLICE("");
    bad[2].tags = SLICE("x\2DELAY\0013");
    bad[3].properties = slice_of(long_text, sizeof long_text);
    crk_error err;
    assert_ok(message_check(&good, &err), &err);
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(message_check(&bad[i], &err), CRK_EINVAL);
}

TEST(test_a_result_tells_stored_from_refused_from_malformed) {
    struct frame reply = {.code = RESULT_SLAVE_NOT_AVAILABLE,
                          .remark = SLICE("disk full"),
                          .field_count = 3,
                          .fields = {{SLICE("queueId"), SLICE("2")},
                                     {SLICE("queueOffset"), SLICE("41")},
                                     {SLICE("msgId"), SLICE("7F")}}};
    struct send_result result;
    crk_error err;
    assert_ok(send_result_read(&reply, &result, &err), &err);
    assert_string_equal(send_status_name(result.status), "SLAVE_NOT_AVAILABLE");
    assert_int_equal(result.queue_offset, 41);

    reply.code = RESULT_SERVICE_NOT_AVAILABLE;
    assert_int_equal(send_result_read(&reply, &result, &err), RESULT_SERVICE_NOT_AVAILABLE);
    assert_string_equal(err.message, "SERVICE_NOT_AVAILABLE: disk full");

    reply.code = RESULT_OK;
    reply.field_count = 2;
    assert_int_equal(send_result_read(&reply, &result, &err), CRK_EPROTO);
    assert_contains(err.message, "msgId");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_send_has_the_java_clients_fields_and_properties),
        cmocka_unit_test(test_a_unique_key_is_new_each_time_and_holds_the_time_of_the_month),
        cmocka_unit_test(test_a_message_that_no_broker_would_store_is_refused),
        cmocka_unit_test(test_a_result_tells_stored_from_refused_from_malformed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
