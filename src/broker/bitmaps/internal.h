/* internal.h: what the files of this folder share.
 * Thread: the builder's, unless a function says otherwise. Any thread may add a sieve, but only
 * the builder changes tracks or removes a sieve. So it takes the lock to write, and not to read. */
#ifndef CROCKET_BROKER_BITMAPS_INTERNAL_H
#define CROCKET_BROKER_BITMAPS_INTERNAL_H

#include <stdatomic.h>
#include <uv.h>

#include "broker/bitmaps/bitmaps.h"
#include "broker/bitmaps/track.h"
#include "common/base/table.h"

/* A registered filter on one topic, whichever groups use it. */
struct sieve {
    uint64_t key; /* A hash of both, which also names its file. */
    char *topic;
    struct filter *filter;
    _Atomic int64_t used_ms; /* By the wall clock, as it outlasts the process. */
    struct track *tracks;    /* By queue id. */
    size_t track_count;

    /* The builder's alone, once the sieve is in the table: */
    int64_t registered_ms; /* Tracks begin with the first message since. */
    int64_t saved_used_ms; /* 0 until the first save. */
    uint64_t saved_at_ms;
    bool unsaved; /* It has bits that its file lacks. */
    size_t turn;  /* The queue that was followed last. */
};

struct bitmaps {
    const struct broker_config *config;
    struct store *store;
    struct topics *topics;
    char *directory;
    bool enabled;

    uv_rwlock_t lock;
    struct table sieves; /* By key. */
    _Atomic int64_t skipped, records_read;

    struct chore *builder; /* NULL until started. */
    atomic_bool awaits_news;
    struct store_reader *reader;
    bool loaded;
    size_t turn; /* Among the sieves. */
};

/* Any thread. Whether bitmaps are kept for such a filter, which may be NULL. */
bool sieve_suits(const struct bitmaps *b, const struct filter *filter);
/* Any thread, under the lock. Finding a sieve counts as using it. */
struct sieve *sieve_use(struct bitmaps *b, struct slice topic, const struct filter *filter);
/* Any thread. Finds the sieve or adds it, as last used at `used_ms`. NULL if there is no room. */
struct sieve *sieve_ensure(struct bitmaps *b, struct slice topic, struct filter *filter,
                           int64_t used_ms);
void sieve_remove(struct bitmaps *b, struct sieve *sieve);
/* Fills `all`, and returns how many there are. */
size_t sieves_list(struct bitmaps *b, struct sieve *all[BITMAP_FILTERS_MAX]);

struct anchor anchor_of(const struct record *record);
uint64_t builder_run(void *bitmaps); /* A chore. */

/* Failures are logged and cost only speed. */
void sieve_files_load(struct bitmaps *b);
void sieve_file_save(struct bitmaps *b, struct sieve *sieve);
void sieve_file_remove(struct bitmaps *b, const struct sieve *sieve);

#endif
