/* Reads lines of an expression and a message's properties, both in hex, with a space between.
 * Answers each with a line: false, true, unknown, error or refused. */
#include <stdio.h>
#include <stdlib.h>

#include "broker/filter/sql/sql.h"

static struct slice decode(struct slice hex, struct buf *out) {
    for (size_t i = 0; i + 1 < hex.size; i += 2)
        buf_add_u8(out,
                   (uint8_t)(hex_digit_value(hex.data[i]) * 16 + hex_digit_value(hex.data[i + 1])));
    return buf_slice(out);
}

static const char *answer(struct slice text, struct slice properties) {
    static const char *const names[] = {"false", "true", "unknown", "error", "pending"};
    struct sql *sql;
    crk_error err;
    if (sql_compile(text, &sql, &err) != CRK_OK) return "refused";
    enum sql_result result = sql_evaluate(sql, &(struct record){.properties = properties}, NULL);
    sql_free(sql);
    return names[result];
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        struct slice rest = slice_text(line), first = SLICE_NONE;
        struct buf text = {0}, properties = {0};
        slice_split(&rest, ' ', &first);
        puts(answer(decode(first, &text), decode(rest, &properties)));
        buf_free(&text);
        buf_free(&properties);
    }
    free(line);
    return 0;
}
