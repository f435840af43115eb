#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pair.h"

static void count_call(void *count) {
    ++*(int *)count;
}

static void reopen_with_sync_flush(struct fixture *f) {
    fixture_close(f);
    f->options.sync_flush = true;
    fixture_open(f);
}

static enum probe_verdict verdict_on_end(struct fixture *of, struct fixture *judge) {
    struct log_probe probe;
    enum probe_verdict verdict;
    MUST(store_probe_last(of->store, &probe, &err));
    MUST(store_probe_compare(judge->store, &probe, &verdict, &err));
    return verdict;
}

PAIR_TEST(test_copy_derives_queues_and_metadata_across_segments_and_a_kill) {
    int calls = 0;
    store_observe_appends(c->store, count_call, &calls);
    change_meta(f, META_PUT, META_GROUP, "G", "one");
    send_range(f, "T", 0, 400);
    copy_all(f, c);
    assert_true(calls > 0);
    fixture_kill(c);
    fixture_open(c);
    assert_true(store_may_have_lost_tail(c->store));
    assert_string_equal(read_all(c, "T"), "0-399");
    assert_string_equal(meta_of(c, META_GROUP, "G"), "one@0");
    assert_int_equal(verdict_on_end(c, f), PROBE_SAME);
    fixture_close(c);
    fixture_open(c);
    assert_false(store_may_have_lost_tail(c->store));
}

PAIR_TEST(test_roles_swap_back_and_forth_while_open) {
    reopen_with_sync_flush(c);
    for (int64_t round = 0; round < 4; round++) {
        struct fixture *writer = round % 2 == 0 ? f : c, *copy = round % 2 == 0 ? c : f;
        MUST(store_begin_writing(writer->store, &err));
        assert_int_equal(send_message(copy, "T", 0, 0).status, CRK_EREADONLY);
        assert_int_equal(store_pressure(copy->store, 1, &(crk_error){0}), CRK_EREADONLY);
        change_meta(writer, META_PUT, META_TOPIC, "Brief", "");
        assert_int_equal(send_range(writer, "Brief", 0, 1).queue_offset, round == 2);
        if (round % 2 == 0) change_meta(writer, META_DELETE, META_TOPIC, "Brief", "");
        int64_t end = round * 100 + 100;
        assert_int_equal(send_range(writer, "T", end - 100, end).queue_offset, end - 1);
        store_stop_writing(writer->store);
        copy_all(writer, copy);
    }
    MUST(store_flush(c->store, &err)); /* Its last messages are readable only once synced. */
    assert_string_equal(read_all(f, "T"), "0-399");
    assert_string_equal(read_all(c, "T"), "0-399");
    assert_int_equal(store_lineage(c->store), store_lineage(f->store));
}

static void *send_many(void *f) {
    send_range(f, "T", 0, 1000);
    return NULL;
}

PAIR_TEST(test_feed_keeps_up_with_a_writer_on_another_thread) {
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, send_many, f), 0);
    seed_from(f, c);
    WAIT_UNTIL(
        (copy_all(f, c), queue_max_offset(store_find_queue(c->store, SLICE("T"), 0)) == 1000));
    pthread_join(writer, NULL);
    assert_string_equal(read_all(c, "T"), "0-999");
}

PAIR_TEST(test_bytes_cut_anywhere_are_taken_as_whole_records) {
    send_range(f, "T", 0, 400);
    struct store_feed *feed = store_feed_create(f->store);
    uint64_t seed = 1;
    for (int64_t at; (at = store_appended_offset(c->store)) < store_appended_offset(f->store);) {
        struct log_extent extent;
        size_t taken;
        MUST(store_feed_bytes(feed, at, 1 + unit_random_below(&seed, 2000), &extent, &err));
        uint8_t first;
        assert_int_equal(pread(extent.fd, &first, 1, extent.file_position), 1);
        assert_int_equal(first, extent.bytes.data[0]);
        MUST(store_copy(c->store, at, extent.bytes, &taken, &err));
        store_feed_release(feed);
    }
    store_feed_free(feed);
    assert_string_equal(read_all(c, "T"), "0-399");
}

PAIR_TEST(test_no_changed_byte_is_ever_copied) {
    send_range(f, "T", 0, 100);
    struct store_feed *feed = store_feed_create(f->store);
    uint64_t seed = 2;
    int refusals = 0;
    for (int64_t at; (at = store_appended_offset(c->store)) < store_appended_offset(f->store);) {
        struct log_extent extent;
        size_t size, taken;
        MUST(store_feed_records(feed, at, 1000, &extent, &err));
        uint8_t *bytes = unit_mutate(&seed, extent.bytes, &size);
        int status = store_copy(c->store, at, slice_of(bytes, size), &taken, &(crk_error){0});
        assert_true(status == CRK_OK || status == CRK_ECORRUPT);
        assert_int_equal(memcmp(bytes, extent.bytes.data, taken), 0);
        refusals += status == CRK_ECORRUPT;
        free(bytes);
    }
    store_feed_free(feed);
    assert_true(refusals > 0);
    assert_string_equal(read_all(c, "T"), "0-99");
}

PAIR_TEST(test_copy_goes_on_after_a_full_disk_and_refuses_other_offsets) {
    send_range(f, "T", 0, 3);
    struct store_feed *feed = store_feed_create(f->store);
    struct log_extent extent;
    size_t taken;
    MUST(store_feed_records(feed, 0, MIB, &extent, &err));
    crk_error cause;
    assert_int_equal(store_copy(c->store, 8, extent.bytes, &taken, &cause), CRK_EINVAL);
    start_failing(FILE_OP_WRITE, c->directory, ENOSPC);
    assert_int_equal(store_copy(c->store, 0, extent.bytes, &taken, &cause), CRK_ENOSPC);
    stop_failing();
    assert_int_equal(taken, 0);
    store_feed_free(feed);
    copy_all(f, c);
    assert_string_equal(read_all(c, "T"), "0-2");
}

PAIR_TEST(test_damage_and_a_missing_segment_are_copied_as_such) {
    reopen_with_sync_flush(c);
    struct append_item hurt = send_range(f, "T", 0, 11);
    send_range(f, "T", 11, 400);
    fixture_close(f);
    overwrite_log(f, hurt.log_offset + 100, 10, 0xFF);
    assert_int_equal(remove(fixture_path(f, "commitlog/%020d", TEST_SEGMENT_SIZE)), 0);
    fixture_open(f);
    char *kept = mem_strdup(read_all(f, "T"));
    assert_contains(kept, "0-9,11-");
    copy_all(f, c);
    assert_string_equal(read_all(c, "T"), kept);
    fixture_kill(c);
    fixture_open(c);
    assert_string_equal(read_all(c, "T"), kept);
    assert_int_equal(verdict_on_end(c, f), PROBE_SAME);
    free(kept);
}

PAIR_TEST(test_probes_tell_ahead_diverged_and_expired) {
    struct append_item common = send_range(f, "T", 0, 10);
    copy_all(f, c);
    MUST(store_begin_writing(c->store, &err));
    send_range(c, "T", 500, 501);
    assert_int_equal(verdict_on_end(c, f), PROBE_BEYOND_END);
    send_range(f, "T", 10, 400);
    assert_int_equal(verdict_on_end(c, f), PROBE_DIFFERENT);
    struct log_probe probe;
    MUST(store_probe_from(c->store, common.log_offset - 50, &probe, &err));
    assert_int_equal(probe.offset, common.log_offset);
    MUST(store_probe_from(c->store, store_appended_offset(c->store) - 50, &probe, &err));
    assert_int_equal(probe.offset, -1);
    expire_all(f);
    assert_int_equal(verdict_on_end(c, f), PROBE_EXPIRED);
    struct store_feed *feed = store_feed_create(f->store);
    assert_int_equal(store_feed_records(feed, 0, MIB, &(struct log_extent){0}, &(crk_error){0}),
                     CRK_ENOTFOUND);
    store_feed_free(feed);
}

PAIR_TEST(test_blank_marker_that_the_original_lost_is_a_divergence) {
    int64_t marker_at = 0;
    for (int64_t i = 0; store_appended_offset(f->store) < TEST_SEGMENT_SIZE; i++) {
        marker_at = store_appended_offset(f->store);
        send_range(f, "T", i, i + 1);
    }
    copy_until(f, c, TEST_SEGMENT_SIZE);
    assert_int_equal(verdict_on_end(c, f), PROBE_SAME);
    fixture_kill(f);
    overwrite_log(f, marker_at, 8, 0);
    overwrite_log(f, TEST_SEGMENT_SIZE, KIB, 0);
    fixture_open(f);
    change_meta(f, META_PUT, META_GROUP, "G", "");
    assert_true(store_appended_offset(f->store) < TEST_SEGMENT_SIZE);
    send_range(f, "T", 0, 5);
    assert_int_equal(verdict_on_end(c, f), PROBE_DIFFERENT);
}

PAIR_TEST(test_wipe_keeps_the_saved_tail_and_is_finished_by_the_next_start) {
    struct append_item last = send_range(f, "T", 0, 200);
    change_meta(f, META_PUT, META_GROUP, "G", "");
    int64_t tail_size = store_appended_offset(f->store) - last.log_offset, size = 0;
    copy_all(f, c);
    char *path = mem_strdup(fixture_path(c, "crocket/diverged/tail"));
    MUST(store_save_tail(c->store, last.log_offset, path, &err));
    assert_int_equal(store_save_tail(c->store, 0, path, &(crk_error){0}), CRK_EINVAL);
    fixture_close(c);
    start_failing(FILE_OP_REMOVE, "commitlog", EIO);
    assert_int_equal(store_wipe(&c->options, &(crk_error){0}), CRK_EIO);
    stop_failing();
    fixture_open(c);
    assert_true(store_is_empty(c->store));
    assert_false(store_needs_import(c->store));
    assert_string_equal(meta_of(c, META_GROUP, "G"), "none");
    MUST(file_size_at(path, &size, &err));
    assert_int_equal(size, tail_size);
    free(path);
    copy_all(f, c);
    assert_string_equal(read_all(c, "T"), "0-199");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PAIR(test_copy_derives_queues_and_metadata_across_segments_and_a_kill),
        WITH_PAIR(test_roles_swap_back_and_forth_while_open),
        WITH_PAIR(test_feed_keeps_up_with_a_writer_on_another_thread),
        WITH_PAIR(test_bytes_cut_anywhere_are_taken_as_whole_records),
        WITH_PAIR(test_no_changed_byte_is_ever_copied),
        WITH_PAIR(test_copy_goes_on_after_a_full_disk_and_refuses_other_offsets),
        WITH_PAIR(test_damage_and_a_missing_segment_are_copied_as_such),
        WITH_PAIR(test_probes_tell_ahead_diverged_and_expired),
        WITH_PAIR(test_blank_marker_that_the_original_lost_is_a_divergence),
        WITH_PAIR(test_wipe_keeps_the_saved_tail_and_is_finished_by_the_next_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
