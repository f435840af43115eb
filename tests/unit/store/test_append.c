#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/protocol/properties.h"
#include "fixture.h"

STORE_TEST(test_messages_come_back_in_order_across_segments_and_restarts) {
    struct append_item last = send_range(f, "t", 0, 500);
    assert_true(last.log_offset > 2 * TEST_SEGMENT_SIZE);
    assert_string_equal(read_all(f, "t"), "0-499");
    fixture_close(f);
    assert_false(file_exists(fixture_path(f, "commitlog/crocket.open")));
    fixture_open(f);
    assert_true(file_exists(fixture_path(f, "commitlog/crocket.open")));
    assert_int_equal(send_range(f, "t", 500, 520).queue_offset, 519);
    assert_string_equal(read_all(f, "t"), "0-519");
}

STORE_TEST(test_joined_messages_move_to_the_next_segment_together) {
    send_range(f, "t", 0, 140);
    struct append_batch batch = {0};
    for (int64_t i = 0; i < 30; i++) add_message(f, &batch, "t", 0, 140 + i, i > 0);
    assert_int_equal(store_append(f->store, &batch), CRK_OK);
    assert_int_equal(batch.items[0].log_offset, TEST_SEGMENT_SIZE);
    assert_int_equal(batch.items[29].queue_offset, 169);
    append_batch_free(&batch);
    assert_string_equal(read_all(f, "t"), "0-169");
}

STORE_TEST(test_one_batch_keeps_many_queues_of_two_topics_apart) {
    enum { QUEUES = 3 * APPEND_RECENT_QUEUES, ROUNDS = 2 };
    struct append_batch batch = {0};
    for (int32_t i = 0; i < ROUNDS * QUEUES; i++) add_message(f, &batch, "t", i % QUEUES, i, false);
    for (int32_t i = QUEUES; i-- > 0;) add_message(f, &batch, "u", i, i, false);
    assert_int_equal(store_append(f->store, &batch), CRK_OK);
    append_batch_free(&batch);
    for (int32_t id = 0; id < QUEUES; id++) {
        assert_int_equal(queue_max_offset(store_find_queue(f->store, SLICE("t"), id)), ROUNDS);
        assert_int_equal(queue_max_offset(store_find_queue(f->store, SLICE("u"), id)), 1);
    }
}

static bool note_tags_code(void *codes, int64_t queue_offset, int64_t tags_code) {
    ((int64_t *)codes)[queue_offset] = tags_code;
    return true;
}

static void assert_tags_codes(struct fixture *f, const int64_t expected[3]) {
    int64_t codes[3] = {-1, -1, -1};
    struct read_query query = {store_find_queue(f->store, SLICE("t"), 0), .count_max = 3,
                               .bytes_max = MIB, .scan_max = 3, .filter = {note_tags_code, codes}};
    struct store_reader *reader = store_reader_create(f->store, true);
    crk_error err;
    assert_ok(store_read(reader, &query, &(struct read_result){0}, &err), &err);
    store_reader_free(reader);
    assert_memory_equal(codes, expected, sizeof codes);
}

STORE_TEST(test_appending_and_replaying_agree_on_a_messages_tag) {
    const struct slice lists[][2] = {{SLICE("TAGS\1a"), SLICE("other\1b\2")},
                                     {SLICE("TAGS\1a\2"), SLICE("TAGS\1b")},
                                     {SLICE("other\1a\2"), SLICE_NONE}};
    const int64_t expected[] = {'a', 'b', 0};
    struct append_batch batch = {0};
    crk_error err;
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        struct record draft = {.topic = SLICE("t"), .properties = lists[i][0]};
        assert_ok(append_batch_add(&batch, f->store, &draft, lists[i][1], false, &err), &err);
    }
    assert_int_equal(store_append(f->store, &batch), CRK_OK);
    append_batch_free(&batch);
    assert_tags_codes(f, expected);
    fixture_kill(f);
    fixture_open(f);
    assert_tags_codes(f, expected);
}

STORE_TEST(test_message_larger_than_a_segment_is_refused) {
    static const uint8_t body[TEST_SEGMENT_SIZE];
    struct append_batch batch = {0};
    struct record draft = {.topic = SLICE("t"), .body = slice_of(body, sizeof body)};
    crk_error err;
    assert_int_equal(append_batch_add(&batch, f->store, &draft, SLICE_NONE, false, &err),
                     CRK_ELIMIT);
    assert_contains(err.message, "mappedFileSizeCommitLog");
    assert_int_equal(batch.bytes.size, 0);
    append_batch_free(&batch);
}

STORE_TEST(test_failed_write_uses_up_no_offset) {
    send_range(f, "t", 0, 3);
    start_failing(FILE_OP_WRITE, "commitlog/0", ENOSPC);
    assert_int_equal(send_message(f, "t", 0, 99).status, CRK_ENOSPC);
    stop_failing();
    assert_int_equal(send_message(f, "t", 0, 3).queue_offset, 3);
    assert_string_equal(read_all(f, "t"), "0-3");
}

STORE_TEST(test_sync_flush_shows_nothing_that_a_sync_did_not_cover) {
    fixture_close(f);
    f->options.sync_flush = true;
    fixture_open(f);
    struct append_item first = send_message(f, "t", 0, 0);
    WAIT_UNTIL(store_readable_offset(f->store) >= first.log_offset + first.size);
    start_failing(FILE_OP_SYNC, "commitlog/0", EIO);
    send_message(f, "t", 0, 1);
    crk_error err;
    WAIT_UNTIL(store_health(f->store, &err) != CRK_OK);
    stop_failing();
    assert_int_equal(store_flush(f->store, &err), CRK_EIO);
    assert_int_equal(send_message(f, "t", 0, 2).status, CRK_EIO);
    assert_string_equal(read_all(f, "t"), "0-0");
}

STORE_TEST(test_deleted_topic_takes_no_messages_until_it_is_made_again) {
    send_range(f, "t", 0, 100);
    fixture_close(f);
    fixture_open(f);
    change_meta(f, META_DELETE, META_TOPIC, "t", NULL);
    assert_int_equal(send_message(f, "t", 0, 100).status, CRK_ENOTFOUND);
    change_meta(f, META_PUT, META_TOPIC, "t", "{}");
    assert_int_equal(send_range(f, "t", 200, 205).queue_offset, 4);
    assert_string_equal(read_all(f, "t"), "200-204");
    fixture_kill(f);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "200-204");
    assert_false(
        file_exists(fixture_path(f, "consumequeue/t/0/%020d", TEST_ENTRIES_PER_FILE * 20)));
}

static bool is_odd(void *context, int64_t queue_offset, int64_t tags_code) {
    (void)context, (void)queue_offset;
    return tags_code == java_hash(0, SLICE("odd"));
}

STORE_TEST(test_read_stops_at_each_limit_and_says_where_to_go_on) {
    struct append_item last = send_range(f, "t", 0, 10);
    struct store_reader *reader = store_reader_create(f->store, false);
    const struct {
        struct read_query query;
        enum read_outcome outcome;
        size_t count;
        int64_t next_offset;
    } cases[] = {
        {{last.queue, 0, 4, MIB, 99, 0, {0}}, READ_FOUND, 4, 4},
        {{last.queue, 0, 32, 1, 99, 0, {0}}, READ_FOUND, 1, 1},
        {{last.queue, 0, 32, MIB, 5, 0, {.entry = is_odd}}, READ_FOUND, 2, 5},
        {{last.queue, 0, 32, MIB, 1, 0, {.entry = is_odd}}, READ_NO_MATCH, 0, 1},
        {{last.queue, 10, 32, MIB, 99, 0, {0}}, READ_AT_END, 0, 10},
        {{last.queue, 15, 32, MIB, 99, 0, {0}}, READ_PAST_MAX, 0, 10},
        {{last.queue, -1, 32, MIB, 99, 0, {0}}, READ_BEFORE_MIN, 0, 0},
        {{NULL, 0, 32, MIB, 99, 0, {0}}, READ_AT_END, 0, 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct read_result result;
        crk_error err;
        assert_ok(store_read(reader, &cases[i].query, &result, &err), &err);
        assert_int_equal(result.outcome, cases[i].outcome);
        assert_int_equal(result.count, cases[i].count);
        assert_int_equal(result.next_offset, cases[i].next_offset);
    }
    store_reader_free(reader);
}

STORE_TEST(test_record_forged_inside_a_body_is_not_served) {
    enum { BODY_AT = 88 };
    struct append_item real = send_range(f, "t", 0, 1);
    int64_t forged_at = store_appended_offset(f->store) + BODY_AT;
    struct buf forged = {0};
    struct append_batch batch = {0};
    struct record record = {.topic = SLICE("t"), .body = SLICE("forged")};
    crk_error err;
    assert_ok(record_encode(&forged, &record, SLICE_NONE, &err), &err);
    record_seal(forged.data, 0, forged_at, 0);
    record.body = buf_slice(&forged);
    assert_ok(append_batch_add(&batch, f->store, &record, SLICE_NONE, false, &err), &err);
    assert_int_equal(store_append(f->store, &batch), CRK_OK);

    struct store_reader *reader = store_reader_create(f->store, true);
    assert_ok(store_read_at(reader, real.log_offset, &record, &err), &err);
    assert_int_equal(store_read_at(reader, forged_at, &record, &err), CRK_ENOTFOUND);
    store_reader_free(reader);
    append_batch_free(&batch);
    buf_free(&forged);
}

enum { WRITERS = 4, MESSAGES_EACH = 2000 };

static void *write_own_topic(void *context) {
    static _Atomic int next_writer;
    char topic[] = {(char)('a' + next_writer++ % WRITERS), '\0'};
    send_range(context, topic, 0, MESSAGES_EACH);
    return NULL;
}

STORE_TEST(test_threads_append_while_another_reads) {
    pthread_t writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&writers[i], NULL, write_own_topic, f), 0);
    WAIT_UNTIL(strcmp(read_all(f, "a"), "0-1999") == 0);
    for (size_t i = 0; i < WRITERS; i++) pthread_join(writers[i], NULL);
    for (char topic[] = "a"; topic[0] < 'a' + WRITERS; topic[0]++)
        assert_string_equal(read_all(f, topic), "0-1999");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_messages_come_back_in_order_across_segments_and_restarts),
        WITH_STORE(test_joined_messages_move_to_the_next_segment_together),
        WITH_STORE(test_one_batch_keeps_many_queues_of_two_topics_apart),
        WITH_STORE(test_appending_and_replaying_agree_on_a_messages_tag),
        WITH_STORE(test_message_larger_than_a_segment_is_refused),
        WITH_STORE(test_failed_write_uses_up_no_offset),
        WITH_STORE(test_sync_flush_shows_nothing_that_a_sync_did_not_cover),
        WITH_STORE(test_deleted_topic_takes_no_messages_until_it_is_made_again),
        WITH_STORE(test_read_stops_at_each_limit_and_says_where_to_go_on),
        WITH_STORE(test_record_forged_inside_a_body_is_not_served),
        WITH_STORE(test_threads_append_while_another_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
