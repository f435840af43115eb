#include "pair.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/retention/retention.h"

enum { PIECE_SIZE = 3000 };

int pair_setup(void **state) {
    void **pair = *state = mem_alloc(2 * sizeof *pair);
    fixture_setup(&pair[0]);
    fixture_setup(&pair[1]);
    struct fixture *copy = pair[1];
    copy->options.copying = true;
    store_stop_writing(copy->store);
    return 0;
}

int pair_teardown(void **state) {
    void **pair = *state;
    fixture_teardown(&pair[0]);
    fixture_teardown(&pair[1]);
    free(pair);
    return 0;
}

void seed_from(struct fixture *from, struct fixture *to) {
    struct buf seed = {0};
    store_make_seed(from->store, &seed);
    MUST(store_take_seed(to->store, buf_slice(&seed), &err));
    buf_free(&seed);
}

static void copy_extent(struct store *store, const struct log_extent *extent) {
    size_t taken = extent->bytes.size;
    if (extent->damaged)
        MUST(store_copy_damage(store, extent->offset, extent->bytes, &err));
    else
        MUST(store_copy(store, extent->offset, extent->bytes, &taken, &err));
    assert_int_equal(taken, extent->bytes.size);
    assert_int_equal(store_appended_offset(store), extent->next_offset);
}

void copy_until(struct fixture *from, struct fixture *to, int64_t end) {
    struct store_feed *feed = store_feed_create(from->store);
    for (int64_t at; (at = store_appended_offset(to->store)) < end;) {
        struct log_extent extent;
        MUST(store_feed_records(feed, at, PIECE_SIZE, &extent, &err));
        if (extent.bytes.size == 0) break;
        copy_extent(to->store, &extent);
    }
    store_feed_free(feed);
    MUST(store_flush(to->store, &err));
}

void copy_all(struct fixture *from, struct fixture *to) {
    copy_until(from, to, INT64_MAX);
}

void expire_all(struct fixture *f) {
    static const struct retention_rules eager = {.reserved_ms = -1000,
                                                 .hours = UINT32_MAX,
                                                 .clean_percent = 100,
                                                 .force_percent = 100,
                                                 .full_percent = 100,
                                                 .may_force = true};
    struct retention *r = retention_create(f->store, &eager);
    MUST(retention_run_round(r, &(bool){0}, &err));
    retention_free(r);
}

enum { META_TEXT_SIZE = 128 };

struct search {
    const char *key;
    char *text;
};

static void note_entry(void *context, const struct meta_entry *entry) {
    const struct search *search = context;
    if (slice_is(entry->key, search->key))
        snprintf(search->text, META_TEXT_SIZE, "%.*s@%jd", SLICE_ARG(entry->value),
                 (intmax_t)entry->generation);
}

const char *meta_of(struct fixture *f, enum meta_kind kind, const char *key) {
    static char texts[2][META_TEXT_SIZE];
    static size_t turn;
    struct search search = {key, texts[turn++ % 2]};
    snprintf(search.text, META_TEXT_SIZE, "none");
    store_follow_meta(f->store, kind, note_entry, &search);
    store_follow_meta(f->store, kind, NULL, NULL);
    return search.text;
}
