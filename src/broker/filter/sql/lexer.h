/* lexer.h: splits an SQL92 expression into tokens, each as long as it can be. Allocates nothing. */
#ifndef CROCKET_BROKER_FILTER_SQL_LEXER_H
#define CROCKET_BROKER_FILTER_SQL_LEXER_H

#include "common/base/slice.h"

enum sql_token_kind {
    TOKEN_END,
    TOKEN_STRAY,    /* A character that begins no token. */
    TOKEN_UNCLOSED, /* A string or a comment. */
    TOKEN_NAME,
    TOKEN_STRING, /* With its quotes. */
    TOKEN_INTEGER,
    TOKEN_REAL,

    TOKEN_AND, /* The first word. */
    TOKEN_BETWEEN,
    TOKEN_CONTAINS,
    TOKEN_ENDSWITH,
    TOKEN_FALSE,
    TOKEN_IN,
    TOKEN_IS,
    TOKEN_NOT,
    TOKEN_NULL,
    TOKEN_OR,
    TOKEN_STARTSWITH,
    TOKEN_TRUE,

    TOKEN_NOT_EQUAL, /* The first sign. The longer come first. */
    TOKEN_AT_MOST,
    TOKEN_AT_LEAST,
    TOKEN_EQUAL,
    TOKEN_LESS,
    TOKEN_GREATER,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_COMMA,
    TOKEN_PLUS,
    TOKEN_MINUS,
};

struct sql_token {
    enum sql_token_kind kind;
    struct slice text;
};

/* Takes the next token from `rest`, past spaces and comments. A "--" with no line end after it is
 * two minus signs: only the parser knows whether it stands where a value should. */
struct sql_token sql_token_take(struct slice *rest);

#endif
