/* parser.h: what the grammar (parser.c) needs to read tokens and to build a checked tree (build.c).
 * Contract: the first failure sticks. From then on the token is TOKEN_END, which ends every loop,
 * and the tree is fit only to be freed. Nodes move as the tree grows, so hold ids, not pointers. */
#ifndef CROCKET_BROKER_FILTER_SQL_PARSER_H
#define CROCKET_BROKER_FILTER_SQL_PARSER_H

#include "broker/filter/sql/lexer.h"
#include "broker/filter/sql/tree.h"

struct sql_parser {
    struct sql *sql;
    struct slice source; /* The caller's text. */
    struct slice rest;   /* Of `source`, after `token`. */
    struct sql_token token;
    int depth;
    int status;
    crk_error *err;
};

static inline struct sql_node *sql_node(const struct sql_parser *p, sql_node_id id) {
    return &p->sql->nodes[id];
}

/* Where the token begins, in bytes. */
static inline uint32_t sql_here(const struct sql_parser *p) {
    return (uint32_t)(p->token.text.data - p->source.data);
}

void sql_fail(struct sql_parser *p, int code, uint32_t at, const char *format, ...)
    CRK_PRINTF(4, 5);
/* Fails at the token, saying what it is. */
void sql_fail_expecting(struct sql_parser *p, const char *expected);
void sql_fail_too_deep(struct sql_parser *p, uint32_t at);

/* With 0 for `operand`, a leaf that begins at the token. */
sql_node_id sql_add_node(struct sql_parser *p, enum sql_node_kind kind, sql_node_id operand);
/* Gives `parent` one more operand, after its `last`. */
void sql_add_operand(struct sql_parser *p, sql_node_id parent, sql_node_id last, sql_node_id added);

/* These make something of the token, and do not move past it. */
struct slice sql_string(struct sql_parser *p);
sql_node_id sql_add_literal(struct sql_parser *p);
sql_node_id sql_add_property(struct sql_parser *p);
sql_node_id sql_add_script(struct sql_parser *p);

/* These fail if an operand is of a kind that cannot stand there. */
sql_node_id sql_as_condition(struct sql_parser *p, sql_node_id id);
sql_node_id sql_add_negation(struct sql_parser *p, sql_node_id operand);
sql_node_id sql_add_equal(struct sql_parser *p, sql_node_id left, sql_node_id right, bool inverted);
sql_node_id sql_add_order(struct sql_parser *p, sql_node_id left, sql_node_id right,
                          unsigned orders);
sql_node_id sql_add_between(struct sql_parser *p, sql_node_id value, sql_node_id low,
                            sql_node_id high, bool inverted);

#endif
