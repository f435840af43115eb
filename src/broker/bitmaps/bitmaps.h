/* bitmaps.h: which messages each registered SQL92 filter rejects, worked out by a thread that
 * follows the queues, so that a read passes over them without touching the log.
 * Contract: only a shortcut. A set bit means that exactly this expression rejected exactly this
 * message; wherever there is none, the read evaluates the filter as usual.
 * Thread: any, apart from create, start, stop and free. Nothing else waits for the disk. */
#ifndef CROCKET_BROKER_BITMAPS_BITMAPS_H
#define CROCKET_BROKER_BITMAPS_BITMAPS_H

#include "store/read.h"

enum {
    BITMAP_FILTERS_MAX = 1024,   /* Pairs of a topic and an expression. */
    BITMAP_QUEUES_MAX = 1024,    /* Of a topic; later ones get no bits. */
    BITMAP_BYTES_MAX = 64 * MIB, /* Of all bits. Beyond that, the oldest are dropped. */
};

struct bitmaps;
struct broker_config;
struct filter;
struct topics;

struct bitmaps *bitmaps_create(const struct broker_config *config, struct store *store,
                               struct topics *topics);
void bitmaps_start(struct bitmaps *bitmaps);
void bitmaps_stop(struct bitmaps *bitmaps); /* Saves them. */
void bitmaps_free(struct bitmaps *bitmaps); /* Before the store closes. */

void bitmaps_progress(struct bitmaps *bitmaps); /* For the store's observer. */

/* Has the topic's messages evaluated from now on, until no heartbeat or read has used the filter
 * for filterDataCleanTimeSpan. Does nothing for NULL, for tags, or for a filter with a script. */
void bitmaps_register(struct bitmaps *bitmaps, struct slice topic, struct filter *filter);

/* store_read, for a query with the tests of `filter`, which may be NULL, or with stricter ones. */
int bitmaps_read(struct bitmaps *bitmaps, const struct filter *filter, struct store_reader *reader,
                 const struct read_query *query, struct read_result *result, crk_error *err);

struct bitmap_figures {
    int64_t filters; /* Registered now. */
    int64_t entries; /* Covered now, counted once for each filter. */
    /* Since the start, by reads with a registered filter: */
    int64_t skipped, records_read;
};

struct bitmap_figures bitmaps_figures(struct bitmaps *bitmaps);

#endif
