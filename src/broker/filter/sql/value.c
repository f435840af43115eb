#include "broker/filter/sql/value.h"

#include <math.h>

static bool convert(struct sql_value *v, enum sql_type type) {
    struct slice text = v->text;
    v->type = type;
    if (type == TYPE_DOUBLE) return sql_parse_double(text, &v->real);
    if (!sql_parse_long(text, &v->integer)) return false;
    return type == TYPE_LONG || (v->integer >= INT32_MIN && v->integer <= INT32_MAX);
}

static enum sql_order order_integers(int64_t left, int64_t right) {
    if (left == right) return ORDER_EQUAL;
    return left < right ? ORDER_LESS : ORDER_GREATER;
}

/* Java's total order: -0.0 is below 0.0, and NaN equals itself and is above everything else. */
static enum sql_order order_reals(double left, double right) {
    if (left < right) return ORDER_LESS;
    if (left > right) return ORDER_GREATER;
    if (isnan(left) || isnan(right)) return order_integers(isnan(left) != 0, isnan(right) != 0);
    return order_integers(signbit(left) == 0, signbit(right) == 0);
}

static double real_of(struct sql_value v) {
    return v.type == TYPE_DOUBLE ? v.real : (double)v.integer;
}

enum sql_order sql_order_of(struct sql_value left, struct sql_value right) {
    bool has_literal = sql_is_number(&left) || sql_is_number(&right);
    if (left.type == TYPE_TEXT && !convert(&left, sql_is_number(&right) ? right.type : TYPE_DOUBLE))
        return ORDER_NONE;
    if (right.type == TYPE_TEXT && !convert(&right, left.type)) return ORDER_NONE;
    if (left.type != TYPE_DOUBLE && right.type != TYPE_DOUBLE)
        return order_integers(left.integer, right.integer);
    /* Apache has no literal 0.0, so it need not inherit the order of Java's two zeros. */
    if (has_literal && real_of(left) == real_of(right)) return ORDER_EQUAL;
    return order_reals(real_of(left), real_of(right));
}

struct sql_value sql_equal(struct sql_value left, struct sql_value right) {
    struct sql_value equal = {.type = TYPE_BOOLEAN};
    if (left.type == TYPE_TEXT && right.type == TYPE_TEXT) {
        equal.boolean = slice_equal(left.text, right.text);
    } else if (left.type == TYPE_BOOLEAN) {
        if (right.type == TYPE_TEXT) equal.type = TYPE_ERROR; /* Only the left side converts. */
        equal.boolean = right.type == TYPE_BOOLEAN && left.boolean == right.boolean;
    } else if (right.type == TYPE_BOOLEAN) {
        equal.boolean =
            left.type == TYPE_TEXT && slice_is_nocase(left.text, "true") == right.boolean;
    } else {
        enum sql_order order = sql_order_of(left, right);
        if (order == ORDER_NONE) equal.type = TYPE_ERROR;
        equal.boolean = order == ORDER_EQUAL;
    }
    return equal;
}

struct sql_value sql_negate(struct sql_value v) {
    if (v.type == TYPE_DOUBLE)
        v.real = -v.real;
    else if (sql_is_number(&v))
        v.integer = -v.integer; /* Only literals are numbers, and none is INT64_MIN. */
    else if (v.type != TYPE_ERROR)
        v.type = TYPE_NULL;
    return v;
}
