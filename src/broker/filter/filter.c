#include "broker/filter/filter.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "broker/config.h"
#include "broker/filter/sql/sql.h"
#include "common/protocol/codes.h"
#include "common/protocol/properties.h"

#define TYPE_TAG SLICE("TAG")
#define TYPE_SQL SLICE("SQL92")
#define TAG_SEPARATOR "||"

enum { SHOWN_MAX = 100 }; /* Bytes of a peer's text that an error repeats. */

struct tag {
    int64_t code;
    struct slice name;
};

struct filter {
    atomic_size_t references;
    struct tag *tags; /* Sorted by code, then by name. */
    size_t tag_count;
    struct sql *sql; /* NULL for a TAG filter. */
    struct slice expression;
    uint8_t text[];
};

static struct tag tag_of(struct slice name) {
    return (struct tag){java_hash(0, name), name};
}

static int compare_codes(const void *left, const void *right) {
    const struct tag *a = left, *b = right;
    return (a->code > b->code) - (a->code < b->code);
}

static int compare_tags(const void *left, const void *right) {
    const struct tag *a = left, *b = right;
    return a->code != b->code ? compare_codes(a, b) : slice_compare(a->name, b->name);
}

static void split_tags(struct filter *f) {
    size_t capacity = 0, separator_size = strlen(TAG_SEPARATOR);
    struct slice rest = f->expression;
    while (rest.size > 0) {
        const uint8_t *end = memmem(rest.data, rest.size, TAG_SEPARATOR, separator_size);
        size_t size = end != NULL ? (size_t)(end - rest.data) : rest.size;
        struct slice name = slice_trim(slice_of(rest.data, size));
        rest = slice_skip(rest, MIN(rest.size, size + separator_size));
        if (name.size == 0) continue;
        ARRAY_RESERVE(f->tags, capacity, f->tag_count + 1);
        f->tags[f->tag_count++] = tag_of(name);
    }
}

static void sort_distinct_tags(struct filter *f) {
    qsort(f->tags, f->tag_count, sizeof *f->tags, compare_tags);
    size_t kept = 1;
    for (size_t i = 1; i < f->tag_count; i++)
        if (compare_tags(&f->tags[kept - 1], &f->tags[i]) != 0) f->tags[kept++] = f->tags[i];
    f->tag_count = kept;
}

static bool is_tag_type(struct slice type) {
    return type.size == 0 || slice_equal(type, TYPE_TAG);
}

static struct slice shown(struct slice text) {
    return slice_of(text.data, MIN(text.size, SHOWN_MAX));
}

int filter_check_enabled(const struct broker_config *config, struct slice type, crk_error *err) {
    if (config->property_filter || !slice_equal(type, TYPE_SQL)) return CRK_OK;
    return crk_fail(err, RESULT_SYSTEM_ERROR,
                    "The broker does not support consumer to filter message by SQL92: "
                    "its enablePropertyFilter is false");
}

static int check_source(struct slice type, struct slice expression, crk_error *err) {
    if (!is_tag_type(type) && !slice_equal(type, TYPE_SQL))
        return crk_fail(err, RESULT_SUBSCRIPTION_PARSE_FAILED, "\"%.*s\" is not an expression type",
                        SLICE_ARG(shown(type)));
    if (expression.size > FILTER_EXPRESSION_MAX)
        return crk_fail(err, RESULT_SUBSCRIPTION_PARSE_FAILED,
                        "the subscription has %zu bytes; the limit is %d", expression.size,
                        FILTER_EXPRESSION_MAX);
    return CRK_OK;
}

static int compile_tags(struct filter *f, crk_error *err) {
    struct slice trimmed = slice_trim(f->expression);
    if (trimmed.size == 0 || slice_is(trimmed, "*")) return CRK_OK;
    split_tags(f);
    if (f->tag_count == 0)
        return crk_fail(err, RESULT_SUBSCRIPTION_PARSE_FAILED,
                        "the subscription \"%.*s\" names no tag", SLICE_ARG(shown(f->expression)));
    sort_distinct_tags(f);
    return CRK_OK;
}

static int compile_sql(struct filter *f, crk_error *err) {
    crk_error cause;
    if (sql_compile(f->expression, &f->sql, &cause) == CRK_OK) return CRK_OK;
    return crk_fail(err, RESULT_SUBSCRIPTION_PARSE_FAILED, "invalid SQL92 filter: %s",
                    cause.message);
}

int filter_compile(struct slice type, struct slice expression, struct filter **filter,
                   crk_error *err) {
    int status = check_source(type, expression, err);
    if (status != CRK_OK) return status;
    struct filter *f = mem_alloc(sizeof *f + expression.size);
    atomic_init(&f->references, 1);
    if (expression.size > 0) memcpy(f->text, expression.data, expression.size);
    f->expression = slice_of(f->text, expression.size);
    status = is_tag_type(type) ? compile_tags(f, err) : compile_sql(f, err);
    if (status == CRK_OK)
        *filter = f;
    else
        free(f);
    return status;
}

struct filter *filter_ref(struct filter *filter) {
    atomic_fetch_add_explicit(&filter->references, 1, memory_order_relaxed);
    return filter;
}

void filter_unref(struct filter *filter) {
    if (filter == NULL || atomic_fetch_sub(&filter->references, 1) > 1) return;
    sql_free(filter->sql);
    free(filter->tags);
    free(filter);
}

struct slice filter_type(const struct filter *filter) {
    return filter->sql != NULL ? TYPE_SQL : TYPE_TAG;
}

struct slice filter_expression(const struct filter *filter) {
    return filter->expression;
}

const struct sql *filter_sql(const struct filter *filter) {
    return filter->sql;
}

size_t filter_tag_count(const struct filter *filter) {
    return filter->tag_count;
}

struct slice filter_tag(const struct filter *filter, size_t index) {
    CRK_ASSERT(index < filter->tag_count);
    return filter->tags[index].name;
}

bool filter_is(const struct filter *filter, struct slice type, struct slice expression) {
    bool same_type = filter->sql != NULL ? slice_equal(type, TYPE_SQL) : is_tag_type(type);
    return same_type && slice_equal(filter->expression, expression);
}

static bool entry_matches(void *context, int64_t queue_offset, int64_t tags_code) {
    (void)queue_offset;
    const struct filter *f = context;
    struct tag wanted = {.code = tags_code};
    return bsearch(&wanted, f->tags, f->tag_count, sizeof wanted, compare_codes) != NULL;
}

/* Different tags can share a hash, and not every client checks the tag again. */
static enum read_verdict record_matches(void *context, const struct record *record) {
    const struct filter *f = context;
    struct tag wanted = tag_of(properties_get(record->properties, PROPERTY_TAGS));
    bool listed = bsearch(&wanted, f->tags, f->tag_count, sizeof wanted, compare_tags) != NULL;
    return listed ? READ_TAKE : READ_SKIP;
}

bool filter_may_match(const struct filter *filter, const struct record *record) {
    if (filter->sql == NULL) return true;
    enum sql_result result = sql_evaluate(filter->sql, record, NULL);
    return result == SQL_TRUE || result == SQL_PENDING;
}

static bool glance_matches(void *context, const struct record *record) {
    return filter_may_match(context, record);
}

static enum read_verdict stop_if_pending(void *context, const struct record *record) {
    const struct filter *f = context;
    return sql_evaluate(f->sql, record, NULL) == SQL_PENDING ? READ_STOP : READ_TAKE;
}

struct read_filter filter_for_read(struct filter *filter) {
    if (filter->sql != NULL)
        return (struct read_filter){.glance = glance_matches,
                                    .glance_context = filter,
                                    .record =
                                        sql_script_count(filter->sql) > 0 ? stop_if_pending : NULL,
                                    .record_context = filter};
    if (filter->tag_count == 0) return (struct read_filter){0};
    return (struct read_filter){.entry = entry_matches,
                                .entry_context = filter,
                                .record = record_matches,
                                .record_context = filter};
}
