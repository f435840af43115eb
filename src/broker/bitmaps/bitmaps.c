/* The service's life, and its table of registered filters. */
#include <stdlib.h>

#include "broker/bitmaps/internal.h"
#include "broker/config.h"
#include "broker/filter/filter.h"
#include "broker/filter/sql/sql.h"
#include "common/base/checksum.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/worker.h"

enum {
    GATHER_MS = 50,     /* Lets messages gather, so that a pass has many to evaluate. */
    USE_GRAIN_MS = 100, /* Spares the loops a write to shared memory for each read. */
};

struct bitmaps *bitmaps_create(const struct broker_config *config, struct store *store,
                               struct topics *topics) {
    struct bitmaps *b = mem_alloc(sizeof *b);
    b->config = config;
    b->store = store;
    b->topics = topics;
    b->directory = mem_printf("%s/crocket/bitmaps", config->store_root);
    b->enabled = config->filter_bitmaps && config->property_filter;
    CRK_ASSERT(uv_rwlock_init(&b->lock) == 0);
    return b;
}

void bitmaps_start(struct bitmaps *b) {
    if (!b->enabled) {
        crk_error err;
        if (file_exists(b->directory) && file_remove_tree(b->directory, &err) != CRK_OK)
            log_warn("%s", err.message);
        return;
    }
    b->reader = store_reader_create(b->store, true);
    b->builder = chore_start("bitmaps", builder_run, b);
    chore_request(b->builder, 0);
}

void bitmaps_stop(struct bitmaps *b) {
    if (b->builder == NULL) return;
    chore_stop(b->builder);
    if (!b->loaded) return; /* The files know more than the table does. */
    struct sieve *all[BITMAP_FILTERS_MAX];
    size_t count = sieves_list(b, all);
    for (size_t i = 0; i < count; i++)
        if (all[i]->unsaved || all[i]->used_ms != all[i]->saved_used_ms) sieve_file_save(b, all[i]);
}

static void sieve_free(void *value) {
    struct sieve *sieve = value;
    for (size_t i = 0; i < sieve->track_count; i++) buf_free(&sieve->tracks[i].bits);
    free(sieve->tracks);
    filter_unref(sieve->filter);
    free(sieve->topic);
    free(sieve);
}

void bitmaps_free(struct bitmaps *b) {
    chore_free(b->builder);
    store_reader_free(b->reader);
    table_free(&b->sieves, sieve_free);
    uv_rwlock_destroy(&b->lock);
    free(b->directory);
    free(b);
}

void bitmaps_progress(struct bitmaps *b) {
    if (b->awaits_news && atomic_exchange(&b->awaits_news, false))
        chore_request(b->builder, GATHER_MS);
}

bool sieve_suits(const struct bitmaps *b, const struct filter *filter) {
    const struct sql *sql = b->enabled && filter != NULL ? filter_sql(filter) : NULL;
    return sql != NULL && sql_script_count(sql) == 0;
}

/* Of two pairs with one key, the later gets no sieve. */
static uint64_t key_of(struct slice topic, const struct filter *filter) {
    return (uint64_t)checksum_crc32(topic) << 32 | checksum_crc32(filter_expression(filter));
}

static struct sieve *find(struct bitmaps *b, struct slice topic, const struct filter *filter) {
    uint64_t key = key_of(topic, filter);
    struct sieve *sieve = table_get(&b->sieves, slice_of(&key, sizeof key));
    bool same = sieve != NULL && slice_is(topic, sieve->topic) &&
                slice_equal(filter_expression(sieve->filter), filter_expression(filter));
    return same ? sieve : NULL;
}

struct sieve *sieve_use(struct bitmaps *b, struct slice topic, const struct filter *filter) {
    struct sieve *sieve = find(b, topic, filter);
    if (sieve == NULL) return NULL;
    int64_t now_ms = clock_wall_ms();
    if (llabs(now_ms - sieve->used_ms) >= USE_GRAIN_MS) sieve->used_ms = now_ms;
    return sieve;
}

struct sieve *sieve_ensure(struct bitmaps *b, struct slice topic, struct filter *filter,
                           int64_t used_ms) {
    uint64_t key = key_of(topic, filter);
    uv_rwlock_wrlock(&b->lock);
    struct sieve *sieve = find(b, topic, filter);
    bool full = b->sieves.count == BITMAP_FILTERS_MAX;
    if (!full && table_get(&b->sieves, slice_of(&key, sizeof key)) == NULL) {
        sieve = mem_alloc(sizeof *sieve);
        *sieve = (struct sieve){.key = key,
                                .topic = slice_dup(topic),
                                .filter = filter_ref(filter),
                                .used_ms = used_ms,
                                .registered_ms = used_ms};
        table_put(&b->sieves, slice_of(&key, sizeof key), sieve);
    }
    uv_rwlock_wrunlock(&b->lock);
    if (sieve == NULL && full)
        log_limited(LOG_LEVEL_WARN,
                    "a filter on topic %.*s gets no bitmap, since %d have one; its pulls read "
                    "every message",
                    SLICE_ARG(topic), BITMAP_FILTERS_MAX);
    return sieve;
}

void sieve_remove(struct bitmaps *b, struct sieve *sieve) {
    uv_rwlock_wrlock(&b->lock);
    table_remove(&b->sieves, slice_of(&sieve->key, sizeof sieve->key));
    uv_rwlock_wrunlock(&b->lock);
    sieve_free(sieve);
}

size_t sieves_list(struct bitmaps *b, struct sieve *all[BITMAP_FILTERS_MAX]) {
    size_t count = 0;
    uv_rwlock_rdlock(&b->lock);
    TABLE_FOR_EACH (entry, &b->sieves) all[count++] = entry->value;
    uv_rwlock_rdunlock(&b->lock);
    return count;
}

/* No topic has such a name, and a sieve keeps it as a string. */
static bool is_impossible(struct slice topic) {
    return topic.size == 0 || topic.size > RECORD_TOPIC_MAX ||
           memchr(topic.data, '\0', topic.size) != NULL;
}

void bitmaps_register(struct bitmaps *b, struct slice topic, struct filter *filter) {
    if (!sieve_suits(b, filter) || is_impossible(topic)) return;
    uv_rwlock_rdlock(&b->lock);
    bool known = sieve_use(b, topic, filter) != NULL;
    uv_rwlock_rdunlock(&b->lock);
    if (!known && sieve_ensure(b, topic, filter, clock_wall_ms()) != NULL)
        chore_request(b->builder, 0);
}

struct bitmap_figures bitmaps_figures(struct bitmaps *b) {
    struct bitmap_figures figures = {.skipped = b->skipped, .records_read = b->records_read};
    uv_rwlock_rdlock(&b->lock);
    figures.filters = (int64_t)b->sieves.count;
    TABLE_FOR_EACH (entry, &b->sieves) {
        const struct sieve *sieve = entry->value;
        for (size_t i = 0; i < sieve->track_count; i++)
            figures.entries += sieve->tracks[i].end - sieve->tracks[i].first;
    }
    uv_rwlock_rdunlock(&b->lock);
    return figures;
}
