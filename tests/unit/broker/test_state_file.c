/* The file in which a member of a failover group keeps its ballot and its record. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/failover/state_file.h"
#include "common/base/checksum.h"
#include "common/base/file.h"
#include "unit.h"

static struct {
    char root[64], path[96];
    struct state_file *file;
    struct saved_state saved;
    int calls_left;
} rig;

static crk_error err;

static void close_file(void) {
    state_file_close(rig.file);
    rig.file = NULL;
    buf_free(&rig.saved.record);
}

static int open_as(const char *group, const char *members, int self) {
    struct peers peers;
    close_file();
    assert_ok(peers_parse(slice_text(members), &peers, &err), &err);
    peers.self = self;
    return state_file_open(rig.root, group, &peers, &rig.file, &rig.saved, &err);
}

#define MEMBERS "n0-a:1;n1-b:1;n2-c:1"

static void expect_on_disk(uint64_t term, int vote, const char *record, bool damaged) {
    assert_ok(open_as("g", MEMBERS, 1), &err);
    assert_int_equal(rig.saved.ballot.term, term);
    assert_int_equal(rig.saved.ballot.vote, vote);
    assert_slice_is(buf_slice(&rig.saved.record), record);
    assert_int_equal(rig.saved.damaged, damaged);
}

static int set_up(void **state) {
    (void)state;
    strcpy(rig.root, "/tmp/crocket-state-XXXXXX");
    assert_non_null(mkdtemp(rig.root));
    snprintf(rig.path, sizeof rig.path, "%s/crocket", rig.root);
    assert_ok(file_make_directories(rig.path, &err), &err);
    snprintf(rig.path, sizeof rig.path, "%s/crocket/failover", rig.root);
    expect_on_disk(0, ELECTION_NOBODY, "", false);
    assert_false(state_file_exists(rig.root));
    assert_ok(state_file_save_ballot(rig.file, (struct ballot){7, 2}, &err), &err);
    assert_ok(state_file_save_record(rig.file, SLICE("old"), &err), &err);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    file_set_hooks(NULL);
    close_file();
    return file_remove_tree(rig.root, &err);
}

static struct buf content(void) {
    struct buf bytes = {0};
    assert_ok(file_load(rig.path, MIB, &bytes, &err), &err);
    return bytes;
}

static void overwrite(struct slice bytes) {
    FILE *file = fopen(rig.path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, file), bytes.size);
    assert_int_equal(fclose(file), 0);
}

static void overwrite_with_checksum(uint8_t *bytes, size_t size) {
    if (size >= 4) store_be32(bytes + size - 4, checksum_crc32(slice_of(bytes, size - 4)));
    overwrite(slice_of(bytes, size));
}

TEST(test_each_part_survives_a_save_of_the_other) {
    assert_true(state_file_exists(rig.root));
    expect_on_disk(7, 2, "old", false);
    assert_ok(state_file_save_ballot(rig.file, (struct ballot){8, ELECTION_NOBODY}, &err), &err);
    expect_on_disk(8, ELECTION_NOBODY, "old", false);
    assert_ok(state_file_save_record(rig.file, SLICE("newer"), &err), &err);
    expect_on_disk(8, ELECTION_NOBODY, "newer", false);
}

TEST(test_format_stays_as_it_was_first_written) {
    struct buf bytes = content();
    struct slice expected = SLICE("CRKGROUP\0\1\0\1g\0\10n0;n1;n2\0\2n1"
                                  "\0\0\0\0\0\0\0\7\3\0\0\0\0\3old");
    assert_int_equal(bytes.size, expected.size + 4);
    assert_true(slice_starts_with(buf_slice(&bytes), expected));
    buf_free(&bytes);
}

TEST(test_addresses_may_change_but_not_group_members_or_own_id) {
    assert_ok(open_as("g", "n2-x:5;n1-y:5;n0-z:5", 1), &err);
    assert_int_equal(open_as("h", MEMBERS, 1), CRK_EINVAL);
    assert_contains(err.message, "dLegerGroup \"g\", not \"h\"");
    assert_int_equal(open_as("g", MEMBERS ";n3-d:1;n4-e:1", 1), CRK_EINVAL);
    assert_contains(err.message, "\"n0;n1;n2\", not \"n0;n1;n2;n3;n4\"");
    assert_int_equal(open_as("g", MEMBERS, 0), CRK_EINVAL);
    assert_contains(err.message, "dLegerSelfId \"n1\", not \"n0\"");
}

TEST(test_later_version_is_refused_and_later_fields_are_ignored) {
    struct buf bytes = content();
    buf_add_text(&bytes, "later");
    overwrite_with_checksum(bytes.data, bytes.size);
    expect_on_disk(7, 2, "old", false);
    bytes.data[9]++;
    overwrite_with_checksum(bytes.data, bytes.size);
    assert_int_equal(open_as("g", MEMBERS, 1), CRK_ENOTSUP);
    buf_free(&bytes);
}

TEST(test_damage_anywhere_is_reported_until_a_record_is_saved) {
    struct buf bytes = content();
    for (size_t i = 0; i < bytes.size; i++) {
        overwrite(slice_of(bytes.data, i));
        expect_on_disk(0, ELECTION_NOBODY, "", true);
        bytes.data[i] ^= 2;
        overwrite(buf_slice(&bytes));
        expect_on_disk(0, ELECTION_NOBODY, "", true);
        bytes.data[i] ^= 2;
    }
    assert_ok(state_file_save_ballot(rig.file, (struct ballot){9, 0}, &err), &err);
    expect_on_disk(9, 0, "", true);
    assert_ok(state_file_save_record(rig.file, SLICE("new"), &err), &err);
    expect_on_disk(9, 0, "new", false);
    buf_free(&bytes);
}

TEST(test_any_file_that_is_taken_has_a_possible_ballot) {
    struct buf bytes = content();
    uint64_t seed = 1;
    int taken = 0;
    for (int round = 0; round < 500; round++) {
        size_t size;
        uint8_t *changed = unit_mutate(&seed, buf_slice(&bytes), &size);
        overwrite_with_checksum(changed, size);
        free(changed);
        if (open_as("g", MEMBERS, 1) != CRK_OK) continue;
        assert_true(rig.saved.ballot.term <= ELECTION_TERM_MAX);
        assert_in_range(rig.saved.ballot.vote + 1, 0, 3);
        taken += !rig.saved.damaged;
    }
    assert_in_range(taken, 5, 495);
    buf_free(&bytes);
}

static int fail_one_call(const struct file_call *call) {
    (void)call;
    return rig.calls_left-- == 0 ? EIO : 0;
}

static const struct file_hooks failing = {.before = fail_one_call};

TEST(test_record_that_could_not_be_saved_does_not_come_with_the_next_ballot) {
    for (int call = 0;; call++) {
        rig.calls_left = call;
        file_set_hooks(&failing);
        int status = state_file_save_record(rig.file, SLICE("new"), &err);
        file_set_hooks(NULL);
        assert_ok(state_file_save_ballot(rig.file, (struct ballot){8, 0}, &err), &err);
        expect_on_disk(8, 0, status == CRK_OK ? "new" : "old", false);
        assert_int_equal(status == CRK_OK, rig.calls_left >= 0);
        if (status == CRK_OK) break;
    }
}

TEST(test_unreadable_file_is_an_error_and_no_blank_state) {
    rig.calls_left = 0;
    file_set_hooks(&failing);
    assert_int_equal(open_as("g", MEMBERS, 1), CRK_EIO);
}

#define WITH_FILE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_FILE(test_each_part_survives_a_save_of_the_other),
        WITH_FILE(test_format_stays_as_it_was_first_written),
        WITH_FILE(test_addresses_may_change_but_not_group_members_or_own_id),
        WITH_FILE(test_later_version_is_refused_and_later_fields_are_ignored),
        WITH_FILE(test_damage_anywhere_is_reported_until_a_record_is_saved),
        WITH_FILE(test_any_file_that_is_taken_has_a_possible_ballot),
        WITH_FILE(test_record_that_could_not_be_saved_does_not_come_with_the_next_ballot),
        WITH_FILE(test_unreadable_file_is_an_error_and_no_blank_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
