#include "unit.h"

#include "common/base/config_file.h"

enum { ROUNDS = 5000 };

static int describe_entry(void *out, const struct config_entry *entry, crk_error *err) {
    (void)err;
    assert_null(memchr(entry->key.data, '\0', entry->key.size));
    assert_null(memchr(entry->value.data, '\0', entry->value.size));
    buf_printf(out, "%zu[%.*s][%.*s]", entry->line, SLICE_ARG(entry->key), SLICE_ARG(entry->value));
    return CRK_OK;
}

static void assert_parses(struct slice text, const char *expected) {
    struct buf seen = {0};
    crk_error err;
    assert_ok(config_file_parse(text, "f", describe_entry, &seen, &err), &err);
    assert_string_equal(buf_text(&seen), expected);
    buf_free(&seen);
}

static void assert_refused(struct slice text, const char *cause) {
    struct buf seen = {0};
    crk_error err;
    assert_int_equal(config_file_parse(text, "f", describe_entry, &seen, &err), CRK_EINVAL);
    assert_contains(err.message, cause);
    buf_free(&seen);
}

TEST(test_equals_colon_and_blank_all_separate) {
    assert_parses(SLICE("a=1\nb : 2\nc\t3\nd\ne==4\nf=h:1;g:2"),
                  "1[a][1]2[b][2]3[c][3]4[d][]5[e][=4]6[f][h:1;g:2]");
}

TEST(test_marks_line_endings_and_outer_blanks_change_nothing) {
    assert_parses(SLICE("\xEF\xBB\xBF"
                        "a=1 \r\n\r\n  b = two words\t\rc=3"),
                  "1[a][1]3[b][two words]4[c][3]");
}

TEST(test_a_comment_is_a_whole_line_and_never_continues) {
    assert_parses(SLICE("# a=1 \\\nb=2 # kept\n  ! c=3"), "2[b][2 # kept]");
}

TEST(test_an_odd_backslash_continues_the_line) {
    assert_parses(SLICE("a=1;\\\r\n   2;\\ \n#3\nb=x\\\\\nc=\\"), "1[a][1;2;#3]4[b][x\\]5[c][]");
}

TEST(test_escapes_are_undone) {
    assert_parses(SLICE("a\\:b\\ c=h\\:1\\t\\u8ba2\\uD83D\\uDE00\\u0020"), "1[a:b c][h:1\t订😀 ]");
}

TEST(test_utf16_with_a_mark_is_read) {
    assert_parses(SLICE("\xFF\xFEk\0=\0\x3D\xD8\x00\xDE\r\0\n\0"), "1[k][😀]");
    assert_parses(SLICE("\xFE\xFF\0k\0=\x8B\xA2"), "1[k][订]");
}

TEST(test_errors_name_the_line_and_the_cause) {
    assert_refused(SLICE("a=1\nb=C:\\users"), "f:2: \\u needs four hex digits");
    assert_refused(SLICE("a=\\uD83D"), "f:1: \\uD83D is not a character");
    assert_refused(SLICE("a=\\u0000"), "f:1: \\u0000 is not a character");
    assert_refused(SLICE("k\0=\0v\0"), "f:1: this is not text");
    assert_refused(SLICE("#\0 \0x\0"), "f:1: this is not text");
    assert_refused(SLICE("\xFF\xFEk\0="), "UTF-16 is damaged");
}

static void add_random_text(struct buf *out, uint64_t *seed, size_t count) {
    static const char *const pieces[] = {" ", "\t", "\n", "\r", "\f",   "\\",   "=", ":",
                                         "#", "!",  "u",  "a",  "D83D", "DE00", "订"};
    while (count-- > 0) buf_add_text(out, pieces[unit_random_below(seed, ARRAY_SIZE(pieces))]);
}

TEST(test_whatever_is_written_reads_back_the_same) {
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        struct buf key = {0}, value = {0}, file = {0}, expected = {0};
        add_random_text(&key, &seed, unit_random_below(&seed, 6));
        add_random_text(&value, &seed, unit_random_below(&seed, 10));
        config_file_add(&file, buf_slice(&key), buf_slice(&value));
        buf_printf(&expected, "1[%s][%s]", buf_text(&key), buf_text(&value));
        assert_parses(buf_slice(&file), buf_text(&expected));
        buf_free(&key);
        buf_free(&value);
        buf_free(&file);
        buf_free(&expected);
    }
}

TEST(test_any_bytes_parse_or_fail_with_the_files_name) {
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        struct buf file = {0}, seen = {0};
        if (round % 4 == 0) buf_add_text(&file, "\xFF\xFE");
        add_random_text(&file, &seed, unit_random_below(&seed, 20));
        buf_add_u8(&file, (uint8_t)unit_random(&seed));
        add_random_text(&file, &seed, unit_random_below(&seed, 20));
        crk_error err;
        if (config_file_parse(buf_slice(&file), "f", describe_entry, &seen, &err) != CRK_OK)
            assert_memory_equal(err.message, "f:", 2);
        buf_free(&file);
        buf_free(&seen);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equals_colon_and_blank_all_separate),
        cmocka_unit_test(test_marks_line_endings_and_outer_blanks_change_nothing),
        cmocka_unit_test(test_a_comment_is_a_whole_line_and_never_continues),
        cmocka_unit_test(test_an_odd_backslash_continues_the_line),
        cmocka_unit_test(test_escapes_are_undone),
        cmocka_unit_test(test_utf16_with_a_mark_is_read),
        cmocka_unit_test(test_errors_name_the_line_and_the_cause),
        cmocka_unit_test(test_whatever_is_written_reads_back_the_same),
        cmocka_unit_test(test_any_bytes_parse_or_fail_with_the_files_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
