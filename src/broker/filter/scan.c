#include "broker/filter/scan.h"

#include <uv.h>

#include "broker/filter/sql/sql.h"

enum {
    TAG_SCAN_ENTRIES = 800,
    /* A round trip costs as much as hundreds of evaluations, so SQL92 searches until it has a full
     * reply, and what bounds it is mostly time. */
    SQL_SCAN_ENTRIES = 65536,
    LOOP_SCAN_MS = 2,
    THREAD_SCAN_MS = 100,
    LOOP_EXPRESSION_MAX =
        4 * KIB, /* Beyond it, a single record could outlast LOOP_SCAN_MS by far. */
    NS_PER_MS = 1000 * 1000,
};

static bool is_sql(const struct filter *filter) {
    return filter != NULL && filter_sql(filter) != NULL;
}

/* An expression is evaluated once for each set of verdicts that its scripts could give. */
static size_t weight_of(const struct filter *filter) {
    return filter_expression(filter).size << sql_script_count(filter_sql(filter));
}

uint64_t filter_deadline_ns(const struct store_reader *reader) {
    uint64_t allowed_ms = store_reader_may_block(reader) ? THREAD_SCAN_MS : LOOP_SCAN_MS;
    return uv_hrtime() + allowed_ms * NS_PER_MS;
}

int filter_prepare(struct filter *filter, const struct store_reader *reader,
                   struct read_query *query, crk_error *err) {
    if (filter != NULL) query->filter = filter_for_read(filter);
    query->scan_max = is_sql(filter) ? SQL_SCAN_ENTRIES : MAX(query->count_max, TAG_SCAN_ENTRIES);
    if (!is_sql(filter)) return CRK_OK;
    if (query->deadline_ns == 0) query->deadline_ns = filter_deadline_ns(reader);
    if (weight_of(filter) > LOOP_EXPRESSION_MAX && !store_reader_may_block(reader) &&
        query->offset < queue_max_offset(query->queue))
        return crk_fail(err, CRK_EBUSY, "the expression is too long for an event loop");
    return CRK_OK;
}
