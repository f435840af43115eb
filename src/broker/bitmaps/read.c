/* A read that asks the bits before it loads a record. */
#include "broker/bitmaps/internal.h"

struct sifting {
    struct bitmaps *bitmaps;
    const struct filter *filter;
    const struct read_query *query;
    struct window window; /* A copy, so that the read holds no lock. */
    uint64_t generation;  /* Of the queue that the window describes. */
    int64_t skipped, records_read;
};

/* False if the filter is not registered. */
static bool move_window(struct sifting *s, int64_t offset) {
    struct queue *queue = s->query->queue;
    size_t id = (size_t)queue_id(queue);
    window_clear(&s->window, offset);
    uv_rwlock_rdlock(&s->bitmaps->lock);
    const struct sieve *sieve = sieve_use(s->bitmaps, queue_topic(queue), s->filter);
    if (sieve != NULL && id < sieve->track_count) {
        track_copy(&sieve->tracks[id], &s->window);
        s->generation = sieve->tracks[id].generation;
    }
    uv_rwlock_rdunlock(&s->bitmaps->lock);
    return sieve != NULL;
}

static bool entry_passes(void *context, int64_t queue_offset, int64_t tags_code) {
    struct sifting *s = context;
    if (!window_covers(&s->window, queue_offset)) move_window(s, queue_offset);
    (void)tags_code;
    /* Asked for each entry, as the topic can be deleted and filled again during the read. */
    bool rejected =
        window_get(&s->window, queue_offset) && queue_generation(s->query->queue) == s->generation;
    s->skipped += rejected;
    return !rejected;
}

static bool count_record(void *context, const struct record *record) {
    struct sifting *s = context;
    s->records_read++;
    return s->query->filter.glance(s->query->filter.glance_context, record);
}

int bitmaps_read(struct bitmaps *b, const struct filter *filter, struct store_reader *reader,
                 const struct read_query *query, struct read_result *result, crk_error *err) {
    if (!sieve_suits(b, filter) || query->queue == NULL)
        return store_read(reader, query, result, err);
    struct sifting s = {.bitmaps = b, .filter = filter, .query = query};
    if (!move_window(&s, MAX(MIN(query->offset, queue_max_offset(query->queue)), 0)))
        return store_read(reader, query, result, err);
    CRK_ASSERT(query->filter.entry == NULL && query->filter.glance != NULL);
    struct read_query sifted = *query;
    sifted.filter.entry = entry_passes;
    sifted.filter.glance = count_record;
    sifted.filter.entry_context = sifted.filter.glance_context = &s;
    int status = store_read(reader, &sifted, result, err);
    if (s.skipped > 0) b->skipped += s.skipped;
    if (s.records_read > 0) b->records_read += s.records_read;
    return status;
}
