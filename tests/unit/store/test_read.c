#include "fixture.h"

static bool is_odd(void *context, const struct record *record) {
    (void)context;
    return record->queue_offset % 2 == 1;
}

static bool is_last(void *context, const struct record *record) {
    return record->queue_offset == *(int64_t *)context;
}

static enum read_verdict stop_at_five(void *context, const struct record *record) {
    (void)context;
    return record->queue_offset == 5 ? READ_STOP : READ_TAKE;
}

static struct read_query query_of(struct queue *queue, struct read_filter filter) {
    return (struct read_query){
        .queue = queue, .count_max = 32, .bytes_max = MIB, .scan_max = 800, .filter = filter};
}

STORE_TEST(test_a_stop_ends_the_read_before_its_record) {
    struct read_query query =
        query_of(send_range(f, "t", 0, 10).queue,
                 (struct read_filter){.glance = is_odd, .record = stop_at_five});
    struct store_reader *reader = store_reader_create(f->store, false);
    struct read_result result;
    crk_error err;
    assert_ok(store_read(reader, &query, &result, &err), &err);
    assert_true(result.stopped && result.count == 2 && result.next_offset == 5);
    query.offset = 5;
    assert_ok(store_read(reader, &query, &result, &err), &err);
    assert_true(result.stopped && result.outcome == READ_NO_MATCH && result.next_offset == 5);
    query.offset = 6;
    assert_ok(store_read(reader, &query, &result, &err), &err);
    assert_true(!result.stopped && result.count == 2 && result.next_offset == 10);
    store_reader_free(reader);
}

STORE_TEST(test_a_damaged_record_that_passes_the_glance_goes_no_further) {
    send_range(f, "t", 0, 5);
    int64_t damaged_at = store_appended_offset(f->store);
    struct read_query query =
        query_of(send_range(f, "t", 5, 8).queue,
                 (struct read_filter){.glance = is_odd, .record = stop_at_five});
    overwrite_log(f, damaged_at + TEST_BODY_SIZE / 2, 8, 0xFF);
    struct store_reader *reader = store_reader_create(f->store, false);
    struct read_result result;
    crk_error err;
    assert_ok(store_read(reader, &query, &result, &err), &err);
    assert_true(!result.stopped && result.count == 3);
    assert_int_equal(message_number(result.records[2]), 7);
    store_reader_free(reader);
}

STORE_TEST(test_a_late_scan_leaves_the_loop_and_still_advances_on_a_thread) {
    int64_t last = 99;
    struct read_query query =
        query_of(send_range(f, "t", 0, last + 1).queue,
                 (struct read_filter){.glance = is_last, .glance_context = &last});
    query.deadline_ns = 1;
    struct store_reader *loop = store_reader_create(f->store, false);
    struct store_reader *thread = store_reader_create(f->store, true);
    struct read_result result;
    crk_error err;
    assert_int_equal(store_read(loop, &query, &result, &err), CRK_EBUSY);
    assert_ok(store_read(thread, &query, &result, &err), &err);
    assert_true(result.outcome == READ_NO_MATCH && result.next_offset == 1);
    query.deadline_ns = UINT64_MAX;
    assert_ok(store_read(loop, &query, &result, &err), &err);
    assert_int_equal(result.count, 1);
    store_reader_free(loop);
    store_reader_free(thread);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_a_stop_ends_the_read_before_its_record),
        WITH_STORE(test_a_damaged_record_that_passes_the_glance_goes_no_further),
        WITH_STORE(test_a_late_scan_leaves_the_loop_and_still_advances_on_a_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
