/* The life of a store that is a copy. */
#include "journal.h"
#include "pair.h"
#include "store/internal.h"

static void promise(struct pair *p, int64_t synced) {
    crk_error err;
    require_ok(file_replace(p->promise_path, slice_of(&synced, sizeof synced), NULL, &err), &err);
}

static void open_copy(struct pair *p) {
    crk_error err;
    step(p, store_open(&p->options, &p->copy, &err), &err);
    struct buf synced = {0};
    if (file_load(p->promise_path, KIB, &synced, &err) == CRK_OK)
        require(store_appended_offset(p->copy) >= *(int64_t *)synced.data, "synced bytes are lost");
    buf_free(&synced);
    require(!store_needs_import(p->copy), "the copy passes for Apache's");
    struct log_probe probe;
    enum probe_verdict verdict;
    step(p, store_probe_last(p->copy, &probe, &err), &err);
    require_ok(store_probe_compare(p->original, &probe, &verdict, &err), &err);
    require(verdict == PROBE_SAME || verdict == PROBE_EXPIRED, "the copy has diverged");
}

static void seed_if_due(struct pair *p) {
    crk_error err;
    if (!store_is_empty(p->copy) &&
        store_appended_offset(p->copy) < store_min_offset(p->original)) {
        step(p, store_close(p->copy, &err), &err);
        promise(p, 0);
        step(p, store_wipe(&p->options, &err), &err);
        open_copy(p);
    }
    if (store_is_empty(p->copy) || pick(p, 4) == 0) pair_seed(p);
}

static void flush(struct pair *p) {
    crk_error err;
    step(p, store_flush(p->copy, &err), &err);
    promise(p, store_appended_offset(p->copy));
}

static void catch_up(struct pair *p) {
    struct store_feed *feed = store_feed_create(p->original);
    crk_error err;
    while (store_appended_offset(p->copy) < store_appended_offset(p->original)) {
        pair_copy_piece(p, feed);
        if (pick(p, 5) == 0) flush(p);
        if (pick(p, 12) == 0) step(p, checkpoint_take(p->copy, &err), &err);
    }
    store_feed_free(feed);
    flush(p);
}

void workload_run(const struct world *world, const struct life *life) {
    struct pair p;
    pair_begin(&p, world, life);
    open_copy(&p);
    seed_if_due(&p);
    pair_grow(&p, p.original, life->steps / 2);
    catch_up(&p);
    pair_compare(&p);
    pair_end(&p, life);
}
