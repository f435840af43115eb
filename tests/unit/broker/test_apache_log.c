/* Apache's timer log across the end of a segment, which takes two million timers to reach. */
#include <stdlib.h>

#include "broker/timers/apache_log.h"
#include "common/protocol/record.h"
#include "unit.h"

enum { SEGMENT = 100 * MIB, UNIT = 52, BLANK = 16, UNITS_IN_SEGMENT = (SEGMENT - BLANK) / UNIT };

static void read_segment(const char *directory, int64_t base, int64_t at, uint8_t *into,
                         size_t size) {
    char *path = mem_printf("%s/%020jd", directory, (intmax_t)base);
    struct file file;
    crk_error err;
    int64_t file_bytes;
    assert_ok(file_open(&file, path, FILE_READ, &err), &err);
    assert_ok(file_size(&file, &file_bytes, &err), &err);
    assert_int_equal(file_bytes, SEGMENT);
    assert_ok(file_read(&file, into, size, at, &err), &err);
    file_close(&file);
    free(path);
}

TEST(test_a_full_segment_ends_in_a_blank_and_the_chain_goes_on_in_the_next) {
    char directory[] = "/tmp/crocket-timerlog-XXXXXX";
    assert_non_null(mkdtemp(directory));
    struct timer_log log = {.directory = directory};
    struct timer_unit unit = {.kind = TIMER_UNIT_FIRE, .previous = TIMER_UNIT_NONE};
    crk_error err;
    for (int i = 0; i <= UNITS_IN_SEGMENT; i++) {
        int64_t position;
        assert_ok(timer_log_add(&log, &unit, &position, &err), &err);
        unit.previous = position;
    }
    assert_ok(timer_log_finish(&log, &err), &err);
    timer_log_free(&log);

    int64_t end = (int64_t)UNITS_IN_SEGMENT * UNIT;
    uint8_t blank[BLANK], first[UNIT];
    read_segment(directory, 0, end, blank, sizeof blank);
    read_segment(directory, SEGMENT, 0, first, sizeof first);
    assert_ok(file_remove_tree(directory, &err), &err);
    assert_int_equal(unit.previous, SEGMENT);
    assert_int_equal(load_be32(blank), SEGMENT - end);
    assert_int_equal(load_be32(blank + 12), RECORD_MAGIC_BLANK);
    assert_int_equal(load_be32(first), UNIT);
    assert_int_equal(load_be64(first + 4), end - UNIT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_full_segment_ends_in_a_blank_and_the_chain_goes_on_in_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
