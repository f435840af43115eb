#include "broker/scripts/gather.h"

#include "common/base/clock.h"

enum { SCAN_ENTRIES = 4096, SCAN_BYTES = 16 * MIB };

struct gathering {
    const struct script_wait *wait;
    struct gathered *out;
    const struct setbacks *setbacks;
    size_t last_asked, bytes_seen;
};

static enum sql_result ask(void *context, size_t index, const struct record *record) {
    struct gathering *g = context;
    g->last_asked = index;
    return library_verdict(g->wait->scripts->library, sql_script_name(g->wait->sql, index),
                           record->log_offset);
}

/* Returns whether to go on. */
static bool take(struct gathering *g, const struct record *record) {
    struct gathered *out = g->out;
    size_t at = out->batch.count;
    /* Once the first message is decided the request can go on, whatever lies further ahead. */
    if (at == GATHER_COUNT_MAX || (at == 0 && record->queue_offset != g->wait->offset))
        return false;
    if (sql_evaluate(g->wait->sql, record, &(struct sql_scripts){ask, g}) != SQL_PENDING)
        return at > 0;
    if (g->last_asked != out->script_index) {
        if (at == 0) out->script_index = g->last_asked;
        return at > 0;
    }
    struct record view = scripts_view_of(record, g->wait->topic);
    if (!script_batch_add(&out->batch, &view)) return false;
    out->log_offsets[at] = record->log_offset;
    out->queue_offsets[at] = record->queue_offset;
    return at > 0 || setbacks_bar(g->setbacks, record->log_offset, clock_monotonic_ms()) == NULL;
}

static enum read_verdict visit(void *context, const struct record *record) {
    struct gathering *g = context;
    g->bytes_seen += record->bytes.size;
    return take(g, record) && g->bytes_seen < SCAN_BYTES ? READ_SKIP : READ_STOP;
}

int gather(const struct script_wait *wait, const struct setbacks *setbacks,
           struct store_reader *reader, struct gathered *out, crk_error *err) {
    out->script_index = wait->script_index;
    struct gathering g = {.wait = wait, .setbacks = setbacks, .out = out};
    struct read_query query = {.queue = wait->queue,
                               .offset = wait->offset,
                               .count_max = GATHER_COUNT_MAX,
                               .scan_max = SCAN_ENTRIES,
                               .filter = {.record = visit, .record_context = &g}};
    struct read_result result;
    int status = store_read(reader, &query, &result, err);
    /* Whatever ended a read that found messages will end a later one, which reports it. */
    return out->batch.count > 0 ? CRK_OK : status;
}
