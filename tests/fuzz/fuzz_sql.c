/* An SQL92 expression, a NUL, and a message's properties. What compiles must evaluate, ask each
 * script at most once, and never match together with its own negation. */
#include "broker/filter/sql/sql.h"
#include "fuzz.h"

struct asked {
    bool scripts[SQL_SCRIPTS_MAX];
    size_t count;
};

static enum sql_result ask(void *context, size_t index, const struct record *r) {
    struct asked *asked = context;
    CRK_ASSERT(index < asked->count && !asked->scripts[index]);
    asked->scripts[index] = true;
    return (r->properties.size >> index & 1) != 0 ? SQL_TRUE : SQL_FALSE;
}

static bool evaluate(struct slice text, const struct record *r, enum sql_result *result) {
    struct sql *sql;
    crk_error err;
    uint8_t *copy = fuzz_copy(text);
    int status = sql_compile(slice_of(copy, text.size), &sql, &err);
    free(copy);
    if (!fuzz_ok(status, &err)) return false;
    struct asked asked = {.count = sql_script_count(sql)};
    CRK_ASSERT(asked.count <= SQL_SCRIPTS_MAX);
    *result = sql_evaluate(sql, r, &(struct sql_scripts){ask, &asked});
    CRK_ASSERT(*result != SQL_PENDING);
    enum sql_result unaided = sql_evaluate(sql, r, NULL);
    CRK_ASSERT(unaided == SQL_PENDING || (unaided == SQL_TRUE) == (*result == SQL_TRUE));
    sql_free(sql);
    return true;
}

void fuzz_one(struct slice input) {
    struct record r = {.properties = input};
    struct slice text;
    enum sql_result plain, negated;
    if (!slice_split(&r.properties, '\0', &text) || !evaluate(text, &r, &plain)) return;
    struct buf negation = {0};
    buf_printf(&negation, "NOT (%.*s\n)", SLICE_ARG(text));
    if (evaluate(buf_slice(&negation), &r, &negated))
        CRK_ASSERT(plain != SQL_TRUE || negated != SQL_TRUE);
    buf_free(&negation);
}

#define PROPERTIES "\0a\0015\2b\001-2.5e3\2c\1true\2TAGS\1it's\2"

void fuzz_seeds(void) {
    fuzz_seed(SLICE("a > 1 AND (b <= -2.5E3 OR c = TRUE) AND a <> 0x1F" PROPERTIES));
    fuzz_seed(SLICE("TAGS IS NOT NULL and TAGS in ('x', 'it''s') or d is null" PROPERTIES));
    fuzz_seed(SLICE("a NOT BETWEEN 017 AND 9223372036854775807L OR NOT c = FALSE" PROPERTIES));
    fuzz_seed(
        SLICE("TAGS CONTAINS 't' AND TAGS NOT STARTSWITH 'x' OR TAGS ENDSWITH 's'" PROPERTIES));
    fuzz_seed(SLICE("SCRIPT('one') AND a >= b OR NOT SCRIPT('two') OR a < .5" PROPERTIES));
    fuzz_seed(SLICE("/* why */ a = 5 -- because\n" PROPERTIES));
}
