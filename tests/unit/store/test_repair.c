#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "fixture.h"
#include "store/check/check.h"

enum { MESSAGE_COUNT = 600, QUEUE_COUNT = 3, SEED_COUNT = 40 };

static const struct check_progress silent = {0};

/* Message n is at offset n / QUEUE_COUNT of queue n % QUEUE_COUNT. */
static struct place {
    int64_t from, to;
    bool hurt;
} places[MESSAGE_COUNT];

static void fill(struct fixture *f) {
    for (int n = 0; n < MESSAGE_COUNT; n++) {
        struct append_item item = send_message(f, "t", n % QUEUE_COUNT, n);
        assert_int_equal(item.status, CRK_OK);
        places[n] = (struct place){item.log_offset, store_appended_offset(f->store), false};
    }
}

static void note_hurt(int64_t from, int64_t to) {
    for (int n = 0; n < MESSAGE_COUNT; n++)
        places[n].hurt |= places[n].from < to && places[n].to > from;
}

static void hurt(const struct fixture *f, int64_t from, int64_t size, uint8_t byte) {
    size = MIN(size, TEST_SEGMENT_SIZE - from % TEST_SEGMENT_SIZE);
    overwrite_log(f, from, (size_t)size, byte);
    note_hurt(from, from + size);
}

/* A negative size removes the segment. */
static void cut_segment(const struct fixture *f, int64_t number, int64_t size) {
    int64_t base = number * TEST_SEGMENT_SIZE;
    const char *path = fixture_path(f, "commitlog/%020jd", (intmax_t)base);
    assert_int_equal(size < 0 ? unlink(path) : truncate(path, size), 0);
    note_hurt(base + MAX(size, 0), base + TEST_SEGMENT_SIZE);
}

/* The findings that are damage, one a line. Valid until the next call. */
static const char *check(const struct fixture *f) {
    static struct buf text;
    struct check_report report;
    crk_error err;
    assert_ok(store_check(&f->options, &silent, &report, &err), &err);
    text.size = 0;
    for (size_t i = 0; i < report.count; i++)
        if (report.findings[i].kind != FINDING_NOTE)
            buf_printf(&text, "%s\n", report.findings[i].text);
    check_report_free(&report);
    return buf_text(&text);
}

static int try_repair(const struct fixture *f, crk_error *err) {
    struct check_report report;
    int status = store_repair(&f->options, &silent, &report, err);
    check_report_free(&report);
    return status;
}

static void repair_and_verify(struct fixture *f) {
    crk_error err;
    assert_ok(try_repair(f, &err), &err);
    assert_string_equal(check(f), "");
    fixture_open(f);
    struct store_reader *reader = store_reader_create(f->store, true);
    for (int n = 0; n < MESSAGE_COUNT; n++) {
        struct record record;
        int status = store_read_one(reader, store_find_queue(f->store, SLICE("t"), n % QUEUE_COUNT),
                                    n / QUEUE_COUNT, &record, &err);
        if (places[n].hurt && status == CRK_ENOTFOUND) continue;
        assert_ok(status, &err);
        assert_int_equal(message_number(record.bytes), n);
        assert_int_equal(record.log_offset, places[n].from);
    }
    store_reader_free(reader);
    fixture_close(f);
}

STORE_TEST(test_an_unclean_stop_with_a_torn_record_is_no_damage) {
    fill(f);
    fixture_kill(f);
    hurt(f, places[MESSAGE_COUNT - 1].to - 200, 200, 0);
    assert_string_equal(check(f), "");
}

STORE_TEST(test_a_lost_range_is_reported_with_its_queues_and_offsets) {
    fill(f);
    fixture_close(f);
    hurt(f, places[30].from, places[33].to - places[30].from, 0xEE);
    char *wanted = mem_printf("log offsets %jd to %jd (%jd bytes) are lost\n"
                              "queue 0 of t: offsets 10 to 11\n"
                              "queue 1 of t: offsets 10 to 10\n"
                              "queue 2 of t: offsets 10 to 10\n",
                              (intmax_t)places[30].from, (intmax_t)places[33].to - 1,
                              (intmax_t)(places[33].to - places[30].from));
    assert_string_equal(check(f), wanted);
    free(wanted);
    repair_and_verify(f);
}

STORE_TEST(test_a_wrong_tags_code_is_found_and_mended) {
    fill(f);
    fixture_close(f);
    overwrite_file(fixture_path(f, "consumequeue/t/1/%020d", 0), 7 * 20 + 18, 1, 0x55);
    assert_string_equal(check(f),
                        "queue 1 of t: 1 entries among offsets 7 to 7 do not match the log\n");
    repair_and_verify(f);
}

STORE_TEST(test_a_damaged_blank_marker_costs_no_message) {
    fill(f);
    fixture_close(f);
    int last = 0;
    while (places[last + 1].from < TEST_SEGMENT_SIZE) last++;
    hurt(f, places[last].to, 8, 0);
    assert_non_null(strstr(check(f), "are lost"));
    repair_and_verify(f);
}

STORE_TEST(test_a_length_that_points_past_the_end_costs_only_its_record) {
    fill(f);
    fixture_close(f);
    hurt(f, places[MESSAGE_COUNT - 5].from + 2, 1, 0x0F);
    repair_and_verify(f);
}

STORE_TEST(test_a_lost_end_keeps_its_offsets_taken) {
    fill(f);
    fixture_close(f);
    hurt(f, places[MESSAGE_COUNT - 4].from, TEST_SEGMENT_SIZE, 0);
    repair_and_verify(f);
    fixture_open(f);
    assert_int_equal(send_message(f, "t", 0, 0).queue_offset, MESSAGE_COUNT / QUEUE_COUNT);
}

STORE_TEST(test_repair_opens_a_store_without_checkpoints_or_a_start) {
    fill(f);
    fixture_close(f);
    fixture_open(f);
    fixture_kill(f);
    cut_segment(f, 0, -1);
    unlink(fixture_path(f, "crocket/checkpoint"));
    unlink(fixture_path(f, "crocket/checkpoint.old"));
    crk_error err;
    assert_int_equal(store_open(&f->options, &f->store, &err), CRK_ECORRUPT);
    assert_non_null(strstr(err.message, "repairStore"));
    repair_and_verify(f);
    fixture_open(f);
    assert_true(store_needs_import(f->store));
}

static void hurt_at_random(const struct fixture *f, unsigned *seed) {
    for (int count = 1 + rand_r(seed) % 5; count > 0; count--) {
        int64_t from = rand_r(seed) % places[MESSAGE_COUNT - 1].to;
        int64_t size = 1 + rand_r(seed) % (rand_r(seed) % 2 == 0 ? 4 : 9000);
        hurt(f, from, size, rand_r(seed) % 3 == 0 ? 0 : (uint8_t)rand_r(seed));
    }
    int choice = rand_r(seed) % 6, segment = 1 + rand_r(seed) % 3;
    if (choice == 0) cut_segment(f, segment, -1);
    if (choice == 1) cut_segment(f, segment, rand_r(seed) % TEST_SEGMENT_SIZE);
    if (choice == 2) overwrite_file(fixture_path(f, "crocket/checkpoint"), 20, 4, 0xAB);
    const char *queue_file = fixture_path(f, "consumequeue/t/%d/%020d", segment - 1, 1000);
    if (choice == 3) unlink(queue_file);
    if (choice == 4 && file_exists(queue_file))
        overwrite_file(queue_file, rand_r(seed) % 900, 100, (uint8_t)rand_r(seed));
}

static void start_afresh(struct fixture *f) {
    crk_error err;
    assert_ok(file_remove_tree(f->directory, &err), &err);
    fixture_open(f);
}

STORE_TEST(test_random_damage_costs_only_the_messages_that_it_touches) {
    for (unsigned round = 0; round < SEED_COUNT; round++) {
        unsigned seed = round;
        if (round > 0) start_afresh(f);
        fill(f);
        (round % 3 == 0 ? fixture_kill : fixture_close)(f);
        hurt_at_random(f, &seed);
        repair_and_verify(f);
    }
}

static _Atomic int changes_left;

static int stop_after_some_changes(const struct file_call *call) {
    bool changes = call->op == FILE_OP_WRITE || call->op == FILE_OP_RENAME ||
                   call->op == FILE_OP_REMOVE || call->op == FILE_OP_RESERVE;
    return (changes ? --changes_left : changes_left) < 0 ? EIO : 0;
}

STORE_TEST(test_a_repair_that_is_interrupted_anywhere_can_be_run_again) {
    static const struct file_hooks hooks = {.before = stop_after_some_changes};
    for (int allowed = 0, status = CRK_EIO; status != CRK_OK; allowed++) {
        if (allowed > 0) start_afresh(f);
        fill(f);
        fixture_close(f);
        hurt(f, places[20].from + 100, 900, 0xEE);
        cut_segment(f, 2, -1);
        changes_left = allowed;
        file_set_hooks(&hooks);
        status = try_repair(f, &(crk_error){0});
        stop_failing();
        repair_and_verify(f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_an_unclean_stop_with_a_torn_record_is_no_damage),
        WITH_STORE(test_a_lost_range_is_reported_with_its_queues_and_offsets),
        WITH_STORE(test_a_wrong_tags_code_is_found_and_mended),
        WITH_STORE(test_a_damaged_blank_marker_costs_no_message),
        WITH_STORE(test_a_length_that_points_past_the_end_costs_only_its_record),
        WITH_STORE(test_a_lost_end_keeps_its_offsets_taken),
        WITH_STORE(test_repair_opens_a_store_without_checkpoints_or_a_start),
        WITH_STORE(test_random_damage_costs_only_the_messages_that_it_touches),
        WITH_STORE(test_a_repair_that_is_interrupted_anywhere_can_be_run_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
