#include <stdlib.h>

#include "common/base/histogram.h"
#include "unit.h"

static int compare(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

TEST(test_an_empty_histogram_gives_zero) {
    static const struct histogram empty;
    assert_int_equal(histogram_quantile(&empty, 990), 0);
}

TEST(test_the_extremes_are_exact) {
    static struct histogram h;
    histogram_add(&h, 0);
    histogram_add(&h, UINT64_MAX);
    assert_int_equal(histogram_quantile(&h, 500), 0);
    assert_int_equal(histogram_quantile(&h, 501), UINT64_MAX);
}

TEST(test_every_quantile_errs_upwards_by_less_than_one_part_in_128) {
    static struct histogram h;
    uint64_t values[1000], seed = 1;
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        size_t dropped_bits = unit_random_below(&seed, 64);
        values[i] = unit_random(&seed) >> dropped_bits;
        histogram_add(&h, values[i]);
    }
    qsort(values, ARRAY_SIZE(values), sizeof *values, compare);
    for (unsigned per_mille = 1; per_mille <= 1000; per_mille++) {
        uint64_t exact = values[per_mille - 1], found = histogram_quantile(&h, per_mille);
        assert_true(found >= exact && found - exact <= exact / 128);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_empty_histogram_gives_zero),
        cmocka_unit_test(test_the_extremes_are_exact),
        cmocka_unit_test(test_every_quantile_errs_upwards_by_less_than_one_part_in_128),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
