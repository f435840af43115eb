#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "fixture.h"
#include "store/retention/retention.h"

enum { SENT = 600 }; /* Four segments. */

/* Every segment expires at once, and the machine's own disk never counts as full. */
static const struct retention_rules eager = {.reserved_ms = -1000,
                                             .hours = UINT32_MAX,
                                             .clean_percent = 100,
                                             .force_percent = 100,
                                             .full_percent = 100,
                                             .may_force = true};

static int run_round(struct fixture *f, const struct retention_rules *rules,
                     const struct retention_holder *holder) {
    struct retention *r = retention_create(f->store, rules);
    if (holder != NULL) retention_add_holder(r, holder);
    int status = retention_run_round(r, &(bool){0}, &(crk_error){0});
    retention_free(r);
    return status;
}

static struct queue *queue_of(struct fixture *f, const char *topic) {
    return store_find_queue(f->store, slice_text(topic), 0);
}

static bool has_segment(const struct fixture *f, const char *directory, int number) {
    return file_exists(fixture_path(f, "%s/%020d", directory, number * TEST_SEGMENT_SIZE));
}

static void remove_segment(const struct fixture *f, int number) {
    assert_int_equal(remove(fixture_path(f, "commitlog/%020d", number * TEST_SEGMENT_SIZE)), 0);
}

/* Sends SENT messages, and returns the first that lies in segment `number`. */
static int64_t fill(struct fixture *f, int number) {
    int64_t first = -1;
    for (int64_t i = 0; i < SENT; i++)
        if (send_range(f, "T", i, i + 1).log_offset / TEST_SEGMENT_SIZE == number && first < 0)
            first = i;
    assert_int_equal(store_appended_offset(f->store) / TEST_SEGMENT_SIZE, 3);
    return first;
}

static void assert_holds_from(struct fixture *f, int64_t first) {
    char expected[64];
    snprintf(expected, sizeof expected, "%jd-%d", (intmax_t)first, SENT - 1);
    assert_int_equal(queue_min_offset(queue_of(f, "T")), first);
    assert_string_equal(read_all(f, "T"), expected);
}

STORE_TEST(test_all_but_the_active_segment_expire_with_their_queue_files) {
    int64_t first = fill(f, 3);
    assert_int_equal(run_round(f, &eager, NULL), CRK_OK);
    assert_holds_from(f, first);
    assert_false(has_segment(f, "commitlog", 2));
    int kept = (int)first / TEST_ENTRIES_PER_FILE * TEST_ENTRIES_PER_FILE;
    assert_true(file_exists(fixture_path(f, "consumequeue/T/0/%020d", kept * 20)));
    assert_false(file_exists(
        fixture_path(f, "consumequeue/T/0/%020d", (kept - TEST_ENTRIES_PER_FILE) * 20)));
    fixture_kill(f);
    overwrite_file(fixture_path(f, "crocket/checkpoint"), 20, 4, 0xff); /* The backup will do. */
    fixture_open(f);
    assert_holds_from(f, first);
}

STORE_TEST(test_a_queue_that_has_wholly_expired_keeps_its_next_offset_and_last_file) {
    send_range(f, "Old", 0, TEST_ENTRIES_PER_FILE);
    send_range(f, "T", 0, SENT);
    assert_int_equal(run_round(f, &eager, NULL), CRK_OK);
    fixture_kill(f);
    fixture_open(f);
    assert_true(file_exists(fixture_path(f, "consumequeue/Old/0/%020d", 0)));
    assert_int_equal(queue_min_offset(queue_of(f, "Old")), TEST_ENTRIES_PER_FILE);
    assert_int_equal(send_message(f, "Old", 0, 7).queue_offset, TEST_ENTRIES_PER_FILE);
    assert_string_equal(read_all(f, "Old"), "7-7");
}

struct holding {
    int64_t needed, overruled_at, expired;
    bool ready;
};

static int64_t holding_needed(void *context) {
    return ((struct holding *)context)->needed;
}

static bool holding_let_go(void *context, int64_t log_min) {
    (void)log_min;
    return ((struct holding *)context)->ready;
}

static void holding_overruled(void *context, int64_t log_min) {
    ((struct holding *)context)->overruled_at = log_min;
}

static void holding_expired(void *context, const struct expired_range *ranges, size_t count) {
    assert_int_equal(count, 1);
    ((struct holding *)context)->expired += ranges->to - ranges->from;
}

STORE_TEST(test_a_holder_delays_expiry_until_a_shortage_overrules_it) {
    int64_t first = fill(f, 3);
    struct holding h = {.needed = TEST_SEGMENT_SIZE + 1};
    struct retention_holder holder = {holding_needed, holding_let_go, holding_overruled,
                                      holding_expired, &h};
    run_round(f, &eager, &holder);
    assert_int_equal(store_min_offset(f->store), 0);
    h.ready = true;
    run_round(f, &eager, &holder);
    assert_int_equal(store_min_offset(f->store), TEST_SEGMENT_SIZE);
    assert_int_equal(h.overruled_at, 0);
    struct retention_rules capped = eager;
    capped.size_max = 1;
    h.ready = false;
    run_round(f, &capped, &holder);
    assert_int_equal(h.overruled_at, 3 * TEST_SEGMENT_SIZE);
    assert_int_equal(h.expired, first);
    assert_holds_from(f, first);
}

STORE_TEST(test_fillers_after_the_new_min_do_not_cost_the_messages_before_them) {
    int64_t first = fill(f, 1);
    fixture_kill(f);
    remove_segment(f, 2);
    fixture_open(f);
    char *before = mem_strdup(read_all(f, "T"));
    struct holding h = {.needed = TEST_SEGMENT_SIZE};
    run_round(f, &eager, &(struct retention_holder){holding_needed, .context = &h});
    assert_int_equal(queue_min_offset(queue_of(f, "T")), first);
    assert_string_equal(strchr(read_all(f, "T"), '-'), strchr(before, '-'));
    free(before);
}

STORE_TEST(test_a_damaged_queue_entry_does_not_expire_the_messages_before_it) {
    int64_t first = fill(f, 1);
    fixture_close(f);
    overwrite_file(fixture_path(f, "consumequeue/T/0/%020d", SENT / 2 * 20), 0, 8, 0);
    fixture_open(f);
    struct holding h = {.needed = TEST_SEGMENT_SIZE};
    run_round(f, &eager, &(struct retention_holder){holding_needed, .context = &h});
    assert_int_equal(strtol(read_all(f, "T"), NULL, 10), first);
}

STORE_TEST(test_segments_that_a_crash_left_behind_stay_expired_and_go_later) {
    int64_t first = fill(f, 3);
    start_failing(FILE_OP_REMOVE, "commitlog", EIO);
    assert_int_equal(run_round(f, &eager, NULL), CRK_EIO);
    fixture_kill(f);
    fixture_open(f);
    assert_holds_from(f, first);
    assert_true(has_segment(f, "commitlog", 0));
    assert_int_equal(run_round(f, &eager, NULL), CRK_OK);
    assert_false(has_segment(f, "commitlog", 2));
}

STORE_TEST(test_the_log_follows_segments_deleted_by_hand) {
    int64_t first = fill(f, 2);
    fixture_close(f);
    remove_segment(f, 0);
    remove_segment(f, 1);
    fixture_open(f);
    assert_int_equal(store_min_offset(f->store), 2 * TEST_SEGMENT_SIZE);
    assert_holds_from(f, first);
}

STORE_TEST(test_deleting_segments_past_the_checkpoint_spares_the_rest_after_a_power_cut) {
    int64_t first = fill(f, 1);
    fixture_kill(f);
    overwrite_file(fixture_path(f, "commitlog/crocket.open"), 0, 8, 'x'); /* Another boot. */
    remove_segment(f, 0);
    fixture_open(f);
    assert_holds_from(f, first);
}

STORE_TEST(test_space_is_freed_even_if_no_checkpoint_can_be_written) {
    int64_t first = fill(f, 3);
    fixture_close(f);
    fixture_open(f);
    start_failing(FILE_OP_WRITE, "crocket/checkpoint", ENOSPC);
    assert_int_equal(run_round(f, &eager, NULL), CRK_ENOSPC);
    assert_false(has_segment(f, "commitlog", 2));
    fixture_kill(f);
    fixture_open(f);
    assert_holds_from(f, first);
}

STORE_TEST(test_segments_that_no_checkpoint_covers_stay_while_none_can_be_written) {
    fill(f, 3);
    start_failing(FILE_OP_WRITE, "crocket/checkpoint", ENOSPC);
    assert_int_equal(run_round(f, &eager, NULL), CRK_ENOSPC);
    fixture_kill(f);
    fixture_open(f);
    assert_holds_from(f, 0);
}

STORE_TEST(test_a_killed_store_opens_without_room_for_its_queues) {
    fill(f, 0);
    fixture_kill(f);
    crk_error err;
    assert_ok(file_make_directories(fixture_path(f, "consumequeue/T/0"), &err), &err);
    start_failing(FILE_OP_WRITE, "consumequeue", ENOSPC);
    fixture_open(f);
    assert_holds_from(f, 0);
}

STORE_TEST(test_sends_are_refused_while_no_segment_fits_and_resume_by_themselves) {
    crk_error err;
    int64_t sent = 0;
    start_failing(FILE_OP_RESERVE, "commitlog", ENOSPC);
    for (int status; (status = store_pressure(f->store, KIB, &err)) != CRK_ENOSPC;)
        if (status == CRK_OK) sent = send_range(f, "T", sent, sent + 1).queue_offset + 1;
    assert_non_null(strstr(err.message, "No space left"));
    assert_int_equal(strtol(read_all(f, "T") + strlen("0-"), NULL, 10), sent - 1);
    stop_failing();
    WAIT_UNTIL(store_pressure(f->store, KIB, &err) == CRK_OK);
    send_range(f, "T", sent, SENT);
    assert_holds_from(f, 0);
}

STORE_TEST(test_a_new_directory_takes_over_from_a_read_only_one_after_a_crash) {
    send_range(f, "T", 0, 10);
    fixture_kill(f);
    char *old = mem_strdup(fixture_path(f, "commitlog"));
    char *both = mem_printf("%s,%s/added", old, f->directory);
    f->options.log_paths = both;
    f->options.read_only_log_paths = old;
    fixture_open(f);
    assert_false(file_exists(fixture_path(f, "added/crocket.open")));
    send_range(f, "T", 10, SENT);
    assert_holds_from(f, 0);
    for (int number = 1; number <= 3; number++) assert_true(has_segment(f, "added", number));
    run_round(f, &eager, NULL);
    assert_false(has_segment(f, "commitlog", 0));
    fixture_close(f);
    assert_false(file_exists(fixture_path(f, "commitlog/crocket.open")));
    free(old);
    free(both);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_all_but_the_active_segment_expire_with_their_queue_files),
        WITH_STORE(test_a_queue_that_has_wholly_expired_keeps_its_next_offset_and_last_file),
        WITH_STORE(test_a_holder_delays_expiry_until_a_shortage_overrules_it),
        WITH_STORE(test_fillers_after_the_new_min_do_not_cost_the_messages_before_them),
        WITH_STORE(test_a_damaged_queue_entry_does_not_expire_the_messages_before_it),
        WITH_STORE(test_segments_that_a_crash_left_behind_stay_expired_and_go_later),
        WITH_STORE(test_the_log_follows_segments_deleted_by_hand),
        WITH_STORE(test_deleting_segments_past_the_checkpoint_spares_the_rest_after_a_power_cut),
        WITH_STORE(test_space_is_freed_even_if_no_checkpoint_can_be_written),
        WITH_STORE(test_segments_that_no_checkpoint_covers_stay_while_none_can_be_written),
        WITH_STORE(test_a_killed_store_opens_without_room_for_its_queues),
        WITH_STORE(test_sends_are_refused_while_no_segment_fits_and_resume_by_themselves),
        WITH_STORE(test_a_new_directory_takes_over_from_a_read_only_one_after_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
