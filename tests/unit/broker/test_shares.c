/* Which consumer gets which queues. */
#include "broker/assign/shares.h"
#include "unit.h"

enum { MOST = 20 };

static unsigned queue_bits(struct share share) {
    unsigned bits = 0;
    for (size_t queue = 0; queue < share.queues; queue++)
        bits |= (unsigned)share_includes(&share, queue) << queue;
    return bits;
}

TEST(test_avg_deals_runs_with_the_longer_ones_first) {
    assert_int_equal(queue_bits((struct share){STRATEGY_AVG, 8, 3, 0, 0}), 0x07);
    assert_int_equal(queue_bits((struct share){STRATEGY_AVG, 8, 3, 1, 0}), 0x38);
    assert_int_equal(queue_bits((struct share){STRATEGY_AVG, 8, 3, 2, 0}), 0xC0);
}

TEST(test_every_queue_goes_to_exactly_one_consumer) {
    for (size_t i = 0; i < (size_t)2 * MOST * MOST; i++) {
        struct share share = {i % 2 == 0 ? STRATEGY_AVG : STRATEGY_AVG_BY_CIRCLE,
                              .queues = i / 2 % MOST + 1, .consumers = i / 2 / MOST + 1};
        unsigned dealt = 0;
        for (; share.rank < share.consumers; share.rank++) {
            assert_int_equal(dealt & queue_bits(share), 0);
            dealt |= queue_bits(share);
        }
        assert_int_equal(dealt, (1U << share.queues) - 1);
    }
}

TEST(test_the_last_consumers_neighbour_is_the_first) {
    assert_int_equal(queue_bits((struct share){STRATEGY_AVG, 8, 4, 3, 1}), 0xC3);
}

TEST(test_surplus_consumers_idle_unless_they_can_share) {
    assert_int_equal(queue_bits((struct share){STRATEGY_AVG, 2, 5, 3, 0}), 0);
    assert_int_equal(queue_bits((struct share){STRATEGY_AVG, 2, 5, 3, 1}), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_avg_deals_runs_with_the_longer_ones_first),
        cmocka_unit_test(test_every_queue_goes_to_exactly_one_consumer),
        cmocka_unit_test(test_the_last_consumers_neighbour_is_the_first),
        cmocka_unit_test(test_surplus_consumers_idle_unless_they_can_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
