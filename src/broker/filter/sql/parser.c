/* The grammar of docs/sql92.md, by recursive descent. */
#include "broker/filter/sql/parser.h"

#include <stdlib.h>

static sql_node_id parse_or(struct sql_parser *p);

static void advance(struct sql_parser *p) {
    p->token = sql_token_take(&p->rest);
}

static bool take(struct sql_parser *p, enum sql_token_kind kind) {
    if (p->token.kind != kind) return false;
    advance(p);
    return true;
}

static void expect(struct sql_parser *p, enum sql_token_kind kind, const char *expected) {
    if (!take(p, kind)) sql_fail_expecting(p, expected);
}

static struct slice parse_string(struct sql_parser *p) {
    struct slice text = p->token.kind == TOKEN_STRING ? sql_string(p) : SLICE("");
    expect(p, TOKEN_STRING, "a string");
    return text;
}

/* SCRIPT is not reserved: without a parenthesis it names a property, as it does in Apache. */
static bool at_script(const struct sql_parser *p) {
    struct slice rest = p->rest;
    return slice_is_nocase(p->token.text, "SCRIPT") && sql_token_take(&rest).kind == TOKEN_OPEN;
}

static sql_node_id parse_script(struct sql_parser *p) {
    advance(p);
    advance(p);
    sql_node_id id = p->token.kind == TOKEN_STRING ? sql_add_script(p) : 0;
    expect(p, TOKEN_STRING, "a script's name in single quotes");
    expect(p, TOKEN_CLOSE, "\")\"");
    return id;
}

static sql_node_id parse_leaf(struct sql_parser *p) {
    sql_node_id id = 0;
    switch (p->token.kind) {
    case TOKEN_NAME:
        if (at_script(p)) return parse_script(p);
        id = sql_add_property(p);
        break;
    case TOKEN_STRING:
    case TOKEN_INTEGER:
    case TOKEN_REAL:
    case TOKEN_TRUE:
    case TOKEN_FALSE:
    case TOKEN_NULL: id = sql_add_literal(p); break;
    default: sql_fail_expecting(p, "a property, a value or \"(\"");
    }
    advance(p);
    return id;
}

/* Every cycle of the grammar passes through here, so this bounds the parser's recursion. */
static sql_node_id parse_unary(struct sql_parser *p) {
    uint32_t at = sql_here(p);
    if (p->depth++ > SQL_DEPTH_MAX) sql_fail_too_deep(p, at);
    sql_node_id id;
    if (take(p, TOKEN_PLUS)) {
        id = parse_unary(p);
    } else if (take(p, TOKEN_MINUS)) {
        id = sql_add_negation(p, parse_unary(p));
    } else if (take(p, TOKEN_NOT)) {
        id = sql_add_node(p, NODE_NOT, sql_as_condition(p, parse_unary(p)));
    } else if (take(p, TOKEN_OPEN)) {
        id = parse_or(p);
        expect(p, TOKEN_CLOSE, "an operator or \")\"");
    } else {
        id = parse_leaf(p);
    }
    p->depth--;
    sql_node(p, id)->at = at;
    return id;
}

static sql_node_id parse_between(struct sql_parser *p, sql_node_id value, bool inverted) {
    sql_node_id low = parse_unary(p);
    expect(p, TOKEN_AND, "AND");
    return sql_add_between(p, value, low, parse_unary(p), inverted);
}

static sql_node_id parse_in(struct sql_parser *p, sql_node_id property, bool inverted) {
    struct sql *sql = p->sql;
    if (sql_node(p, property)->kind != NODE_PROPERTY)
        sql_fail(p, CRK_EINVAL, sql_node(p, property)->at, "expected a property before IN");
    size_t first = sql->member_count;
    expect(p, TOKEN_OPEN, "\"(\"");
    do {
        ARRAY_RESERVE(sql->members, sql->member_capacity, sql->member_count + 1);
        sql->members[sql->member_count++] = parse_string(p);
    } while (take(p, TOKEN_COMMA));
    expect(p, TOKEN_CLOSE, "\",\" or \")\"");
    struct sql_node *node = sql_node(p, sql_add_node(p, NODE_IN, property));
    node->inverted = inverted;
    node->list.first = first;
    node->list.count = sql->member_count - first;
    qsort(sql->members + first, node->list.count, sizeof *sql->members, sql_member_compare);
    return (sql_node_id)(node - sql->nodes);
}

static sql_node_id parse_search(struct sql_parser *p, enum sql_node_kind kind, sql_node_id text,
                                bool inverted) {
    sql_node_id id = sql_add_node(p, kind, text);
    sql_node(p, id)->inverted = inverted;
    sql_node(p, id)->search = parse_string(p);
    return id;
}

/* One of the operators that may have NOT before them, or 0 if none follows `left`. */
static sql_node_id parse_predicate(struct sql_parser *p, sql_node_id left) {
    bool inverted = take(p, TOKEN_NOT);
    if (take(p, TOKEN_BETWEEN)) return parse_between(p, left, inverted);
    if (take(p, TOKEN_IN)) return parse_in(p, left, inverted);
    if (take(p, TOKEN_CONTAINS)) return parse_search(p, NODE_CONTAINS, left, inverted);
    if (take(p, TOKEN_STARTSWITH)) return parse_search(p, NODE_STARTSWITH, left, inverted);
    if (take(p, TOKEN_ENDSWITH)) return parse_search(p, NODE_ENDSWITH, left, inverted);
    if (inverted) sql_fail_expecting(p, "BETWEEN, IN, CONTAINS, STARTSWITH or ENDSWITH");
    return 0;
}

static unsigned take_order(struct sql_parser *p) {
    if (take(p, TOKEN_LESS)) return ORDER_LESS;
    if (take(p, TOKEN_AT_MOST)) return ORDER_LESS | ORDER_EQUAL;
    if (take(p, TOKEN_AT_LEAST)) return ORDER_GREATER | ORDER_EQUAL;
    return take(p, TOKEN_GREATER) ? ORDER_GREATER : ORDER_NONE;
}

static sql_node_id parse_comparison(struct sql_parser *p) {
    for (sql_node_id left = parse_unary(p);;) {
        unsigned orders = take_order(p);
        sql_node_id whole = orders != ORDER_NONE ? sql_add_order(p, left, parse_unary(p), orders)
                                                 : parse_predicate(p, left);
        if (whole == 0) return left;
        left = whole;
    }
}

static sql_node_id parse_is_null(struct sql_parser *p, sql_node_id value) {
    bool inverted = take(p, TOKEN_NOT);
    expect(p, TOKEN_NULL, inverted ? "NULL" : "NULL or NOT NULL");
    sql_node_id id = sql_add_node(p, NODE_IS_NULL, value);
    sql_node(p, id)->inverted = inverted;
    return id;
}

static sql_node_id parse_equality(struct sql_parser *p) {
    for (sql_node_id left = parse_comparison(p);;) {
        if (take(p, TOKEN_EQUAL))
            left = sql_add_equal(p, left, parse_comparison(p), false);
        else if (take(p, TOKEN_NOT_EQUAL))
            left = sql_add_equal(p, left, parse_comparison(p), true);
        else if (take(p, TOKEN_IS))
            left = parse_is_null(p, left);
        else
            return left;
    }
}

/* A run is one node with many operands, so that its length adds nothing to the depth. */
static sql_node_id parse_run(struct sql_parser *p, enum sql_token_kind joint,
                             enum sql_node_kind kind, sql_node_id (*parse)(struct sql_parser *)) {
    sql_node_id last = parse(p);
    if (p->token.kind != joint) return last;
    sql_node_id run = sql_add_node(p, kind, sql_as_condition(p, last));
    while (take(p, joint)) {
        sql_node_id added = sql_as_condition(p, parse(p));
        sql_add_operand(p, run, last, added);
        last = added;
    }
    return run;
}

static sql_node_id parse_and(struct sql_parser *p) {
    return parse_run(p, TOKEN_AND, NODE_AND, parse_equality);
}

static sql_node_id parse_or(struct sql_parser *p) {
    return parse_run(p, TOKEN_OR, NODE_OR, parse_and);
}

static void parse_whole(struct sql_parser *p) {
    advance(p);
    sql_add_node(p, NODE_LITERAL, 0); /* The spare, which stands in for what failed to parse. */
    sql_node_id root = parse_or(p);
    bool last_comment = p->token.kind == TOKEN_MINUS && slice_starts_with(p->rest, SLICE("-"));
    if (!last_comment) expect(p, TOKEN_END, "an operator or the end");
    p->sql->root = sql_as_condition(p, root);
}

int sql_compile(struct slice text, struct sql **sql, crk_error *err) {
    if (text.size > SQL_LENGTH_MAX)
        return crk_fail(err, CRK_ELIMIT, "the expression has %zu bytes, over the limit of %d",
                        text.size, SQL_LENGTH_MAX);
    if (text.data == NULL) text = SLICE("");
    struct sql_parser p = {
        .sql = mem_alloc(sizeof *p.sql + text.size), .source = text, .rest = text, .err = err};
    memcpy(p.sql->text, text.data, text.size);
    parse_whole(&p);
    if (p.status == CRK_OK)
        *sql = p.sql;
    else
        sql_free(p.sql);
    return p.status;
}

void sql_free(struct sql *sql) {
    if (sql == NULL) return;
    free(sql->nodes);
    free(sql->members);
    free(sql->properties);
    free(sql);
}

size_t sql_script_count(const struct sql *sql) {
    return sql->script_count;
}

struct slice sql_script_name(const struct sql *sql, size_t index) {
    CRK_ASSERT(index < sql->script_count);
    return sql->scripts[index];
}
