/* sql.h: an SQL92 expression over a message's properties, compiled. See docs/sql92.md.
 * Does no I/O. Thread: any; a compiled expression is immutable. */
#ifndef CROCKET_BROKER_FILTER_SQL_SQL_H
#define CROCKET_BROKER_FILTER_SQL_SQL_H

#include "common/protocol/record.h"

enum {
    SQL_LENGTH_MAX = 64 * KIB, /* Bytes. */
    SQL_DEPTH_MAX = 100,      /* Of parentheses and operators. A run of ANDs or ORs is one level. */
    SQL_PROPERTIES_MAX = 256, /* Distinct names. */
    SQL_SCRIPTS_MAX = 4,      /* Likewise. */
};

/* Only SQL_TRUE matches. SQL_ERROR is a value that could not be converted, as in `a > 1` where `a`
 * is not a number. */
enum sql_result { SQL_FALSE, SQL_TRUE, SQL_UNKNOWN, SQL_ERROR, SQL_PENDING };

struct sql;

/* CRK_EINVAL or CRK_ELIMIT, with the position and what was expected there. Does not keep `text`. */
int sql_compile(struct slice text, struct sql **sql, crk_error *err);
void sql_free(struct sql *sql); /* Takes NULL too. */

/* The distinct names in its SCRIPT('name') calls, which last as long as `sql`. */
size_t sql_script_count(const struct sql *sql);
struct slice sql_script_name(const struct sql *sql, size_t index);

struct sql_scripts {
    /* The verdict on `r` of script `index`: SQL_TRUE, SQL_FALSE or SQL_PENDING. */
    enum sql_result (*ask)(void *context, size_t index, const struct record *r);
    void *context;
};

/* Allocates nothing, and reads only `r->properties`. Asks a script only if a match could depend
 * on it, and at most once. The first that is pending ends the evaluation with SQL_PENDING, so that
 * the next attempt may ask for another. With NULL for `scripts`, all are pending. */
enum sql_result sql_evaluate(const struct sql *sql, const struct record *r,
                             const struct sql_scripts *scripts);

#endif
