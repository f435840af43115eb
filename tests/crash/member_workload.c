/* The life of a confirming store. It follows the original, whose records are the confirmed ones,
 * and at times leads and writes a tail of its own, which it must later cut. */
#include "journal.h"
#include "pair.h"
#include "store/confirm.h"
#include "store/internal.h"

#define NO_FORK INT64_MAX

struct promise {
    int64_t held; /* Of the original's log. No less is there, unless a loss is reported. */
    int64_t synced;
    int64_t fork; /* Where a tail of its own may begin. */
};

struct member {
    struct pair pair;
    struct promise promise;
};

static void keep_promise(struct member *m) {
    crk_error err;
    struct slice bytes = slice_of(&m->promise, sizeof m->promise);
    require_ok(file_replace(m->pair.promise_path, bytes, NULL, &err), &err);
}

static void load_promise(struct member *m) {
    struct buf bytes = {0};
    bool found = file_load(m->pair.promise_path, KIB, &bytes, &(crk_error){0}) == CRK_OK;
    m->promise = found ? *(struct promise *)bytes.data : (struct promise){.fork = NO_FORK};
    buf_free(&bytes);
}

static void require_prefix(struct pair *p) {
    struct log_probe probe;
    enum probe_verdict verdict;
    crk_error err;
    step(p, store_probe_last(p->copy, &probe, &err), &err);
    require_ok(store_probe_compare(p->original, &probe, &verdict, &err), &err);
    require(verdict == PROBE_SAME || verdict == PROBE_EXPIRED, "a tail has outlived its cut");
}

static void open_member(struct member *m) {
    struct pair *p = &m->pair;
    crk_error err;
    step(p, store_open(&p->options, &p->copy, &err), &err);
    int64_t end = store_appended_offset(p->copy);
    require(end >= m->promise.synced, "synced bytes are lost");
    require(end >= m->promise.held || store_may_have_lost_held(p->copy), "a loss went unnoticed");
    require(store_readable_offset(p->copy) <= m->promise.fork, "an unconfirmed record is readable");
    require(!store_found_damage(p->copy), "a crash has left damage");
    if (m->promise.fork == NO_FORK) require_prefix(p);
    m->promise.held = MIN(m->promise.held, end);
    keep_promise(m);
    step(p, store_forget_loss(p->copy, &err), &err);
}

static void cut_tail(struct member *m) {
    struct pair *p = &m->pair;
    crk_error err;
    int64_t end = store_appended_offset(p->copy);
    step(p, store_cut(p->copy, MIN(m->promise.fork, end), &err), &err);
    m->promise.fork = NO_FORK;
    keep_promise(m);
}

static void wipe(struct member *m) {
    struct pair *p = &m->pair;
    crk_error err;
    step(p, store_close(p->copy, &err), &err);
    m->promise = (struct promise){.fork = NO_FORK};
    keep_promise(m);
    step(p, store_wipe(&p->options, &err), &err);
    open_member(m);
}

static void note_held(struct member *m, bool flush) {
    struct pair *p = &m->pair;
    crk_error err;
    if (flush) step(p, store_flush(p->copy, &err), &err);
    m->promise.held = store_held_offset(p->copy);
    if (flush) m->promise.synced = m->promise.held;
    keep_promise(m);
}

static void follow(struct member *m) {
    struct pair *p = &m->pair;
    crk_error err;
    cut_tail(m);
    bool expired = store_appended_offset(p->copy) < store_min_offset(p->original);
    if (expired && !store_is_empty(p->copy)) wipe(m);
    if (store_is_empty(p->copy) || pick(p, 4) == 0) pair_seed(p);
    struct store_feed *feed = store_feed_create(p->original);
    int64_t end = store_appended_offset(p->original);
    while (store_appended_offset(p->copy) < end) {
        pair_copy_piece(p, feed);
        if (pick(p, 3) == 0) store_confirm(p->copy, (int64_t)pick(p, (size_t)end));
        note_held(m, pick(p, 5) == 0);
        if (pick(p, 12) == 0) step(p, checkpoint_take(p->copy, &err), &err);
    }
    store_feed_free(feed);
    note_held(m, p->options.sync_flush);
    store_confirm(p->copy, end);
    step(p, store_health(p->copy, &err), &err);
    pair_compare(p);
}

static void lead_in_vain(struct member *m, int steps) {
    struct pair *p = &m->pair;
    crk_error err;
    m->promise.fork = store_appended_offset(p->copy);
    keep_promise(m);
    step(p, store_begin_writing(p->copy, &err), &err);
    pair_grow(p, p->copy, steps);
    if (pick(p, 3) == 0) step(p, checkpoint_take(p->copy, &err), &err);
    store_stop_writing(p->copy);
    pair_compare(p);
}

void workload_run(const struct world *world, const struct life *life) {
    struct member m;
    struct pair *p = &m.pair;
    pair_begin(p, world, life);
    p->options.confirming = true;
    load_promise(&m);
    open_member(&m);
    for (size_t turns = 1 + pick(p, 2); turns > 0; turns--) {
        pair_grow(p, p->original, life->steps / 4);
        follow(&m);
        if (pick(p, 4) > 0) lead_in_vain(&m, life->steps);
    }
    pair_end(p, life);
}
