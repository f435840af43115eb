#include "broker/filter/sql/lexer.h"

static const char *const spellings[] = {
    [TOKEN_AND] = "AND",
    [TOKEN_BETWEEN] = "BETWEEN",
    [TOKEN_CONTAINS] = "CONTAINS",
    [TOKEN_ENDSWITH] = "ENDSWITH",
    [TOKEN_FALSE] = "FALSE",
    [TOKEN_IN] = "IN",
    [TOKEN_IS] = "IS",
    [TOKEN_NOT] = "NOT",
    [TOKEN_NULL] = "NULL",
    [TOKEN_OR] = "OR",
    [TOKEN_STARTSWITH] = "STARTSWITH",
    [TOKEN_TRUE] = "TRUE",
    [TOKEN_NOT_EQUAL] = "<>",
    [TOKEN_AT_MOST] = "<=",
    [TOKEN_AT_LEAST] = ">=",
    [TOKEN_EQUAL] = "=",
    [TOKEN_LESS] = "<",
    [TOKEN_GREATER] = ">",
    [TOKEN_OPEN] = "(",
    [TOKEN_CLOSE] = ")",
    [TOKEN_COMMA] = ",",
    [TOKEN_PLUS] = "+",
    [TOKEN_MINUS] = "-",
};

static uint8_t byte_at(struct slice s, size_t at) {
    return at < s.size ? s.data[at] : 0;
}

static bool is_one_of(uint8_t c, const char *set) {
    return c != 0 && strchr(set, c) != NULL;
}

static bool is_digit(uint8_t c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(uint8_t c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

static size_t digits_end(struct slice s, size_t at) {
    while (is_digit(byte_at(s, at))) at++;
    return at;
}

static struct sql_token token_of(enum sql_token_kind kind, struct slice s, size_t size) {
    return (struct sql_token){kind, slice_of(s.data, size)};
}

/* The size of the space or whole comment that `s` begins with. */
static size_t blank_size(struct slice s) {
    if (is_one_of(byte_at(s, 0), " \t\n\r\f")) return 1;
    if (slice_starts_with(s, SLICE("--"))) {
        for (size_t i = 2; i < s.size; i++)
            if (s.data[i] == '\n' || s.data[i] == '\r') return i;
    } else if (slice_starts_with(s, SLICE("/*"))) {
        const uint8_t *end = memmem(s.data + 2, s.size - 2, "*/", 2);
        if (end != NULL) return (size_t)(end - s.data) + 2;
    }
    return 0;
}

static struct sql_token scan_word(struct slice s) {
    size_t size = 1;
    while (is_letter(byte_at(s, size)) || is_digit(byte_at(s, size))) size++;
    for (enum sql_token_kind kind = TOKEN_AND; kind <= TOKEN_TRUE; kind++)
        if (slice_is_nocase(slice_of(s.data, size), spellings[kind]))
            return token_of(kind, s, size);
    return token_of(TOKEN_NAME, s, size);
}

static struct sql_token scan_number(struct slice s) {
    size_t whole = digits_end(s, 0);
    size_t size = byte_at(s, whole) == '.' ? digits_end(s, whole + 1) : whole;
    if (is_one_of(byte_at(s, size), "eE")) {
        size_t exponent = size + 1 + is_one_of(byte_at(s, size + 1), "+-");
        if (is_digit(byte_at(s, exponent))) size = digits_end(s, exponent);
    }
    if (size > whole) return token_of(TOKEN_REAL, s, size);
    if (byte_at(s, 0) == '0') size = 1; /* An integer has no leading zeros. */
    return token_of(TOKEN_INTEGER, s, size + is_one_of(byte_at(s, size), "lL"));
}

static struct sql_token scan_string(struct slice s) {
    for (size_t i = 1; i < s.size; i++) {
        if (s.data[i] != '\'') continue;
        i++;
        if (byte_at(s, i) != '\'') return token_of(TOKEN_STRING, s, i);
    }
    return token_of(TOKEN_UNCLOSED, s, s.size);
}

static struct sql_token scan(struct slice s) {
    if (s.size == 0) return token_of(TOKEN_END, s, 0);
    uint8_t c = s.data[0];
    if (is_letter(c)) return scan_word(s);
    if (is_digit(c) || (c == '.' && is_digit(byte_at(s, 1)))) return scan_number(s);
    if (c == '\'') return scan_string(s);
    if (slice_starts_with(s, SLICE("/*"))) return token_of(TOKEN_UNCLOSED, s, s.size);
    for (enum sql_token_kind kind = TOKEN_NOT_EQUAL; kind <= TOKEN_MINUS; kind++)
        if (slice_starts_with(s, slice_text(spellings[kind])))
            return token_of(kind, s, strlen(spellings[kind]));
    return token_of(TOKEN_STRAY, s, 1);
}

struct sql_token sql_token_take(struct slice *rest) {
    for (size_t size; (size = blank_size(*rest)) > 0;) *rest = slice_skip(*rest, size);
    struct sql_token token = scan(*rest);
    *rest = slice_skip(*rest, token.text.size);
    return token;
}
