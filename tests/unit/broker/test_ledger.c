#include <stdlib.h>

#include "broker/transactions/ledger.h"
#include "unit.h"

enum { HALVES = 4000, REACH = 60, CHECKS_MAX = 16 };

TEST(the_ledger_agrees_with_a_plain_array) {
    static uint16_t model[HALVES + 2 * REACH];
    struct ledger l = {0};
    for (uint64_t seed = 1; l.cursor < HALVES;) {
        int64_t offset = l.cursor + (int64_t)unit_random_below(&seed, REACH);
        bool close = unit_random_below(&seed, 8) > 0;
        model[offset] = close ? LEDGER_CLOSED : (uint16_t)unit_random_below(&seed, CHECKS_MAX);
        ledger_set(&l, offset, model[offset]);
        ledger_advance(&l, 0);
        assert_int_not_equal(model[l.cursor], LEDGER_CLOSED);
        size_t closed = 0;
        for (int64_t at = MAX(l.cursor - REACH, 0); at < l.cursor + REACH; at++) {
            assert_int_equal(ledger_get(&l, at), model[at]);
            if (at >= l.cursor && model[at] == LEDGER_CLOSED) closed++;
        }
        assert_int_equal(l.closed_count, closed);
        assert_in_range(l.capacity, 0, 8 * REACH);
    }
    ledger_free(&l);
}

TEST(a_half_below_the_cursor_stays_closed) {
    struct ledger l = {0};
    ledger_set(&l, 5, LEDGER_CLOSED);
    ledger_advance(&l, 5);
    ledger_set(&l, 2, 0);
    assert_int_equal(l.cursor, 6);
    assert_false(ledger_is_open(&l, 2));
    assert_null(l.states);
}

TEST(saved_checks_reopen_no_half_and_name_none_beyond_the_end) {
    struct ledger before = {0}, after = {0};
    struct buf saved = {0};
    for (uint16_t half = 0; half < 3; half++) ledger_set(&before, half, half + 1);
    ledger_encode_checks(&before, 3, &saved);
    ledger_set(&after, 1, LEDGER_CLOSED);
    ledger_decode_checks(&after, buf_slice(&saved), 2);
    assert_int_equal(ledger_get(&after, 0), 1);
    assert_false(ledger_is_open(&after, 1));
    assert_int_equal(ledger_get(&after, 2), 0);
    buf_free(&saved);
    ledger_free(&before);
    ledger_free(&after);
}

TEST(an_op_names_one_half_or_a_list) {
    struct slice body = SLICE("7,x,-1,,11,");
    int64_t offset;
    assert_true(op_next_offset(&body, &offset) && offset == 7);
    assert_true(op_next_offset(&body, &offset) && offset == 11);
    assert_false(op_next_offset(&body, &offset));
    body = SLICE("0");
    assert_true(op_next_offset(&body, &offset) && offset == 0);
}

TEST(a_garbled_op_gives_no_negative_offset) {
    for (uint64_t seed = 1, round = 0; round < 2000; round++) {
        size_t size;
        uint8_t *bytes = unit_mutate(&seed, SLICE("7,8,9223372036854775807,"), &size);
        struct slice body = slice_of(bytes, size);
        for (int64_t offset; op_next_offset(&body, &offset);) assert_true(offset >= 0);
        free(bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ledger_agrees_with_a_plain_array),
        cmocka_unit_test(a_half_below_the_cursor_stays_closed),
        cmocka_unit_test(saved_checks_reopen_no_half_and_name_none_beyond_the_end),
        cmocka_unit_test(an_op_names_one_half_or_a_list),
        cmocka_unit_test(a_garbled_op_gives_no_negative_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
