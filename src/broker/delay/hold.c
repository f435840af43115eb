#include "broker/delay/hold.h"

#include "broker/delay/levels.h"
#include "common/base/log.h"
#include "common/protocol/names.h"
#include "store/read.h"

/* Where the first message from `cursor` on lies in the log. If that is unknown, all must stay. */
static int64_t first_pending(struct store *store, struct queue *queue, int64_t cursor) {
    int64_t from = MAX(cursor, queue_min_offset(queue)), end = queue_max_offset(queue);
    if (from >= end) return INT64_MAX;
    struct store_reader *reader = store_reader_create(store, true);
    struct read_query query = {
        .queue = queue, .offset = from, .count_max = 1, .scan_max = (size_t)(end - from)};
    struct read_result result;
    struct record record = {.log_offset = INT64_MAX};
    crk_error err;
    int status = store_read(reader, &query, &result, &err);
    if (status == CRK_OK && result.count > 0)
        status = record_decode(result.records[0], &record, &err);
    store_reader_free(reader);
    return status == CRK_OK ? record.log_offset : 0;
}

static int64_t lowest_needed(void *context) {
    const struct delay_hold *hold = context;
    int64_t lowest = INT64_MAX;
    for (int32_t id = 0; id < DELAY_LEVELS_MAX; id++) {
        struct queue *queue = store_find_queue(hold->store, SLICE(SCHEDULE_TOPIC), id);
        int64_t needed = first_pending(hold->store, queue, delay_cursors_get(hold->cursors, id));
        lowest = MIN(lowest, needed);
    }
    return lowest;
}

static void report_losses(void *context, const struct expired_range *ranges, size_t count) {
    const struct delay_hold *hold = context;
    for (const struct expired_range *range = ranges; range < ranges + count; range++) {
        int32_t id = queue_id(range->queue);
        if (!slice_is(queue_topic(range->queue), SCHEDULE_TOPIC) || id >= DELAY_LEVELS_MAX)
            continue;
        int64_t cursor = delay_cursors_get(hold->cursors, id);
        int64_t lost = range->to - MAX(range->from, cursor);
        if (lost > 0)
            log_error("%jd delayed messages of level %d were deleted for lack of space before "
                      "they were delivered",
                      (intmax_t)lost, id + 1);
    }
}

struct retention_holder delay_hold_holder(struct delay_hold *hold) {
    return (struct retention_holder){
        .lowest_needed = lowest_needed, .expired = report_losses, .context = hold};
}
