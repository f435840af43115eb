/* value.h: the values of SQL92, and how one type is compared with another. Text becomes a number by
 * Java's rules, since that is what producers' properties are written for. Allocates nothing. */
#ifndef CROCKET_BROKER_FILTER_SQL_VALUE_H
#define CROCKET_BROKER_FILTER_SQL_VALUE_H

#include "common/base/slice.h"

/* Text that is compared with an INT must fit 32 bits, and with a LONG 64. */
enum sql_type { TYPE_NULL, TYPE_ERROR, TYPE_BOOLEAN, TYPE_TEXT, TYPE_INT, TYPE_LONG, TYPE_DOUBLE };

struct sql_value {
    enum sql_type type;
    union {
        bool boolean;
        int64_t integer;
        double real;
        struct slice text;
    };
};

/* Bits, so that an operator is the set of the orders that satisfy it. */
enum sql_order { ORDER_NONE = 0, ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4 };

static inline bool sql_is_number(const struct sql_value *v) {
    return v->type >= TYPE_INT;
}

/* Each side is a number or text. ORDER_NONE if text is not the kind of number that it must be. */
enum sql_order sql_order_of(struct sql_value left, struct sql_value right);
/* Neither side is NULL or an error. Gives a boolean or an error. */
struct sql_value sql_equal(struct sql_value left, struct sql_value right);
/* NULL unless `v` is a number or an error. */
struct sql_value sql_negate(struct sql_value v);

/* These accept what Java's Long.valueOf and Double.valueOf accept. */
bool sql_parse_long(struct slice text, int64_t *value);
bool sql_parse_double(struct slice text, double *value);

#endif
