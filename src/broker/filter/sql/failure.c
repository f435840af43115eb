/* The wording of a refusal, for parser.h. */
#include <stdarg.h>
#include <stdio.h>

#include "broker/filter/sql/parser.h"
#include "common/base/utf8.h"

enum { QUOTED_MAX = 32 };

/* In characters, from 1. */
static size_t position_of(struct slice source, uint32_t at) {
    size_t position = 1;
    for (struct slice before = slice_of(source.data, at); before.size > 0; position++)
        utf8_take(&before);
    return position;
}

void sql_fail(struct sql_parser *p, int code, uint32_t at, const char *format, ...) {
    if (p->status != CRK_OK) return;
    char cause[256];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    p->status = crk_fail(p->err, code, "position %zu: %s", position_of(p->source, at), cause);
    p->rest = slice_skip(p->rest, p->rest.size);
    p->token = (struct sql_token){TOKEN_END, p->rest};
}

/* Only printable ASCII is quoted, since the message goes to logs and terminals. */
static const char *describe(const struct sql_parser *p, char *room, size_t size) {
    struct slice text = p->token.text;
    if (p->token.kind == TOKEN_END) return "the end";
    if (p->token.kind == TOKEN_STRING) return "a string";
    if (p->token.kind == TOKEN_UNCLOSED)
        return text.data[0] == '\'' ? "a string with no closing quote" : "a comment with no */";
    if (text.data[0] == '"') return "a double quote; strings take single quotes";
    if (text.data[0] > ' ' && text.data[0] <= '~') {
        snprintf(room, size, "\"%.*s\"", (int)MIN(text.size, QUOTED_MAX), (const char *)text.data);
    } else {
        struct slice rest = slice_skip(p->source, sql_here(p));
        snprintf(room, size, "the character U+%04X", utf8_take(&rest));
    }
    return room;
}

void sql_fail_expecting(struct sql_parser *p, const char *expected) {
    char room[QUOTED_MAX + 8];
    sql_fail(p, CRK_EINVAL, sql_here(p), "expected %s, found %s", expected,
             describe(p, room, sizeof room));
}

void sql_fail_too_deep(struct sql_parser *p, uint32_t at) {
    sql_fail(p, CRK_ELIMIT, at, "nested more than %d deep", SQL_DEPTH_MAX);
}
