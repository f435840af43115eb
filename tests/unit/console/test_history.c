#include "common/protocol/json.h"
#include "console/history.h"
#include "unit.h"

/* A sample with one group, whose lag is the time. */
static void add(struct history *history, int64_t time_ms, const char *group, int problem) {
    struct sample sample = {.time_ms = time_ms, .brokers = 1, .problem.code = problem};
    sample.groups = mem_alloc(sizeof *sample.groups);
    sample.groups[sample.group_count++] = (struct group_sample){mem_strdup(group), .lag = time_ms};
    history_add(history, &sample);
}

/* The group has `count` samples from `first_ms` on, and all but the one at `gap_ms` have a lag. */
static void expect(struct history *history, const char *group, int64_t first_ms, size_t count,
                   int64_t gap_ms) {
    struct buf text = {0};
    struct json_writer w = {.out = &text};
    struct json *root;
    crk_error err;
    json_begin_object(&w, NULL);
    history_write_group(history, slice_text(group), &w);
    json_end_object(&w);
    assert_int_equal(json_parse(buf_slice(&text), &root, &err), CRK_OK);
    assert_int_equal(json_count(json_get(root, "samples")), count);
    int64_t time_ms = first_ms;
    JSON_FOR_EACH (sample, json_get(root, "samples")) {
        assert_int_equal(json_int(json_get(sample, "time"), -1), time_ms);
        assert_int_equal(json_int(json_get(sample, "lag"), -1), time_ms == gap_ms ? -1 : time_ms);
        time_ms++;
    }
    json_free(root);
    buf_free(&text);
}

static void test_only_the_latest_samples_are_kept(void **state) {
    (void)state;
    struct history *history = history_create();
    for (int i = 0; i < HISTORY_SAMPLES + 7; i++) add(history, i, "g", CRK_OK);
    expect(history, "g", 7, HISTORY_SAMPLES, -1);
    history_free(history);
}

static void test_outage_leaves_a_gap_and_deletion_leaves_nothing(void **state) {
    (void)state;
    struct history *history = history_create();
    add(history, 1, "g", CRK_OK);
    add(history, 2, "other", CRK_ETIMEOUT);
    add(history, 3, "g", CRK_OK);
    expect(history, "g", 1, 3, 2);
    expect(history, "other", 0, 0, -1);
    history_free(history);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_the_latest_samples_are_kept),
        cmocka_unit_test(test_outage_leaves_a_gap_and_deletion_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
