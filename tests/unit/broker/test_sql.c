#include <stdlib.h>

#include "broker/filter/sql/sql.h"
#include "unit.h"

static struct sql *compile(const char *text) {
    struct sql *sql = NULL;
    crk_error err;
    assert_ok(sql_compile(slice_text(text), &sql, &err), &err);
    return sql;
}

/* `properties` is written as "a=1;b=2". */
static enum sql_result run(const char *text, const char *properties,
                           const struct sql_scripts *scripts) {
    struct buf encoded = {0};
    for (const char *c = properties; *c != '\0'; c++)
        buf_add_u8(&encoded, (uint8_t)(*c == '=' ? 1 : *c == ';' ? 2 : *c));
    struct sql *sql = compile(text);
    struct record r = {.properties = buf_slice(&encoded)};
    enum sql_result result = sql_evaluate(sql, &r, scripts);
    sql_free(sql);
    buf_free(&encoded);
    return result;
}

static void assert_refused(const char *text, int code, const char *message) {
    struct sql *sql = NULL;
    crk_error err;
    assert_int_equal(sql_compile(slice_text(text), &sql, &err), code);
    assert_contains(err.message, message);
}

TEST(test_results_follow_the_manual) {
    static const struct {
        const char *text, *properties;
        enum sql_result result;
    } cases[] = {
        {"a > 5", "a=6", SQL_TRUE},
        {"a > 5", "", SQL_UNKNOWN},
        {"NOT (a > 5)", "b=1", SQL_UNKNOWN},
        {"NOT (a > 5)", "a=six", SQL_ERROR},
        {"a > 5", "a=5.5", SQL_ERROR},
        {"a > 5", "a=2147483648", SQL_ERROR},
        {"a > 5.0", "a=2147483648", SQL_TRUE},
        {"a > 0.0 AND a > .0 AND a > 0. AND a > 00.0E5", "a=0.5", SQL_TRUE},
        {"a > 0.0 OR a > -0.0", "a=0", SQL_FALSE},
        {"a = 0.0 AND a BETWEEN 0.0 AND 0.0 AND a < b", "a=-0.0;b=0.0", SQL_TRUE},
        {"a > 2147483648", "a=2147483649", SQL_TRUE},
        {"a > b", "a=10;b=9.5", SQL_TRUE},
        {"a = b", "a=1;b=1.0", SQL_FALSE},
        {"a = b", "", SQL_TRUE},
        {"a <> b", "a=1", SQL_TRUE},
        {"a > 5 OR b = 1", "b=1", SQL_TRUE},
        {"a > 5 OR b = 1", "a=x;b=1", SQL_ERROR},
        {"b = 1 OR a > 5", "a=x;b=1", SQL_TRUE},
        {"a > 5 AND b = 1", "b=2", SQL_FALSE},
        {"a BETWEEN -1 AND 1 AND a NOT BETWEEN 0 AND 1", "a=-1", SQL_TRUE},
        {"TAGS in ('paid', 'it''s')", "TAGS=it's;", SQL_TRUE},
        {"a NOT IN ('x')", "", SQL_UNKNOWN},
        {"a NOT CONTAINS 'x'", "", SQL_FALSE},
        {"a STARTSWITH 'eu' AND a CONTAINS 'ro' AND a ENDSWITH 'pe'", "a=europe", SQL_TRUE},
        {"a = TRUE", "a=True", SQL_TRUE},
        {"TRUE = a", "a=true", SQL_ERROR},
        {"a", "a=true", SQL_FALSE},
        {"b IS NULL AND a = 2", "a=1;ab=3;a=2;a=;b", SQL_TRUE},
        {"a > 0L AND b = 1", "a=1;b=2", SQL_FALSE},
        {"a = /* five */ 5 -- it's five", "a=5", SQL_TRUE},
        {"script = 'x'", "script=x", SQL_TRUE},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (run(cases[i].text, cases[i].properties, NULL) != cases[i].result)
            fail_msg("%s on %s", cases[i].text, cases[i].properties);
}

TEST(test_a_refusal_says_where_and_what_was_expected) {
    static const char *const cases[][2] = {
        {NULL, "position 1: expected a property, a value or \"(\", found the end"},
        {"a < 10xyz", "position 7: expected an operator or the end, found \"xyz\""},
        {"a = 'é' \x1b", "position 9: expected an operator or the end, found the character U+001B"},
        {"(a = 1", "position 7: expected an operator or \")\", found the end"},
        {"a = 'x", "found a string with no closing quote"},
        {"a = \"x\"", "strings take single quotes"},
        {"a IN (1)", "position 7: expected a string, found \"1\""},
        {"1 IN ('1')", "position 1: expected a property before IN"},
        {"a > 'x'", "position 5: expected a number or a property, found a string"},
        {"NOT a > 5", "write NOT (a > b)"},
        {"a = NULL", "use IS NULL"},
        {"a > 0.1e-999", "0.0 or a decimal from 4.9E-324"},
        {"a > 9223372036854775808", "position 5: expected an integer up to"},
        {"a BETWEEN 2 AND 1", "position 17: expected an upper bound"},
        {"a = 1 AND 2", "position 11: expected a condition, found a number"},
        {"SCRIPT(x)", "position 8: expected a script's name"},
        {"SCRIPT('')", "position 8: expected a script's name"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_refused(cases[i][0], CRK_EINVAL, cases[i][1]);
}

static const char *nest(struct buf *b, const char *before, const char *after, size_t count) {
    b->size = 0;
    for (size_t i = 0; i < count; i++) buf_add_text(b, before);
    buf_add_text(b, "a");
    for (size_t i = 0; i < count; i++) buf_add_text(b, after);
    return buf_text(b);
}

TEST(test_depth_and_length_have_limits) {
    static const char *const ways[][2] = {{"(", ")"}, {"NOT ", ""}, {"", " IS NULL"}};
    struct buf b = {0};
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        sql_free(compile(nest(&b, ways[i][0], ways[i][1], SQL_DEPTH_MAX)));
        assert_refused(nest(&b, ways[i][0], ways[i][1], SQL_DEPTH_MAX + 1), CRK_ELIMIT, "100 deep");
        assert_refused(nest(&b, ways[i][0], ways[i][1], 8000), CRK_ELIMIT, "100 deep");
    }
    assert_int_equal(run(nest(&b, "b = 1 OR ", "", 7000), "a=1;b=2", NULL), SQL_FALSE);
    sql_free(compile(nest(&b, " ", "", SQL_LENGTH_MAX - 1)));
    assert_refused(nest(&b, " ", "", SQL_LENGTH_MAX), CRK_ELIMIT, "over the limit of 65536");
    buf_free(&b);
}

TEST(test_names_have_limits) {
    struct buf b = {0};
    buf_add_text(&b, "FALSE");
    for (int i = 0; i < SQL_PROPERTIES_MAX; i++) buf_printf(&b, " OR p%d = %d OR p0", i, i);
    for (int i = 0; i < SQL_SCRIPTS_MAX; i++) buf_printf(&b, " OR SCRIPT('s%d')", i);
    assert_int_equal(run(buf_text(&b), "p255=255", NULL), SQL_TRUE);
    size_t full = b.size;
    buf_add_text(&b, " OR more");
    assert_refused(buf_text(&b), CRK_ELIMIT, "more than 256 properties");
    b.size = full;
    buf_add_text(&b, " OR SCRIPT('more')");
    assert_refused(buf_text(&b), CRK_ELIMIT, "more than 4 scripts");
    buf_free(&b);
}

TEST(test_scripts_are_listed_once_each) {
    struct sql *sql = compile("SCRIPT('x') OR script ('y') AND NOT SCRIPT('x')");
    assert_int_equal(sql_script_count(sql), 2);
    assert_slice_is(sql_script_name(sql, 0), "x");
    assert_slice_is(sql_script_name(sql, 1), "y");
    sql_free(sql);
}

struct asking {
    const char *verdicts; /* For each script: f, t or p. */
    struct buf asked;
};

static enum sql_result ask(void *context, size_t index, const struct record *r) {
    (void)r;
    struct asking *a = context;
    buf_printf(&a->asked, "%zu", index);
    if (a->verdicts[index] == 'p') return SQL_PENDING;
    return a->verdicts[index] == 't' ? SQL_TRUE : SQL_FALSE;
}

TEST(test_a_script_is_asked_only_if_a_match_depends_on_it) {
    static const struct {
        const char *text, *verdicts, *asked;
        enum sql_result result;
    } cases[] = {
        {"a = 1 AND SCRIPT('x')", "t", "0", SQL_TRUE},
        {"a = 1 AND NOT SCRIPT('x')", "p", "0", SQL_PENDING},
        {"SCRIPT('x') AND a = 2", "p", "", SQL_FALSE},
        {"SCRIPT('x') AND missing = 2", "p", "", SQL_FALSE},
        {"SCRIPT('x') OR a = 1", "p", "", SQL_TRUE},
        {"SCRIPT('x') OR word > 1", "t", "0", SQL_TRUE},
        {"SCRIPT('x') AND SCRIPT('x')", "t", "0", SQL_TRUE},
        {"SCRIPT('x') AND SCRIPT('y')", "fp", "0", SQL_FALSE},
        {"SCRIPT('x') AND SCRIPT('y')", "pf", "0", SQL_PENDING},
        {"SCRIPT('x') = SCRIPT('y')", "tf", "01", SQL_FALSE},
        {"SCRIPT('x') AND a = 2 OR SCRIPT('y')", "pt", "1", SQL_TRUE},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct asking a = {.verdicts = cases[i].verdicts};
        struct sql_scripts scripts = {ask, &a};
        assert_int_equal(run(cases[i].text, "a=1;word=x", &scripts), cases[i].result);
        assert_string_equal(buf_text(&a.asked), cases[i].asked);
        buf_free(&a.asked);
    }
    assert_int_equal(run("SCRIPT('x')", "", NULL), SQL_PENDING);
}

TEST(test_damaged_text_is_evaluated_or_refused_with_a_position) {
    const struct slice text = SLICE("a NOT BETWEEN -1.5e3 AND 7L OR NOT (b IN ('x', 'it''s')) /**/ "
                                    "AND c ENDSWITH 'é' AND SCRIPT('s') <> (d IS NULL) -- end\n");
    const struct slice properties = SLICE("a\0010x1.8p1\002b\001it's\002c\001café\002d\001-12");
    uint64_t seed = 1;
    size_t accepted = 0;
    for (int i = 0; i < 20000; i++) {
        size_t size;
        struct sql *sql = NULL;
        crk_error err;
        uint8_t *bytes = unit_mutate(&seed, text, &size);
        int status = sql_compile(slice_of(bytes, size), &sql, &err);
        free(bytes);
        if (status != CRK_OK) {
            assert_contains(err.message, "position ");
            continue;
        }
        accepted++;
        bytes = unit_mutate(&seed, properties, &size);
        struct record r = {.properties = slice_of(bytes, size)};
        assert_true(sql_evaluate(sql, &r, NULL) != SQL_PENDING || sql_script_count(sql) > 0);
        free(bytes);
        sql_free(sql);
    }
    assert_in_range(accepted, 500, 19500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_results_follow_the_manual),
        cmocka_unit_test(test_a_refusal_says_where_and_what_was_expected),
        cmocka_unit_test(test_depth_and_length_have_limits),
        cmocka_unit_test(test_names_have_limits),
        cmocka_unit_test(test_scripts_are_listed_once_each),
        cmocka_unit_test(test_a_script_is_asked_only_if_a_match_depends_on_it),
        cmocka_unit_test(test_damaged_text_is_evaluated_or_refused_with_a_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
