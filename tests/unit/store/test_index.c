#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fixture.h"
#include "store/index/internal.h"

enum { SLOTS = 7, ENTRIES = 101, KEYS_PER_MESSAGE = 2, PER_FILE = 50, PATIENT_MS = 10000 };
static const struct index_shape shape = {SLOTS, ENTRIES};

static void reopen_indexed(struct fixture *f) {
    if (f->store != NULL) fixture_close(f);
    f->options.index_slots = SLOTS;
    f->options.index_entries = ENTRIES;
    fixture_open(f);
}

/* Message n has the keys "all" and "k<n>". Returns the last one's log offset. */
static int64_t send_keyed(struct fixture *f, int first, int end) {
    int64_t offset = 0;
    for (int n = first; n < end; n++) {
        char keys[32];
        snprintf(keys, sizeof keys, "KEYS\1all k%d", n);
        struct record draft = {
            .topic = SLICE("t"), .body = SLICE("body"), .properties = slice_text(keys)};
        struct append_batch batch = {0};
        crk_error err;
        offset = store_appended_offset(f->store);
        assert_ok(append_batch_add(&batch, f->store, &draft, SLICE_NONE, false, &err), &err);
        store_append(f->store, &batch);
        assert_int_equal(batch.items[0].status, CRK_OK);
        append_batch_free(&batch);
    }
    return offset;
}

/* The number of matches, or an error's code. */
static int find(struct fixture *f, const char *key, crk_error *err) {
    struct index_query query = {.topic = SLICE("t"),
                                .key = slice_text(key),
                                .end_ms = INT64_MAX,
                                .count_max = INDEX_RESULTS_MAX,
                                .bytes_max = MIB,
                                .wait_ms = PATIENT_MS};
    struct store_reader *reader = store_reader_create(f->store, true);
    struct index_result result;
    int status = index_find(f->store, reader, &query, &result, err);
    store_reader_free(reader);
    buf_free(&result.records);
    return status != CRK_OK ? status : (int)result.count;
}

static int count(struct fixture *f, const char *key) {
    return find(f, key, &(crk_error){0});
}

/* The path of file `n` in the order of names, or NULL. Valid until the next call. */
static const char *index_file(struct fixture *f, size_t n) {
    static char path[1024];
    glob_t found = {0};
    bool exists = glob(fixture_path(f, "index/*"), 0, NULL, &found) == 0 && n < found.gl_pathc;
    if (exists) snprintf(path, sizeof path, "%s", found.gl_pathv[n]);
    globfree(&found);
    return exists ? path : NULL;
}

/* Each message is found, and the closed store's files hold each key once, in the log's order. */
static void assert_complete(struct fixture *f, int messages) {
    assert_int_equal(count(f, "all"), messages);
    for (int n = 0; n < messages; n++) {
        char key[16];
        snprintf(key, sizeof key, "k%d", n);
        assert_int_equal(count(f, key), 1);
    }
    fixture_close(f);
    int64_t entries = 0, last_offset = -1;
    for (size_t i = 0; index_file(f, i) != NULL; i++) {
        struct buf bytes = {0};
        crk_error err;
        assert_ok(file_load(index_file(f, i), MIB, &bytes, &err), &err);
        assert_int_equal(bytes.size, index_entry_at(shape, ENTRIES));
        struct index_header h = index_header_decode(&(struct cursor){buf_slice(&bytes), false});
        assert_true(h.first_offset > last_offset);
        last_offset = h.last_offset;
        entries += h.next_entry - 1;
        buf_free(&bytes);
    }
    assert_int_equal(entries, messages * KEYS_PER_MESSAGE);
}

static void fill_three_files(struct fixture *f) {
    reopen_indexed(f);
    send_keyed(f, 0, 130);
    fixture_close(f);
}

static void test_hashes_are_javas(void **state) {
    (void)state;
    assert_int_equal(index_hash(index_topic_prefix(SLICE("t")), SLICE("k")), 112668);
    assert_int_equal(index_hash(0, SLICE("payment-completed")), 475284668);
    assert_int_equal(index_hash(0, SLICE("polygenelubricants")), 0); /* Its hash is INT32_MIN. */
}

STORE_TEST(test_a_store_without_keys_has_no_index_file) {
    reopen_indexed(f);
    change_meta(f, META_PUT, META_TOPIC, "t", "{}");
    assert_int_equal(count(f, "all"), 0);
    fixture_close(f);
    assert_false(file_exists(fixture_path(f, "index")));
}

STORE_TEST(test_a_kill_neither_loses_nor_repeats_keys) {
    fill_three_files(f);
    fixture_open(f);
    send_keyed(f, 130, 260);
    assert_int_equal(count(f, "all"), 260);
    send_keyed(f, 260, 270);
    fixture_kill(f);
    fixture_open(f);
    assert_complete(f, 270);
}

STORE_TEST(test_the_open_files_slots_and_header_are_not_trusted) {
    fill_three_files(f);
    overwrite_file(index_file(f, 2), 0, (size_t)index_slot_at(SLOTS), 0x7F);
    fixture_open(f);
    assert_complete(f, 130);
}

STORE_TEST(test_a_missing_empty_short_or_garbled_file_is_rebuilt) {
    fill_three_files(f);
    for (size_t n = 0; n < 3; n++) {
        for (int harm = 0; harm < 6; harm++) {
            const char *path = index_file(f, n);
            if (harm == 0) assert_int_equal(unlink(path), 0);
            if (harm == 1 || harm == 2) assert_int_equal(truncate(path, (harm - 1) * 500L), 0);
            if (harm == 3) overwrite_file(path, 0, (size_t)index_entry_at(shape, ENTRIES), 0);
            if (harm == 4) overwrite_file(path, index_entry_at(shape, 5), 200, 0xFF);
            if (harm == 5) overwrite_file(path, index_slot_at(0), (size_t)SLOTS * 4, 0x7F);
            fixture_open(f);
            assert_complete(f, 130);
        }
    }
}

STORE_TEST(test_a_chain_that_points_at_itself_is_rebuilt) {
    fill_three_files(f);
    overwrite_file(index_file(f, 0), index_entry_at(shape, 9) + INDEX_ENTRY_SIZE - 1, 1, 9);
    fixture_open(f);
    assert_complete(f, 130);
}

STORE_TEST(test_closing_completes_a_rebuild) {
    fill_three_files(f);
    crk_error err;
    assert_ok(file_remove_tree(fixture_path(f, "index"), &err), &err);
    f->options.index_slots = f->options.index_entries = 0; /* As an offline tool opens it. */
    fixture_open(f);
    fixture_close(f);
    assert_non_null(index_file(f, 2));
    fixture_open(f);
    assert_complete(f, 130);
}

STORE_TEST(test_keys_of_a_cut_log_give_way_to_new_ones) {
    reopen_indexed(f);
    int64_t cut = send_keyed(f, 0, 71);
    send_keyed(f, 71, 130);
    int64_t end = store_appended_offset(f->store);
    fixture_close(f);
    overwrite_log(f, cut, (size_t)(end - cut), 0);
    fixture_open(f);
    assert_int_equal(count(f, "all"), 70);
    send_keyed(f, 70, 140);
    fixture_kill(f);
    fixture_open(f);
    assert_complete(f, 140);
}

STORE_TEST(test_a_full_disk_pauses_the_index_until_there_is_room) {
    reopen_indexed(f);
    const enum file_op ops[] = {FILE_OP_RESERVE, FILE_OP_WRITE};
    for (int i = 0; i < 2; i++) {
        start_failing(ops[i], "/index/", ENOSPC);
        send_keyed(f, i * 70, (i + 1) * 70);
        crk_error err;
        assert_int_equal(find(f, "all", &err), CRK_EBUSY);
        assert_non_null(strstr(err.message, "paused"));
        stop_failing();
        WAIT_UNTIL(count(f, "all") == (i + 1) * 70);
    }
    assert_complete(f, 140);
}

STORE_TEST(test_expiry_removes_whole_files_but_never_the_last) {
    reopen_indexed(f);
    int64_t in_second = send_keyed(f, 0, PER_FILE + 5);
    send_keyed(f, PER_FILE + 5, 130);
    assert_int_equal(count(f, "all"), 130);
    index_expire(f->store, in_second);
    assert_int_equal(count(f, "all"), 130 - PER_FILE);
    index_expire(f->store, INT64_MAX);
    assert_non_null(index_file(f, 0));
    assert_null(index_file(f, 1));
}

STORE_TEST(test_a_new_shape_rebuilds_the_index) {
    f->options.index_slots = 3;
    f->options.index_entries = 20;
    fixture_close(f);
    fixture_open(f);
    send_keyed(f, 0, 60);
    reopen_indexed(f);
    assert_complete(f, 60);
}

STORE_TEST(test_files_that_no_checkpoint_lists_are_recovered) {
    fill_three_files(f);
    assert_int_equal(unlink(fixture_path(f, "crocket/checkpoint")), 0);
    assert_int_equal(unlink(fixture_path(f, "crocket/checkpoint.old")), 0);
    fixture_open(f);
    assert_complete(f, 130);
}

STORE_TEST(test_the_files_of_an_imported_store_are_adopted_and_continued) {
    reopen_indexed(f);
    send_keyed(f, 0, 130);
    assert_int_equal(count(f, "all"), 130);
    chore_stop(f->store->index->chore); /* Its thread reads what the next line changes. */
    f->store->sealed_from = store_appended_offset(f->store); /* As an import leaves it. */
    fixture_close(f);
    start_failing(FILE_OP_RESIZE, "/index/", EIO); /* No file can be made again. */
    fixture_open(f);
    send_keyed(f, 130, 140);
    assert_complete(f, 140);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_hashes_are_javas),
        WITH_STORE(test_a_store_without_keys_has_no_index_file),
        WITH_STORE(test_a_kill_neither_loses_nor_repeats_keys),
        WITH_STORE(test_the_open_files_slots_and_header_are_not_trusted),
        WITH_STORE(test_a_missing_empty_short_or_garbled_file_is_rebuilt),
        WITH_STORE(test_a_chain_that_points_at_itself_is_rebuilt),
        WITH_STORE(test_closing_completes_a_rebuild),
        WITH_STORE(test_keys_of_a_cut_log_give_way_to_new_ones),
        WITH_STORE(test_a_full_disk_pauses_the_index_until_there_is_room),
        WITH_STORE(test_expiry_removes_whole_files_but_never_the_last),
        WITH_STORE(test_files_that_no_checkpoint_lists_are_recovered),
        WITH_STORE(test_the_files_of_an_imported_store_are_adopted_and_continued),
        WITH_STORE(test_a_new_shape_rebuilds_the_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
