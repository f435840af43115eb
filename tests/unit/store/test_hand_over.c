#include "apache_store.h"

static int64_t checkpoint_field(const struct fixture *f, size_t at) {
    struct buf bytes = {0};
    crk_error err;
    assert_ok(file_load(fixture_path(f, "checkpoint"), MIB, &bytes, &err), &err);
    assert_int_equal(bytes.size, 4096);
    int64_t value = (int64_t)load_be64(bytes.data + at);
    buf_free(&bytes);
    return value;
}

STORE_TEST(test_clean_stop_leaves_a_checkpoint_for_the_last_record_and_no_abort) {
    struct apache a = apache_begin(f);
    struct queue_entry last = apache_send(&a, "t", 0, 10);
    put_text(f, "abort", "1234");
    fixture_open(f);
    fixture_close(f);
    assert_false(file_exists(fixture_path(f, "abort")));
    assert_int_equal(checkpoint_field(f, 0), a.now_ms);
    assert_int_equal(checkpoint_field(f, 8), a.now_ms);
    assert_true(checkpoint_field(f, 16) >= a.now_ms);
    assert_int_equal(checkpoint_field(f, 32), a.end);
    assert_int_equal(checkpoint_field(f, 40), last.log_offset);
}

STORE_TEST(test_store_without_records_claims_none) {
    fixture_close(f);
    assert_int_equal(checkpoint_field(f, 0), 0);
    fixture_open(f);
    assert_false(store_needs_import(f->store));
}

STORE_TEST(test_deleted_messages_at_the_end_of_the_log_are_fenced_off) {
    send_range(f, "t", 0, 3);
    change_meta(f, META_PUT, META_TOPIC, "t", "{}");
    fixture_close(f);
    assert_false(file_exists(fixture_path(f, "consumequeue/" META_TOPIC_NAME)));
    fixture_open(f);
    change_meta(f, META_DELETE, META_TOPIC, "t", NULL);
    change_meta(f, META_PUT, META_TOPIC, "t", "{}");
    struct apache a = apache_take_over(f);
    struct queue_entry fence = apache_get_entry(f, META_TOPIC_NAME, 0);
    assert_int_equal(fence.log_offset + fence.size, a.end);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "");
    assert_false(file_exists(fixture_path(f, "consumequeue/" META_TOPIC_NAME)));
}

STORE_TEST(test_pending_rebuild_is_finished) {
    struct append_item last = send_range(f, "t", 0, 20);
    send_range(f, "t", 20, 30);
    fixture_close(f);
    fixture_open(f);
    apache_put_entry(f, "t", 0, 19, (struct queue_entry){0});
    queue_mark_damaged(store_find_queue(f->store, SLICE("t"), 0), 19, 20);
    fixture_close(f);
    assert_int_equal(apache_get_entry(f, "t", 19).log_offset, last.log_offset);
}

STORE_TEST(test_queue_whose_last_message_is_lost_keeps_its_length_without_ending_in_a_filler) {
    struct append_item kept = send_range(f, "t", 0, 4), lost = send_range(f, "t", 4, 5);
    send_range(f, "u", 0, 1);
    fixture_close(f);
    overwrite_log(f, lost.log_offset + 200, 1, '!');
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-3");
    apache_take_over(f);
    assert_int_equal(apache_get_entry(f, "t", 4).log_offset, kept.log_offset);
    fixture_open(f);
    assert_int_equal(send_message(f, "t", 0, 5).queue_offset, 5);
    assert_string_equal(read_all(f, "t"), "0-3,5-5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_clean_stop_leaves_a_checkpoint_for_the_last_record_and_no_abort),
        WITH_STORE(test_store_without_records_claims_none),
        WITH_STORE(test_deleted_messages_at_the_end_of_the_log_are_fenced_off),
        WITH_STORE(test_pending_rebuild_is_finished),
        WITH_STORE(
            test_queue_whose_last_message_is_lost_keeps_its_length_without_ending_in_a_filler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
