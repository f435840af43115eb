#include "broker/offsets/tally.h"
#include "unit.h"

static const struct offset_limits roomy = {100, 1000};

static enum commit_outcome commit(struct offset_table *table, const char *topic, int64_t generation,
                                  int32_t queue, int64_t offset) {
    struct offset_key key = {SLICE("g"), slice_text(topic), generation, queue};
    return offset_table_commit(table, &key, offset, 0);
}

static int64_t find(struct offset_table *table, const char *topic, int64_t generation,
                    int32_t queue) {
    struct offset_key key = {SLICE("g"), slice_text(topic), generation, queue};
    int64_t offset;
    return offset_table_find(table, &key, &offset) ? offset : OFFSET_NONE;
}

static bool collects_anything(struct offset_table *table) {
    struct meta_batch batch = {0};
    offset_table_collect(table, &batch);
    bool any = batch.changes.size > 0;
    buf_free(&batch.changes);
    return any;
}

static bool saves_anything(struct offset_table *table) {
    bool any = collects_anything(table);
    offset_table_settle(table, true);
    return any;
}

static bool clear(void *context, struct slice topic, struct slice group, struct offset_row *row) {
    (void)context, (void)topic, (void)group;
    offset_row_clear(row);
    return true;
}

TEST(test_only_changes_are_saved) {
    struct offset_table *table = offset_table_create(roomy);
    assert_int_equal(commit(table, "t", 1, 3, 0), COMMIT_FIRST);
    assert_int_equal(commit(table, "t", 1, 3, 5), COMMIT_MOVED);
    assert_int_equal(find(table, "t", 1, 2), OFFSET_NONE);
    assert_true(saves_anything(table));
    assert_int_equal(commit(table, "t", 1, 3, 5), COMMIT_UNCHANGED);
    assert_false(saves_anything(table));
    assert_int_equal(commit(table, "t", 1, 3, 4), COMMIT_UNSAVED);
    assert_int_equal(commit(table, "t", 1, 2, 9), COMMIT_FIRST);
    assert_int_equal(find(table, "t", 1, 3), 4);
    offset_table_free(table);
}

TEST(test_a_failed_save_and_a_commit_during_a_save_are_saved_next) {
    struct offset_table *table = offset_table_create(roomy);
    commit(table, "t", 1, 0, 1);
    assert_true(collects_anything(table));
    offset_table_settle(table, false);
    assert_true(collects_anything(table));
    assert_int_equal(commit(table, "t", 1, 0, 2), COMMIT_UNSAVED);
    offset_table_settle(table, true);
    assert_true(saves_anything(table));
    assert_false(saves_anything(table));
    offset_table_free(table);
}

TEST(test_a_new_generation_inherits_nothing_and_ignores_late_commits) {
    struct offset_table *table = offset_table_create(roomy);
    commit(table, "t", 1, 0, 100);
    commit(table, "t", 1, 1, 100);
    assert_int_equal(find(table, "t", 2, 0), OFFSET_NONE);
    assert_int_equal(commit(table, "t", 2, 0, 5), COMMIT_FIRST);
    assert_int_equal(commit(table, "t", 1, 0, 101), COMMIT_UNCHANGED);
    assert_int_equal(find(table, "t", 2, 0), 5);
    assert_int_equal(find(table, "t", 2, 1), OFFSET_NONE);
    offset_table_free(table);
}

TEST(test_a_full_table_keeps_its_rows_and_regains_room_by_deletion) {
    struct offset_table *table = offset_table_create((struct offset_limits){2, 8});
    assert_int_equal(commit(table, "a", 1, 6, 1), COMMIT_FIRST);
    assert_int_equal(commit(table, "b", 1, 1, 1), COMMIT_TABLE_FULL);
    assert_int_equal(commit(table, "b", 1, 0, 1), COMMIT_FIRST);
    assert_int_equal(commit(table, "a", 1, 6, 2), COMMIT_MOVED);
    offset_table_visit(table, SLICE("a"), SLICE_NONE, clear, NULL);
    assert_int_equal(commit(table, "c", 1, 0, 1), COMMIT_TABLE_FULL);
    assert_true(saves_anything(table));
    assert_int_equal(commit(table, "c", 1, 6, 1), COMMIT_FIRST);
    assert_int_equal(find(table, "b", 1, 0), 1);
    offset_table_free(table);
}

TEST(test_a_stored_row_keeps_its_format) {
    struct slice stored = SLICE("\1"
                                "\0\0\0\0\0\0\0\7"
                                "\0\2"
                                "\0\0\0\1\0\0\0\0");
    struct offset_table *table = offset_table_create(roomy);
    struct tally *tally = tally_create("unused", table);
    assert_false(tally_take_row(tally, SLICE("t"), stored));
    assert_false(tally_take_row(tally, SLICE("t@g"), slice_of(stored.data, stored.size - 1)));
    assert_true(tally_take_row(tally, SLICE("t@g"), stored));
    assert_int_equal(find(table, "t", 7, 2), INT64_C(1) << 32);
    assert_false(saves_anything(table));
    tally_free(tally);
    offset_table_free(table);
}

TEST(test_rows_survive_encoding_and_damage_is_never_fatal) {
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct offset_row row = {.generation = (int64_t)unit_random(&seed)}, back = {0};
        for (size_t left = 1 + unit_random_below(&seed, 8); left > 0; left--)
            offset_row_set(&row, (int32_t)unit_random_below(&seed, 300),
                           (int64_t)(unit_random(&seed) >> 1));
        struct buf bytes = {0};
        offset_row_encode(&row, &bytes);
        assert_true(offset_row_decode(buf_slice(&bytes), &back));
        assert_int_equal(back.generation, row.generation);
        assert_int_equal(back.count, row.count);
        assert_memory_equal(back.offsets, row.offsets, row.count * sizeof *row.offsets);
        offset_row_clear(&back);
        bytes.data[unit_random_below(&seed, bytes.size)] = (uint8_t)unit_random(&seed);
        bool decoded = offset_row_decode(
            slice_of(bytes.data, unit_random_below(&seed, bytes.size + 1)), &back);
        assert_int_equal(decoded, back.count > 0);
        offset_row_clear(&back);
        offset_row_clear(&row);
        buf_free(&bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_changes_are_saved),
        cmocka_unit_test(test_a_failed_save_and_a_commit_during_a_save_are_saved_next),
        cmocka_unit_test(test_a_new_generation_inherits_nothing_and_ignores_late_commits),
        cmocka_unit_test(test_a_full_table_keeps_its_rows_and_regains_room_by_deletion),
        cmocka_unit_test(test_a_stored_row_keeps_its_format),
        cmocka_unit_test(test_rows_survive_encoding_and_damage_is_never_fatal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
