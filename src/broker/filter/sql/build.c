/* Makes the nodes of the tree, for parser.h. */
#include <math.h>

#include "broker/filter/sql/parser.h"

static void stand_above(struct sql_parser *p, sql_node_id parent, sql_node_id operand) {
    struct sql_node *node = sql_node(p, parent);
    int height = sql_node(p, operand)->height + 1;
    if (height > SQL_DEPTH_MAX) sql_fail_too_deep(p, node->at);
    if (height > node->height) node->height = (uint16_t)height;
}

sql_node_id sql_add_node(struct sql_parser *p, enum sql_node_kind kind, sql_node_id operand) {
    struct sql *sql = p->sql;
    uint32_t at = operand != 0 ? sql_node(p, operand)->at : sql_here(p);
    ARRAY_RESERVE(sql->nodes, sql->node_capacity, sql->node_count + 1);
    sql_node_id id = (sql_node_id)sql->node_count++;
    sql->nodes[id] = (struct sql_node){.kind = kind, .at = at, .operand = operand};
    if (operand != 0) stand_above(p, id, operand);
    return id;
}

void sql_add_operand(struct sql_parser *p, sql_node_id parent, sql_node_id last,
                     sql_node_id added) {
    sql_node(p, last)->next = added;
    stand_above(p, parent, added);
}

/* A string is shorter without its quotes, so it takes the token's place in the copy. */
struct slice sql_string(struct sql_parser *p) {
    struct slice quoted = p->token.text;
    uint8_t *to = p->sql->text + sql_here(p);
    size_t size = 0;
    for (size_t i = 1; i + 1 < quoted.size; i += quoted.data[i] == '\'' ? 2 : 1)
        to[size++] = quoted.data[i];
    return slice_of(to, size);
}

static struct sql_value integer_literal(struct sql_parser *p) {
    struct slice digits = p->token.text;
    if (digits.data[digits.size - 1] > '9') digits.size--; /* The suffix L means nothing. */
    int64_t value = 0;
    if (!sql_parse_long(digits, &value))
        sql_fail_expecting(p, "an integer up to 9223372036854775807");
    return (struct sql_value){value > INT32_MAX ? TYPE_LONG : TYPE_INT, .integer = value};
}

/* As opposed to a number so small that it rounds to zero. */
static bool is_written_zero(struct slice real) {
    size_t i = 0;
    while (i < real.size && (real.data[i] == '0' || real.data[i] == '.')) i++;
    return i == real.size || real.data[i] == 'e' || real.data[i] == 'E';
}

static struct sql_value real_literal(struct sql_parser *p) {
    double value = 0;
    if (!sql_parse_double(p->token.text, &value) || isinf(value) ||
        (value == 0 && !is_written_zero(p->token.text)))
        sql_fail_expecting(p, "0.0 or a decimal from 4.9E-324 to 1.79E308");
    return (struct sql_value){TYPE_DOUBLE, .real = value};
}

sql_node_id sql_add_literal(struct sql_parser *p) {
    enum sql_token_kind kind = p->token.kind;
    struct sql_value value = {.type = TYPE_NULL};
    if (kind == TOKEN_INTEGER) value = integer_literal(p);
    if (kind == TOKEN_REAL) value = real_literal(p);
    if (kind == TOKEN_STRING) value = (struct sql_value){TYPE_TEXT, .text = sql_string(p)};
    if (kind == TOKEN_TRUE || kind == TOKEN_FALSE)
        value = (struct sql_value){TYPE_BOOLEAN, .boolean = kind == TOKEN_TRUE};
    sql_node_id id = sql_add_node(p, NODE_LITERAL, 0);
    sql_node(p, id)->value = value;
    return id;
}

static size_t property_index(struct sql_parser *p, struct slice name) {
    struct sql *sql = p->sql;
    uint16_t *chain = &sql->by_initial[name.data[0]];
    for (size_t link = *chain; link != 0; link = sql->properties[link - 1].next)
        if (slice_equal(sql->properties[link - 1].name, name)) return link - 1;
    if (sql->property_count == SQL_PROPERTIES_MAX)
        sql_fail(p, CRK_ELIMIT, sql_here(p), "more than %d properties", SQL_PROPERTIES_MAX);
    ARRAY_RESERVE(sql->properties, sql->property_capacity, sql->property_count + 1);
    sql->properties[sql->property_count++] = (struct sql_property){name, *chain};
    *chain = (uint16_t)sql->property_count;
    return sql->property_count - 1;
}

sql_node_id sql_add_property(struct sql_parser *p) {
    size_t index = property_index(p, slice_of(p->sql->text + sql_here(p), p->token.text.size));
    sql_node_id id = sql_add_node(p, NODE_PROPERTY, 0);
    sql_node(p, id)->index = index;
    return id;
}

sql_node_id sql_add_script(struct sql_parser *p) {
    struct sql *sql = p->sql;
    struct slice name = sql_string(p);
    size_t index = 0;
    while (index < sql->script_count && !slice_equal(sql->scripts[index], name)) index++;
    if (name.size == 0)
        sql_fail(p, CRK_EINVAL, sql_here(p), "expected a script's name, found an empty string");
    else if (index == SQL_SCRIPTS_MAX)
        sql_fail(p, CRK_ELIMIT, sql_here(p), "more than %d scripts", SQL_SCRIPTS_MAX);
    else if (index == sql->script_count)
        sql->scripts[sql->script_count++] = name;
    sql_node_id id = sql_add_node(p, NODE_SCRIPT, 0);
    sql_node(p, id)->index = index;
    return id;
}

static bool is_literal(const struct sql_node *node, enum sql_type type) {
    return node->kind == NODE_LITERAL && node->value.type == type;
}

static bool is_condition(const struct sql_node *node) {
    return node->kind >= NODE_SCRIPT || is_literal(node, TYPE_BOOLEAN) ||
           is_literal(node, TYPE_NULL);
}

static void refuse(struct sql_parser *p, const struct sql_node *node, const char *expected) {
    const char *found = "a number";
    if (is_condition(node)) found = "a condition";
    if (is_literal(node, TYPE_NULL)) found = "NULL";
    if (is_literal(node, TYPE_TEXT)) found = "a string";
    if (node->kind == NODE_NOT) found = "a condition; NOT binds first, so write NOT (a > b)";
    sql_fail(p, CRK_EINVAL, node->at, "expected %s, found %s", expected, found);
}

sql_node_id sql_as_condition(struct sql_parser *p, sql_node_id id) {
    struct sql_node *node = sql_node(p, id);
    if (node->kind == NODE_PROPERTY) node->kind = NODE_BARE_PROPERTY;
    if (!is_condition(node)) refuse(p, node, "a condition");
    return id;
}

sql_node_id sql_add_negation(struct sql_parser *p, sql_node_id operand) {
    struct sql_node *node = sql_node(p, operand);
    if (node->kind > NODE_NEGATED_LITERAL) return sql_add_node(p, NODE_NEGATE, operand);
    node->kind = NODE_NEGATED_LITERAL;
    node->value = sql_negate(node->value);
    return operand;
}

static sql_node_id add_pair(struct sql_parser *p, enum sql_node_kind kind, sql_node_id left,
                            sql_node_id right) {
    sql_node_id id = sql_add_node(p, kind, left);
    sql_add_operand(p, id, left, right);
    return id;
}

sql_node_id sql_add_equal(struct sql_parser *p, sql_node_id left, sql_node_id right,
                          bool inverted) {
    const struct sql_node *a = sql_node(p, left), *b = sql_node(p, right);
    if (is_literal(a, TYPE_NULL) || is_literal(b, TYPE_NULL))
        refuse(p, is_literal(a, TYPE_NULL) ? a : b, "a value (or use IS NULL)");
    if (is_literal(a, TYPE_BOOLEAN) && b->kind == NODE_LITERAL && !is_condition(b))
        refuse(p, b, "TRUE or FALSE");
    sql_node_id id = add_pair(p, NODE_EQUAL, left, right);
    sql_node(p, id)->inverted = inverted;
    return id;
}

static void check_orderable(struct sql_parser *p, sql_node_id id) {
    const struct sql_node *node = sql_node(p, id);
    if (is_condition(node) || is_literal(node, TYPE_TEXT))
        refuse(p, node, "a number or a property");
}

sql_node_id sql_add_order(struct sql_parser *p, sql_node_id left, sql_node_id right,
                          unsigned orders) {
    check_orderable(p, left);
    check_orderable(p, right);
    sql_node_id id = add_pair(p, NODE_ORDER, left, right);
    sql_node(p, id)->orders = orders;
    return id;
}

sql_node_id sql_add_between(struct sql_parser *p, sql_node_id value, sql_node_id low,
                            sql_node_id high, bool inverted) {
    check_orderable(p, value);
    check_orderable(p, low);
    check_orderable(p, high);
    const struct sql_node *a = sql_node(p, low), *b = sql_node(p, high);
    if (p->status == CRK_OK && !inverted && a->kind == NODE_LITERAL && b->kind == NODE_LITERAL &&
        sql_order_of(a->value, b->value) == ORDER_GREATER)
        sql_fail(p, CRK_EINVAL, b->at, "expected an upper bound that is not below the lower");
    sql_node_id id = add_pair(p, NODE_BETWEEN, value, low);
    sql_add_operand(p, id, low, high);
    sql_node(p, id)->inverted = inverted;
    return id;
}
