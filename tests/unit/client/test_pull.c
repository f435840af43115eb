#include <stdlib.h>

#include "client/pull.h"
#include "fixture.h"

static struct buf two_records(void) {
    struct buf out = {0};
    for (int64_t offset = 0; offset < 2; offset++) {
        size_t start = out.size;
        struct record r = {.topic = SLICE("orders"), .body = SLICE("an order")};
        crk_error err;
        assert_ok(record_encode(&out, &r, SLICE_NONE, &err), &err);
        record_seal(out.data + start, offset, (int64_t)start, 1);
    }
    return out;
}

TEST(test_the_flags_of_a_pull_follow_from_its_request) {
    struct pull_call storage;
    struct pull_request request = {SLICE("g"), SLICE("t"), &fixture_queue, 9, .count_max = 32};
    request.expression = SLICE("*");
    const char *fields = fixture_fields(pull_build(&storage, &request));
    assert_contains(fields, "queueId=3 queueOffset=9 maxMsgNums=32");
    assert_contains(fields, "sysFlag=4 commitOffset=0 suspendTimeoutMillis=0 subscription=* ");

    request.expression = SLICE_NONE;
    request.commit_offset = 8;
    request.wait_ms = 15000;
    fields = fixture_fields(pull_build(&storage, &request));
    assert_contains(fields, "sysFlag=3 commitOffset=8 suspendTimeoutMillis=15000 subVersion=0");
    assert_true(storage.call.timeout_ms > request.wait_ms);
}

TEST(test_a_reply_yields_its_records_in_order) {
    struct buf records = two_records();
    struct frame reply = {.body = buf_slice(&records),
                          .field_count = 3,
                          .fields = {{SLICE("nextBeginOffset"), SLICE("2")},
                                     {SLICE("minOffset"), SLICE("0")},
                                     {SLICE("maxOffset"), SLICE("5")}}};
    struct pull_result result;
    struct record record;
    crk_error err;
    assert_ok(pull_result_read(&reply, &result, &err), &err);
    assert_int_equal(result.next_offset, 2);
    for (int64_t offset = 0; offset < 2; offset++) {
        assert_ok(pull_result_next(&result, &record, &err), &err);
        assert_int_equal(record.queue_offset, offset);
    }
    assert_int_equal(result.records.size, 0);

    reply.code = RESULT_NO_PERMISSION;
    assert_int_equal(pull_result_read(&reply, &result, &err), RESULT_NO_PERMISSION);
    buf_free(&records);
}

TEST(test_mutated_records_never_yield_a_changed_body) {
    struct buf records = two_records();
    uint64_t seed = 2;
    int refused = 0;
    for (int round = 0; round < MUTATION_ROUNDS; round++) {
        size_t size;
        uint8_t *mutant = fixture_mutant(buf_slice(&records), &seed, &size);
        struct pull_result result = {.records = slice_of(mutant, size)};
        struct record record;
        crk_error err;
        int status = CRK_OK;
        while (result.records.size > 0 &&
               (status = pull_result_next(&result, &record, &err)) == CRK_OK)
            assert_slice_is(record.body, "an order");
        refused += status == CRK_ECORRUPT;
        free(mutant);
    }
    assert_in_range(refused, 1, MUTATION_ROUNDS - 1);
    buf_free(&records);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_flags_of_a_pull_follow_from_its_request),
        cmocka_unit_test(test_a_reply_yields_its_records_in_order),
        cmocka_unit_test(test_mutated_records_never_yield_a_changed_body),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
