/* filter.h: a subscription's expression, compiled. Immutable and reference-counted.
 * A TAG expression is tags separated by "||"; "*" or nothing matches every message.
 * An SQL92 expression is a condition on a message's properties.
 * Thread: any. */
#ifndef CROCKET_BROKER_FILTER_FILTER_H
#define CROCKET_BROKER_FILTER_FILTER_H

#include "store/read.h"

enum { FILTER_EXPRESSION_MAX = 256 * KIB };

struct broker_config;
struct filter;
struct sql;

/* An empty `type` means TAG. Errors are ready for reply_error: the first fails for SQL92 without
 * enablePropertyFilter, the second with RESULT_SUBSCRIPTION_PARSE_FAILED. */
int filter_check_enabled(const struct broker_config *config, struct slice type, crk_error *err);
int filter_compile(struct slice type, struct slice expression, struct filter **filter,
                   crk_error *err);
struct filter *filter_ref(struct filter *filter); /* Returns it. */
void filter_unref(struct filter *filter);         /* Takes NULL too. */

/* These last as long as the filter. The expression is as it was given. */
struct slice filter_type(const struct filter *filter);
struct slice filter_expression(const struct filter *filter);
const struct sql *filter_sql(const struct filter *filter); /* NULL for a TAG filter. */
/* A TAG filter's distinct tags; none if it matches everything. */
size_t filter_tag_count(const struct filter *filter);
struct slice filter_tag(const struct filter *filter, size_t index);

/* Whether compiling `type` and `expression` would give this filter again. */
bool filter_is(const struct filter *filter, struct slice type, struct slice expression);

/* False if an SQL92 filter rejects the record whatever its scripts say. */
bool filter_may_match(const struct filter *filter, const struct record *record);

/* The tests for store_read, which borrow the filter. SQL92 leaves `entry` free. Its `glance` passes
 * what matches or depends on a script; with scripts, its `record` stops the read at the latter, so
 * whoever has their verdicts replaces that test. */
struct read_filter filter_for_read(struct filter *filter);

#endif
