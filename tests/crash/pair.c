#include "pair.h"

#include <stdio.h>
#include <unistd.h>

#include "journal.h"
#include "store/append.h"
#include "store/internal.h"
#include "store/retention/retention.h"
#include "unit.h"

enum { PIECE_SIZE_MAX = 4000 };

static const char *const topics[] = {"A", "B", "C"};

size_t pick(struct pair *p, size_t bound) {
    return unit_random_below(&p->seed, bound);
}

void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "FAILED: the check: %s\n", what);
    _exit(1);
}

void step(struct pair *p, int status, const crk_error *err) {
    if (status == CRK_OK) return;
    require(p->ledger->failures > 0, err->message);
    faults_die();
}

static void change(struct pair *p, struct store *store, enum meta_op op, const char *topic) {
    struct meta_batch batch = {0};
    crk_error err;
    meta_batch_add(&batch, op, META_TOPIC, slice_text(topic), slice_of(&p->seed, sizeof p->seed));
    step(p, store_append_meta(store, &batch, NULL, &err), &err);
}

static void send_one(struct pair *p, struct store *store, const char *topic) {
    static const uint8_t body[BODY_SIZE_MAX];
    struct record draft = {.topic = slice_text(topic), .body = {body, pick(p, sizeof body)}};
    struct append_batch batch = {0};
    crk_error err;
    require_ok(append_batch_add(&batch, store, &draft, SLICE_NONE, false, &err), &err);
    step(p, store_append(store, &batch), &batch.error);
    append_batch_free(&batch);
}

void pair_grow(struct pair *p, struct store *store, int steps) {
    for (; steps > 0; steps--) {
        const char *topic = topics[pick(p, ARRAY_SIZE(topics))];
        size_t roll = pick(p, 20);
        if (roll == 0) change(p, store, META_DELETE, topic);
        if (roll < 3) change(p, store, META_PUT, topic);
        if (roll >= 3) send_one(p, store, topic);
    }
}

static void expire(struct store *store) {
    struct retention_rules rules = {.reserved_ms = -1000, .hours = UINT32_MAX, .full_percent = 100};
    struct retention *retention = retention_create(store, &rules);
    crk_error err;
    require_ok(retention_run_round(retention, &(bool){0}, &err), &err);
    retention_free(retention);
}

static void compare_queue(struct pair *p, struct queue *ours, struct queue *theirs) {
    require(queue_max_offset(ours) == queue_max_offset(theirs), "a queue's end differs");
    require(queue_min_offset(ours) <= queue_min_offset(theirs), "a queue begins too late");
    struct store_reader *readers[] = {store_reader_create(p->copy, true),
                                      store_reader_create(p->original, true)};
    for (int64_t at = queue_min_offset(theirs); at < queue_max_offset(theirs); at++) {
        struct record found, expected;
        crk_error err;
        require_ok(store_read_one(readers[1], theirs, at, &expected, &err), &err);
        int status = store_read_one(readers[0], ours, at, &found, &err);
        if (status == CRK_ECORRUPT && (status = store_await_rebuild(p->copy, &err)) == CRK_OK)
            status = store_read_one(readers[0], ours, at, &found, &err);
        step(p, status, &err);
        require(slice_equal(found.bytes, expected.bytes), "a message differs");
    }
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++) store_reader_free(readers[i]);
}

static void compare(struct pair *p, struct slice topic) {
    const struct meta_value *ours = table_get(&p->copy->meta[META_TOPIC].values, topic),
                            *theirs = table_get(&p->original->meta[META_TOPIC].values, topic);
    require(ours == NULL || theirs == NULL ? ours == theirs
                                           : memcmp(ours, theirs, sizeof *ours + ours->size) == 0,
            "a topic's metadata differs");
    compare_queue(p, store_find_queue(p->copy, topic, 0), store_find_queue(p->original, topic, 0));
}

static void open_original(struct pair *p, const struct world *world, int steps) {
    struct store_options options = {.root = mem_printf("%s/original", world->home),
                                    .segment_size = world->options.segment_size,
                                    .queue_file_size = world->options.queue_file_size};
    crk_error err;
    require_ok(store_open(&options, &p->original, &err), &err);
    pair_grow(p, p->original, steps);
    if (pick(p, 3) == 0) expire(p->original);
    pair_grow(p, p->original, steps / 2);
}

void pair_copy_piece(struct pair *p, struct store_feed *feed) {
    int64_t at = store_appended_offset(p->copy);
    struct log_extent extent;
    crk_error err;
    require_ok(store_feed_records(feed, at, pick(p, PIECE_SIZE_MAX), &extent, &err), &err);
    step(p, store_copy(p->copy, at, extent.bytes, &(size_t){0}, &err), &err);
}

void pair_seed(struct pair *p) {
    struct buf seed = {0};
    crk_error err;
    store_make_seed(p->original, &seed);
    step(p, store_take_seed(p->copy, buf_slice(&seed), &err), &err);
    buf_free(&seed);
}

void pair_begin(struct pair *p, const struct world *world, const struct life *life) {
    *p = (struct pair){.options = world->options,
                       .ledger = world->ledger,
                       .promise_path = mem_printf("%s/synced", world->home),
                       .seed = life->seed};
    p->options.sync_flush = life->sync_flush;
    p->options.copying = true;
    struct fault_plan faults = life->faults;
    faults.failures = &p->ledger->failures;
    faults_install(world->home, &faults);
    open_original(p, world, life->steps);
}

void pair_compare(struct pair *p) {
    for (size_t i = 0; i < ARRAY_SIZE(topics); i++) compare(p, slice_text(topics[i]));
}

void pair_end(struct pair *p, const struct life *life) {
    crk_error err;
    if (life->ending == ENDING_STOP) step(p, store_close(p->copy, &err), &err);
    faults_die();
}
