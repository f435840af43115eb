#include <stdlib.h>

#include "broker/filter/filter.h"
#include "common/protocol/codes.h"
#include "common/protocol/properties.h"
#include "unit.h"

static struct filter *compile(struct slice expression) {
    struct filter *filter = NULL;
    crk_error err;
    assert_ok(filter_compile(SLICE_NONE, expression, &filter, &err), &err);
    return filter;
}

static bool passes(struct filter *filter, struct slice tag) {
    struct read_filter tests = filter_for_read(filter);
    struct buf properties = {0};
    if (tag.size > 0) properties_add(&properties, PROPERTY_TAGS, tag);
    struct record record = {.properties = buf_slice(&properties)};
    bool passed =
        (tests.entry == NULL || tests.entry(tests.entry_context, 0, java_hash(0, tag))) &&
        (tests.record == NULL || tests.record(tests.record_context, &record) == READ_TAKE);
    buf_free(&properties);
    return passed;
}

TEST(test_a_star_or_nothing_matches_everything) {
    const struct slice expressions[] = {SLICE_NONE, SLICE(""), SLICE("*"), SLICE(" * ")};
    for (size_t i = 0; i < ARRAY_SIZE(expressions); i++) {
        struct filter *filter = compile(expressions[i]);
        assert_true(passes(filter, SLICE("any")) && passes(filter, SLICE_NONE));
        filter_unref(filter);
    }
}

TEST(test_entries_are_matched_by_the_sign_extended_hash) {
    struct filter *filter = compile(SLICE("payment-completed || 订单 || 😀"));
    struct read_filter tests = filter_for_read(filter);
    assert_true(tests.entry(tests.entry_context, 0, -475284668));
    assert_true(tests.entry(tests.entry_context, 0, 1129459));
    assert_true(tests.entry(tests.entry_context, 0, 1772899));
    assert_false(tests.entry(tests.entry_context, 0, (uint32_t)-475284668));
    filter_unref(filter);
}

TEST(test_unusable_subscriptions_name_their_cause) {
    struct filter *filter = NULL;
    crk_error err;
    assert_int_equal(filter_compile(SLICE("SQL92"), SLICE("a >"), &filter, &err),
                     RESULT_SUBSCRIPTION_PARSE_FAILED);
    assert_contains(err.message, "SQL92");
    assert_int_equal(filter_compile(SLICE("XPATH"), SLICE("a"), &filter, &err),
                     RESULT_SUBSCRIPTION_PARSE_FAILED);
    assert_contains(err.message, "XPATH");
    char *huge = mem_alloc(FILTER_EXPRESSION_MAX + 1);
    assert_int_equal(
        filter_compile(SLICE_NONE, slice_of(huge, FILTER_EXPRESSION_MAX + 1), &filter, &err),
        RESULT_SUBSCRIPTION_PARSE_FAILED);
    assert_contains(err.message, "limit");
    free(huge);
    assert_null(filter);
}

TEST(test_any_list_matches_exactly_its_tags) {
    /* The first four share one hash. */
    static const char *const tags[] = {"AaAa", "AaBB", "BBAa", "BBBB", "a|b", "two words", "订单"};
    static const char *const separators[] = {"||", " || ", "\t||", "|| ||"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct buf expression = {0};
        bool chosen[ARRAY_SIZE(tags)] = {false};
        size_t distinct = 0;
        for (size_t left = 1 + unit_random_below(&seed, 8); left > 0; left--) {
            size_t pick = unit_random_below(&seed, ARRAY_SIZE(tags));
            distinct += !chosen[pick];
            chosen[pick] = true;
            buf_add_text(&expression, tags[pick]);
            if (left > 1 || round % 2 == 0)
                buf_add_text(&expression,
                             separators[unit_random_below(&seed, ARRAY_SIZE(separators))]);
        }
        struct filter *filter = compile(buf_slice(&expression));
        buf_free(&expression);
        assert_int_equal(filter_tag_count(filter), distinct);
        for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
            assert_int_equal(passes(filter, slice_text(tags[i])), chosen[i]);
        assert_false(passes(filter, SLICE_NONE));
        filter_unref(filter);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_star_or_nothing_matches_everything),
        cmocka_unit_test(test_entries_are_matched_by_the_sign_extended_hash),
        cmocka_unit_test(test_unusable_subscriptions_name_their_cause),
        cmocka_unit_test(test_any_list_matches_exactly_its_tags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
