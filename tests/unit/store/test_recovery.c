#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fixture.h"
#include "store/check/check.h"
#include "store/queue/queue.h"

static void remove_path(const char *path) {
    crk_error err;
    assert_true(file_exists(path));
    assert_ok(file_remove_tree(path, &err), &err);
}

static void pretend_reboot(const struct fixture *f) {
    overwrite_file(fixture_path(f, "commitlog/crocket.open"), 0, 8, 'x');
}

static void collect(void *context, const struct meta_entry *entry) {
    buf_printf(context, "%.*s=%.*s;", SLICE_ARG(entry->key), SLICE_ARG(entry->value));
}

static void assert_groups_are(struct fixture *f, const char *expected) {
    struct buf seen = {0};
    store_follow_meta(f->store, META_GROUP, collect, &seen);
    store_follow_meta(f->store, META_GROUP, NULL, NULL);
    assert_string_equal(buf_text(&seen), expected);
    buf_free(&seen);
}

STORE_TEST(test_kill_loses_neither_messages_nor_metadata) {
    change_meta(f, META_PUT, META_GROUP, "gone", "1");
    send_range(f, "t", 0, 200);
    fixture_close(f);
    fixture_open(f);
    send_range(f, "t", 200, 400);
    change_meta(f, META_DELETE, META_GROUP, "gone", NULL);
    change_meta(f, META_PUT, META_GROUP, "g", "first");
    change_meta(f, META_PUT_IF_ABSENT, META_GROUP, "g", "second");
    fixture_kill(f);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-399");
    assert_groups_are(f, "g=first;");
}

STORE_TEST(test_rebuild_takes_a_topics_own_records_whenever_its_config_was_stored) {
    send_range(f, "t", 0, 20);
    change_meta(f, META_PUT, META_TOPIC, "t", "{}");
    change_meta(f, META_DELETE, META_TOPIC, "t", NULL);
    change_meta(f, META_PUT, META_TOPIC, "t", "{}");
    send_range(f, "t", 100, 105);
    send_range(f, "late", 0, 10);
    change_meta(f, META_PUT, META_TOPIC, "late", "{}");
    fixture_close(f);
    remove_path(fixture_path(f, "consumequeue"));
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "100-104");
    assert_string_equal(read_all(f, "late"), "0-9");
}

STORE_TEST(test_second_opener_is_refused) {
    struct store *second;
    crk_error err;
    assert_int_equal(store_open(&f->options, &second, &err), CRK_EBUSY);
    assert_contains(err.message, "another broker");
}

STORE_TEST(test_changed_file_size_is_refused) {
    fixture_close(f);
    f->options.segment_size *= 2;
    crk_error err;
    assert_int_equal(store_open(&f->options, &f->store, &err), CRK_EINVAL);
    assert_contains(err.message, "mappedFileSizeCommitLog=65536");
}

STORE_TEST(test_record_torn_in_its_properties_is_dropped) {
    struct append_item last = send_range(f, "t", 0, 10);
    fixture_kill(f);
    overwrite_log(f, last.log_offset + last.size - 5, 5, 0);
    fixture_open(f);
    assert_int_equal(send_message(f, "t", 0, 50).log_offset, last.log_offset);
    assert_string_equal(read_all(f, "t"), "0-8,50-50");
}

STORE_TEST(test_damage_in_the_middle_keeps_both_sides_at_their_offsets) {
    struct append_item victim = send_range(f, "t", 0, 5);
    send_range(f, "t", 5, 10);
    fixture_kill(f);
    overwrite_log(f, victim.log_offset, victim.size + 10, 0xEE);
    fixture_open(f);
    assert_int_equal(send_message(f, "t", 0, 10).queue_offset, 10);
    assert_string_equal(read_all(f, "t"), "0-3,6-10");
}

STORE_TEST(test_gap_after_a_power_cut_ends_the_log_for_good) {
    struct append_item victim = send_range(f, "t", 0, 5);
    send_range(f, "t", 5, 300);
    fixture_kill(f);
    pretend_reboot(f);
    overwrite_log(f, victim.log_offset, victim.size, 0);
    fixture_open(f);
    send_message(f, "t", 0, 1000); /* As long as the lost one, so that the next would line up. */
    fixture_kill(f);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-3,1000-1000");
}

STORE_TEST(test_unfinished_segment_after_a_power_cut_is_no_gap_given_up) {
    struct append_item victim = send_range(f, "t", 0, 5);
    send_range(f, "t", 5, 10);
    fixture_kill(f);
    pretend_reboot(f);
    overwrite_log(f, victim.log_offset, victim.size, 0);
    overwrite_file(fixture_path(f, "commitlog/%020d", TEST_SEGMENT_SIZE), 0, 0, 0);
    overwrite_file(fixture_path(f, "commitlog/%020d", 2 * TEST_SEGMENT_SIZE), 0, TEST_SEGMENT_SIZE,
                   0);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-3");
}

STORE_TEST(test_log_cut_below_the_checkpoint_takes_its_queues_with_it) {
    struct append_item kept = send_range(f, "t", 0, 90), last = send_range(f, "t", 90, 100);
    fixture_close(f);
    overwrite_log(f, kept.log_offset + kept.size,
                  (size_t)(last.log_offset + last.size - kept.log_offset - kept.size), 0);
    fixture_open(f);
    assert_int_equal(send_range(f, "t", 200, 220).queue_offset, 109);
    fixture_kill(f);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-89,200-219");
}

STORE_TEST(test_missing_empty_and_short_files_are_mended) {
    struct append_item last = send_range(f, "t", 0, 180);
    send_range(f, "u", 0, 60);
    fixture_close(f);
    remove_path(fixture_path(f, "consumequeue/u"));
    remove_path(fixture_path(f, "consumequeue/t/0/%020d", 1000));
    assert_int_equal(truncate(fixture_path(f, "consumequeue/t/0/%020d", 3000), 0), 0);
    assert_true(last.log_offset < 2 * TEST_SEGMENT_SIZE);
    overwrite_log(f, 2 * TEST_SEGMENT_SIZE, 0, 0);
    assert_int_equal(truncate(fixture_path(f, "commitlog/%020d", 2 * TEST_SEGMENT_SIZE), 0), 0);
    fixture_open(f);
    send_range(f, "t", 180, 400);
    assert_string_equal(read_all(f, "t"), "0-399");
    assert_string_equal(read_all(f, "u"), "0-59");
}

STORE_TEST(test_reader_has_a_damaged_entry_rebuilt_and_skips_a_damaged_record) {
    struct append_item victim = send_range(f, "t", 0, 70);
    send_range(f, "t", 70, 120);
    fixture_close(f);
    overwrite_file(fixture_path(f, "consumequeue/t/0/%020d", 0), 200, 60, 0x11);
    overwrite_log(f, victim.log_offset + 200, 1, '!');
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-68,70-119");
}

STORE_TEST(test_damaged_checkpoints_fall_back_on_the_older_one_and_then_the_log) {
    change_meta(f, META_PUT, META_GROUP, "g", "1");
    send_range(f, "t", 0, 100);
    fixture_close(f);
    overwrite_file(fixture_path(f, "crocket/checkpoint"), 20, 4, 0xFF);
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-99");
    fixture_kill(f);
    remove_path(fixture_path(f, "crocket"));
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-99");
    assert_groups_are(f, "g=1;");
}

STORE_TEST(test_running_into_known_damage_leaves_its_rebuild_as_it_is) {
    send_range(f, "t", 0, 40);
    fixture_close(f);
    fixture_open(f);
    struct queue *queue = store_find_queue(f->store, SLICE("t"), 0);
    queue_mark_damaged(queue, 10, 20); /* As far as the files went then. */
    queue_mark_damaged(queue, 10, TEST_ENTRIES_PER_FILE);
    assert_int_equal(queue->damaged_to, 20);
    assert_string_equal(read_all(f, "t"), "0-39");
}

/* Fills five segments, of which "a" gets the even ones and "b" the odd. */
static char *fill_two_directories(struct fixture *f) {
    char *both = mem_printf("%s/a,%s/b", f->directory, f->directory);
    fixture_close(f);
    f->options.log_paths = both;
    fixture_open(f);
    assert_int_equal(send_range(f, "t", 0, 700).log_offset / TEST_SEGMENT_SIZE, 4);
    return both;
}

static void move(const struct fixture *f, const char *from, const char *to) {
    char *path = mem_strdup(fixture_path(f, "%s", from));
    assert_int_equal(rename(path, fixture_path(f, "%s", to)), 0);
    free(path);
}

static void assert_refused(struct fixture *f, const char *cause) {
    struct store *store;
    crk_error err;
    assert_int_equal(store_open(&f->options, &store, &err), CRK_EINVAL);
    assert_contains(err.message, cause);
    assert_contains(err.message, "create an empty file 0");
    struct check_report report;
    assert_int_equal(store_repair(&f->options, &(struct check_progress){0}, &report, &err),
                     CRK_EINVAL);
    assert_contains(err.message, cause);
    check_report_free(&report);
}

STORE_TEST(test_log_directory_that_is_left_out_or_unmounted_is_refused) {
    char *both = fill_two_directories(f);
    fixture_close(f);
    f->options.log_paths = strchr(both, ',') + 1;
    assert_refused(f, "/a are missing");
    f->options.log_paths = both;
    move(f, "b", "unmounted");
    assert_refused(f, "/b are missing");
    assert_false(file_exists(fixture_path(f, "b")));
    move(f, "unmounted", "b");
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-699");
    free(both);
}

STORE_TEST(test_unmounted_directory_that_no_checkpoint_knows_is_refused) {
    char *both = fill_two_directories(f);
    fixture_kill(f);
    move(f, "b", "unmounted");
    assert_refused(f, "lacks 2 of its segments");
    move(f, "unmounted", "b");
    fixture_open(f);
    assert_string_equal(read_all(f, "t"), "0-699");
    free(both);
}

static void assert_both_ends_are_served(struct fixture *f) {
    fixture_open(f);
    const char *numbers = read_all(f, "t");
    assert_memory_equal(numbers, "0-", 2);
    assert_contains(numbers, ",");
    assert_contains(numbers, "-699");
}

STORE_TEST(test_one_missing_segment_and_a_directory_given_up_are_survived) {
    char *both = fill_two_directories(f);
    fixture_close(f);
    remove_path(fixture_path(f, "b/%020d", 3 * TEST_SEGMENT_SIZE));
    assert_both_ends_are_served(f);
    fixture_close(f);
    remove_path(fixture_path(f, "b"));
    assert_refused(f, "file 00000000000000065536 ");
    overwrite_file(fixture_path(f, "a/%020d", TEST_SEGMENT_SIZE), 0, 0, 0);
    assert_both_ends_are_served(f);
    free(both);
}

STORE_TEST(test_missing_segment_after_a_power_cut_does_not_cost_the_later_ones) {
    send_range(f, "t", 0, 700);
    fixture_kill(f);
    pretend_reboot(f);
    remove_path(fixture_path(f, "commitlog/%020d", 2 * TEST_SEGMENT_SIZE));
    assert_both_ends_are_served(f);
}

STORE_TEST(test_giving_up_a_directory_after_a_power_cut_keeps_the_other) {
    char *both = fill_two_directories(f);
    fixture_kill(f);
    overwrite_file(fixture_path(f, "a/crocket.open"), 0, 8, 'x'); /* Another boot. */
    remove_path(fixture_path(f, "b"));
    *strchr(both, ',') = '\0';
    assert_refused(f, "file 00000000000000065536 ");
    overwrite_file(fixture_path(f, "a/%020d", TEST_SEGMENT_SIZE), 0, 0, 0);
    assert_both_ends_are_served(f);
    free(both);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_kill_loses_neither_messages_nor_metadata),
        WITH_STORE(test_rebuild_takes_a_topics_own_records_whenever_its_config_was_stored),
        WITH_STORE(test_second_opener_is_refused),
        WITH_STORE(test_changed_file_size_is_refused),
        WITH_STORE(test_record_torn_in_its_properties_is_dropped),
        WITH_STORE(test_damage_in_the_middle_keeps_both_sides_at_their_offsets),
        WITH_STORE(test_gap_after_a_power_cut_ends_the_log_for_good),
        WITH_STORE(test_unfinished_segment_after_a_power_cut_is_no_gap_given_up),
        WITH_STORE(test_log_cut_below_the_checkpoint_takes_its_queues_with_it),
        WITH_STORE(test_missing_empty_and_short_files_are_mended),
        WITH_STORE(test_reader_has_a_damaged_entry_rebuilt_and_skips_a_damaged_record),
        WITH_STORE(test_damaged_checkpoints_fall_back_on_the_older_one_and_then_the_log),
        WITH_STORE(test_running_into_known_damage_leaves_its_rebuild_as_it_is),
        WITH_STORE(test_log_directory_that_is_left_out_or_unmounted_is_refused),
        WITH_STORE(test_unmounted_directory_that_no_checkpoint_knows_is_refused),
        WITH_STORE(test_one_missing_segment_and_a_directory_given_up_are_survived),
        WITH_STORE(test_missing_segment_after_a_power_cut_does_not_cost_the_later_ones),
        WITH_STORE(test_giving_up_a_directory_after_a_power_cut_keeps_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
