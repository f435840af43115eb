#include "broker/offsets/tally.h"
#include "unit.h"

enum { GENERATION = 7, EPOCH = 20, RESET_EPOCH = 23, OTHER_EPOCH = 24, FAR = 1000 };

static const struct offset_key key = {
    {(const uint8_t *)"g", 1}, {(const uint8_t *)"t", 1}, GENERATION, 0};

static struct offset_row row_at(int64_t epoch, int64_t offset) {
    struct offset_row row = {.generation = GENERATION, .epoch = epoch};
    if (offset != OFFSET_NONE) offset_row_set(&row, 0, offset);
    return row;
}

/* Where the master ends up, for a consumer that went from `base` to 50 at the slave. */
static int64_t merged(int64_t epoch, int64_t base, struct offset_row row) {
    struct progress progress = {.made = {.generation = GENERATION, .epoch = epoch}};
    progress_note(&progress, 0, base, 40);
    progress_note(&progress, 0, 40, 50);
    progress_merge(&progress, &row);
    int64_t offset = offset_row_get(&row, 0);
    progress_clear(&progress);
    offset_row_clear(&row);
    return offset;
}

TEST(test_the_higher_offset_counts) {
    assert_int_equal(merged(EPOCH, 10, row_at(EPOCH, 10)), 50);
    assert_int_equal(merged(EPOCH, 10, row_at(EPOCH, 30)), 50);
    assert_int_equal(merged(EPOCH, 10, row_at(EPOCH, 60)), 60);
    assert_int_equal(merged(ROW_EPOCH_UNSAVED, OFFSET_NONE, row_at(0, OFFSET_NONE)), 50);
    assert_int_equal(merged(ROW_EPOCH_UNSAVED, OFFSET_NONE, row_at(EPOCH, 5)), 50);
}

TEST(test_resets_deletions_and_moves_back_win) {
    assert_int_equal(merged(EPOCH, 10, row_at(RESET_EPOCH, 10)), 10);
    assert_int_equal(merged(ROW_EPOCH_UNSAVED, OFFSET_NONE, row_at(RESET_EPOCH, 10)), 10);
    assert_int_equal(merged(EPOCH, 10, row_at(0, OFFSET_NONE)), OFFSET_NONE);
    assert_int_equal(merged(EPOCH, 10, row_at(OTHER_EPOCH, 20)), 20);
    assert_int_equal(merged(0, 10, row_at(0, 9)), 9);
}

static void take(struct tally *tally, struct offset_row row) {
    struct buf value = {0};
    offset_row_encode(&row, &value);
    assert_true(tally_take_row(tally, SLICE("t@g"), buf_slice(&value)));
    buf_free(&value);
    offset_row_clear(&row);
}

static int64_t find(struct offset_table *table) {
    int64_t offset;
    return offset_table_find(table, &key, &offset) ? offset : OFFSET_NONE;
}

TEST(test_a_slave_keeps_progress_until_its_master_shows_it) {
    struct offset_table *table = offset_table_create((struct offset_limits){10, 10});
    struct tally *tally = tally_create("unused", table);
    take(tally, row_at(EPOCH, 10));
    tally_commit(tally, &key, 50, FAR, true);
    take(tally, row_at(EPOCH, 20));
    assert_int_equal(find(table), 50);
    struct buf offered = {0};
    tally_encode(tally, SIZE_MAX, &offered);
    tally_commit(tally, &key, 60, FAR, true);
    tally_settle(tally, buf_slice(&offered));
    assert_false(tally_is_empty(tally));
    take(tally, row_at(EPOCH, 60));
    assert_true(tally_is_empty(tally));
    tally_commit(tally, &key, 70, FAR, true);
    assert_true(tally_take_row(tally, SLICE("t@g"), SLICE_NONE));
    assert_true(tally_is_empty(tally));
    assert_int_equal(find(table), OFFSET_NONE);
    buf_free(&offered);
    tally_free(tally);
    offset_table_free(table);
}

static struct offset_row reset_row(void) {
    struct offset_row row = row_at(RESET_EPOCH, 90);
    offset_row_reset(&row, 0, 5);
    return row;
}

TEST(test_a_reset_is_followed_once_at_a_slave) {
    struct offset_table *table = offset_table_create((struct offset_limits){10, 10});
    struct tally *tally = tally_create("unused", table);
    bool unsaved;
    take(tally, reset_row());
    assert_int_equal(offset_table_steer(table, &key, &(struct fence_pull){.offset = 90}, &unsaved),
                     5);
    assert_int_equal(offset_table_steer(table, &key, &(struct fence_pull){.offset = 5}, &unsaved),
                     OFFSET_NONE);
    take(tally, reset_row());
    assert_int_equal(offset_table_steer(table, &key, &(struct fence_pull){.offset = 8}, &unsaved),
                     OFFSET_NONE);
    tally_free(tally);
    offset_table_free(table);
}

TEST(test_progress_survives_encoding_and_damage_is_never_fatal) {
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct progress progress = {.made.epoch = (int64_t)unit_random(&seed)}, back = {0};
        for (size_t left = 1 + unit_random_below(&seed, 8); left > 0; left--)
            progress_note(&progress, (int32_t)unit_random_below(&seed, 300),
                          (int64_t)(unit_random(&seed) >> 1), (int64_t)(unit_random(&seed) >> 1));
        struct buf bytes = {0}, again = {0};
        struct slice name;
        progress_encode(&progress, SLICE("t@g"), &bytes);
        assert_true(progress_decode(&(struct cursor){buf_slice(&bytes), false}, &name, &back));
        progress_encode(&back, name, &again);
        assert_true(slice_equal(buf_slice(&bytes), buf_slice(&again)));
        progress_clear(&back);
        bytes.data[unit_random_below(&seed, bytes.size)] = (uint8_t)unit_random(&seed);
        struct cursor damaged = {slice_of(bytes.data, bytes.size - unit_random_below(&seed, 2)),
                                 false};
        if (!progress_decode(&damaged, &name, &back)) assert_true(progress_is_empty(&back));
        progress_clear(&back);
        progress_clear(&progress);
        buf_free(&bytes);
        buf_free(&again);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_higher_offset_counts),
        cmocka_unit_test(test_resets_deletions_and_moves_back_win),
        cmocka_unit_test(test_a_slave_keeps_progress_until_its_master_shows_it),
        cmocka_unit_test(test_a_reset_is_followed_once_at_a_slave),
        cmocka_unit_test(test_progress_survives_encoding_and_damage_is_never_fatal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
