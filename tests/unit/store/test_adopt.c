#include <errno.h>
#include <stdatomic.h>

#include "apache_store.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

static struct queue *queue_of(struct fixture *f, const char *topic, int32_t id) {
    return store_find_queue(f->store, slice_text(topic), id);
}

static void abort_apache(struct apache *a) {
    put_text(a->f, "abort", "");
}

STORE_TEST(test_adopted_store_goes_on_where_apache_stopped) {
    char long_topic[200] = RETRY_TOPIC_PREFIX;
    memset(long_topic + strlen(long_topic), 'g', 150);
    struct apache a = apache_begin(f);
    apache_send(&a, "t", 0, 700);
    a.next_offset = 0;
    a.properties = "__CRC32#\0011111111111\2"; /* A trailer that a client has sent again. */
    apache_send(&a, long_topic, 0, 3);
    fixture_open(f);
    struct append_item next = send_message(f, "t", 0, 700);
    assert_int_equal(next.log_offset, a.end);
    assert_int_equal(next.queue_offset, 700);
    fixture_kill(f);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-700");
    assert_string_equal(read_all(f, long_topic), "0-2");
}

STORE_TEST(test_import_is_due_across_crashes_until_it_is_finished) {
    assert_false(store_needs_import(f->store));
    struct apache a = apache_begin(f);
    apache_send(&a, "t", 0, 3);
    fixture_open(f);
    assert_true(store_needs_import(f->store) && store_stopped_cleanly(f->store));
    fixture_kill(f);
    fixture_open(f);
    assert_true(store_needs_import(f->store) && !store_stopped_cleanly(f->store));
    crk_error err;
    assert_ok(store_finish_import(f->store, &err), &err);
    fixture_close(f);
    fixture_open(f);
    assert_false(store_needs_import(f->store));
}

static void count_entry(void *count, const struct meta_entry *entry) {
    (void)entry;
    ++*(int *)count;
}

static int group_count(struct fixture *f) {
    int count = 0;
    store_follow_meta(f->store, META_GROUP, count_entry, &count);
    store_follow_meta(f->store, META_GROUP, NULL, NULL);
    return count;
}

STORE_TEST(test_each_trace_of_apache_overrules_our_metadata) {
    enum { LOCK, ABORT, CHECKPOINT, RECORD, TRACE_COUNT };
    for (int trace = 0; trace < TRACE_COUNT; trace++) {
        crk_error err;
        assert_ok(store_finish_import(f->store, &err), &err);
        change_meta(f, META_PUT, META_GROUP, "g", "1");
        struct apache a = apache_take_over(f);
        a.now_ms++;
        if (trace != LOCK) put_text(f, "lock", "");
        if (trace == ABORT) abort_apache(&a);
        if (trace == CHECKPOINT) apache_checkpoint(&a);
        if (trace == RECORD) apache_send(&a, "t", 0, 1);
        fixture_open(f);
        assert_true(store_needs_import(f->store));
        assert_int_equal(group_count(f), 0);
    }
}

STORE_TEST(test_adopted_store_that_loses_our_directory_is_still_ours) {
    change_meta(f, META_PUT, META_GROUP, "overruled", "1");
    struct apache a = apache_take_over(f);
    apache_send(&a, "t", 0, 10);
    fixture_open(f);
    change_meta(f, META_PUT, META_GROUP, "g", "1");
    send_range(f, "t", 10, 20);
    fixture_kill(f);
    remove_name(f, "crocket");
    fixture_open(f);
    assert_false(store_needs_import(f->store));
    assert_int_equal(group_count(f), 1);
    assert_string_equal(read_all(f, "t"), "0-19");
}

STORE_TEST(test_bounds_pass_over_fill_and_expired_entries) {
    struct apache a = apache_begin(f);
    apache_send(&a, "expired", 0, 7);
    a.next_offset = 0;
    apache_send(&a, "t", 0, 100);
    while (a.end < TEST_SEGMENT_SIZE) apache_send(&a, "t", a.next_offset, a.next_offset + 1);
    int64_t first_kept = a.next_offset - 1;
    for (int64_t offset = 100; offset < 120; offset++)
        apache_put_entry(f, "filled", 0, offset, QUEUE_ENTRY_FILLER);
    a.next_offset = 120;
    apache_send(&a, "filled", 0, 5);
    remove_name(f, "commitlog/00000000000000000000");
    fixture_open(f);
    assert_int_equal(store_min_offset(f->store), TEST_SEGMENT_SIZE);
    assert_int_equal(queue_min_offset(queue_of(f, "t", 0)), first_kept);
    assert_int_equal(queue_min_offset(queue_of(f, "filled", 0)), 120);
    assert_string_equal(read_all(f, "filled"), "0-4");
    assert_int_equal(queue_min_offset(queue_of(f, "expired", 0)), 7);
    assert_int_equal(send_message(f, "expired", 0, 0).queue_offset, 7);
}

STORE_TEST(test_missing_queue_directory_is_made_from_the_whole_log) {
    struct apache a = apache_begin(f);
    a.lagging = true;
    apache_send(&a, "t", 0, 900);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-899");
}

static struct {
    _Atomic int calls_left;
    _Atomic bool mapped_first_segment;
} watch;

static int note_mapping(const struct file_call *call) {
    if (call->op == FILE_OP_MAP && strstr(call->path, "commitlog/00000000000000000000") != NULL)
        watch.mapped_first_segment = true;
    return 0;
}

STORE_TEST(test_only_the_unsynced_end_of_the_log_is_read) {
    static const struct file_hooks hooks = {.before = note_mapping};
    struct apache a = apache_begin(f);
    apache_send(&a, "t", 0, 400);
    a.now_ms += 3600000;
    apache_checkpoint(&a);
    a.lagging = true;
    apache_send(&a, "t", 400, 1200);
    apache_put_entry(f, "t", 0, 1199, (struct queue_entry){0});
    abort_apache(&a);
    file_set_hooks(&hooks);
    fixture_open(f);
    assert_false(watch.mapped_first_segment);
    assert_string_equal(read_all(f, "t"), "0-1199");
}

STORE_TEST(test_deleted_topics_stay_deleted) {
    struct apache a = apache_begin(f);
    for (a.queue = 0; a.queue < 2; a.queue++, a.next_offset = 0) apache_send(&a, "again", 0, 9);
    remove_name(f, "consumequeue/again");
    a.queue = 0;
    apache_send(&a, "again", 100, 103);
    a.next_offset = 0;
    apache_send(&a, "gone", 0, 4);
    remove_name(f, "consumequeue/gone");
    put_text(f, "config/topics.json", "{\"topicConfigTable\":{\"again\":{}}}");
    abort_apache(&a);
    fixture_open(f);
    assert_string_equal(read_all(f, "again"), "100-102");
    assert_int_equal(queue_max_offset(queue_of(f, "again", 1)), 0);
    assert_int_equal(queue_max_offset(queue_of(f, "gone", 0)), 0);
}

STORE_TEST(test_what_apache_cut_off_does_not_come_back) {
    struct apache a = apache_begin(f);
    apache_send(&a, "t", 0, 10);
    int64_t cut = a.end;
    apache_send(&a, "t", 10, 60);
    a.end = cut;
    a.next_offset = 0;
    apache_send(&a, "longer", 0, 3);
    fixture_open(f);
    assert_int_equal(store_appended_offset(f->store), a.end);
    assert_string_equal(read_all(f, "t"), "0-9");
    assert_string_equal(read_all(f, "longer"), "0-2");
    assert_int_equal(apache_get_entry(f, "t", 20).size, 0);
}

STORE_TEST(test_damage_keeps_what_follows_it) {
    struct apache a = apache_begin(f);
    struct queue_entry victim = apache_send(&a, "t", 0, 5);
    apache_send(&a, "t", 5, 10);
    overwrite_log(f, victim.log_offset + 200, 1, '!');
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-3,5-9");
}

STORE_TEST(test_entries_in_the_wrong_slots_are_put_right) {
    struct apache a = apache_begin(f);
    apache_send(&a, "t", 0, 10);
    a.lagging = true;
    apache_send(&a, "t", 10, 12);
    apache_put_entry(f, "t", 0, 10, apache_send(&a, "t", 12, 13));
    a.lagging = false;
    a.next_offset = 0;
    apache_send(&a, "busy", 0, 800);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-12");
}

static bool is_even(void *context, int64_t offset, int64_t tags_code) {
    (void)context;
    (void)offset;
    return tags_code == java_hash(0, SLICE("even"));
}

STORE_TEST(test_tag_filter_works_on_entries_with_ext_addresses) {
    struct apache a = apache_begin(f);
    for (int64_t number = 0; number < 6; number++) {
        struct queue_entry entry = apache_send(&a, "t", number, number + 1);
        entry.tags_code = INT64_MIN + 20 * number;
        apache_put_entry(f, "t", 0, number, entry);
    }
    fixture_open(f);
    struct store_reader *reader = store_reader_create(f->store, true);
    struct read_query query = {queue_of(f, "t", 0), .count_max = 32, .bytes_max = MIB,
                               .scan_max = 800, .filter.entry = is_even};
    struct read_result result;
    crk_error err;
    assert_ok(store_read(reader, &query, &result, &err), &err);
    assert_int_equal(result.count, 3);
    assert_int_equal(message_number(result.records[2]), 4);
    store_reader_free(reader);
}

STORE_TEST(test_delayed_messages_keep_their_due_times) {
    struct apache a = apache_begin(f);
    struct queue_entry entry = apache_send(&a, SCHEDULE_TOPIC, 0, 1);
    entry.tags_code = a.now_ms + 777;
    apache_put_entry(f, SCHEDULE_TOPIC, 0, 0, entry);
    a.lagging = true;
    apache_send(&a, SCHEDULE_TOPIC, 1, 2);
    fixture_open(f);
    assert_int_equal(apache_get_entry(f, SCHEDULE_TOPIC, 0).tags_code, entry.tags_code);
    assert_int_equal(apache_get_entry(f, SCHEDULE_TOPIC, 1).tags_code, a.now_ms + 1000);
}

/* A hole in a queue, queues that lag or were never made, a record torn after its body, an entry
 * past the log's end, and a segment that was being made. Returns where the log ends. */
static int64_t write_killed_store(struct fixture *f) {
    struct apache a = apache_begin(f);
    apache_send(&a, "t", 0, 45);
    apache_put_entry(f, "t", 0, 30, (struct queue_entry){0});
    a.lagging = true;
    a.next_offset = 0;
    apache_send(&a, "unborn", 0, 3);
    a.next_offset = 45;
    struct queue_entry torn = apache_send(&a, "t", 45, 61);
    overwrite_log(f, a.end - 4, 4, 0);
    apache_put_entry(f, "t", 0, 70, (struct queue_entry){a.end + 500, 400, 0});
    put_text(f, "commitlog/00000000000000065536", "");
    abort_apache(&a);
    return torn.log_offset;
}

static int fail_from_chosen_call(const struct file_call *call) {
    (void)call;
    return --watch.calls_left < 0 ? EIO : 0;
}

STORE_TEST(test_adoption_can_be_repeated_after_failing_at_any_call) {
    static const struct file_hooks hooks = {.before = fail_from_chosen_call};
    int status = CRK_EIO;
    for (int calls = 0; status != CRK_OK; calls++) {
        int64_t end = write_killed_store(f);
        watch.calls_left = calls;
        file_set_hooks(&hooks);
        status = store_open(&f->options, &f->store, &(crk_error){0});
        if (status == CRK_OK) fixture_kill(f);
        stop_failing();
        fixture_open(f);
        assert_true(store_needs_import(f->store));
        assert_int_equal(store_appended_offset(f->store), end);
        assert_string_equal(read_all(f, "t"), "0-59");
        assert_string_equal(read_all(f, "unborn"), "0-2");
    }
}

STORE_TEST(test_file_sizes_are_found_with_and_without_a_snapshot) {
    struct apache a = apache_begin(f);
    apache_send(&a, "t", 0, 1);
    for (int round = 0; round < 2; round++) {
        struct store_options options = {0};
        crk_error err;
        assert_ok(store_probe_options(f->directory, &options, &err), &err);
        assert_int_equal(options.segment_size, f->options.segment_size);
        assert_int_equal(options.queue_file_size, f->options.queue_file_size);
        fixture_open(f);
        fixture_close(f);
        remove_name(f, "consumequeue");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_adopted_store_goes_on_where_apache_stopped),
        WITH_STORE(test_import_is_due_across_crashes_until_it_is_finished),
        WITH_STORE(test_each_trace_of_apache_overrules_our_metadata),
        WITH_STORE(test_adopted_store_that_loses_our_directory_is_still_ours),
        WITH_STORE(test_bounds_pass_over_fill_and_expired_entries),
        WITH_STORE(test_missing_queue_directory_is_made_from_the_whole_log),
        WITH_STORE(test_only_the_unsynced_end_of_the_log_is_read),
        WITH_STORE(test_deleted_topics_stay_deleted),
        WITH_STORE(test_what_apache_cut_off_does_not_come_back),
        WITH_STORE(test_damage_keeps_what_follows_it),
        WITH_STORE(test_entries_in_the_wrong_slots_are_put_right),
        WITH_STORE(test_tag_filter_works_on_entries_with_ext_addresses),
        WITH_STORE(test_delayed_messages_keep_their_due_times),
        WITH_STORE(test_adoption_can_be_repeated_after_failing_at_any_call),
        WITH_STORE(test_file_sizes_are_found_with_and_without_a_snapshot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
