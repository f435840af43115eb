/* What a source sends after the handshake: a verdict, a seed, and the log. Whatever the slave takes
 * of it, it serves only intact messages, and has the same log after a restart. */
#include <unistd.h>

#include "broker/replication/sink.h"
#include "fuzz.h"
#include "scratch_link.h"
#include "scratch_store.h"

/* As sink_open, which would dial. */
static int read_verdict(struct sink *sink, crk_error *err) {
    struct wire_frame frame;
    if (link_receive(&sink->link, &frame, err) != CRK_OK) return err->code;
    sink->link.frame_size_max = WIRE_FRAME_MAX;
    return wire_read_verdict(&frame, &sink->verdict, err);
}

static void follow(struct sink *sink) {
    static char no_secret[1];
    static const struct broker_config config = {.ha_timeout_ms = 100, .ha_secret = no_secret};
    struct store_options options = scratch_reset();
    options.copying = true;
    struct store *store;
    crk_error err;
    CRK_ASSERT(store_open(&options, &store, &err) == CRK_OK);
    sink->needs = (struct sink_needs){.config = &config, .store = store};
    int status = sink_begin(sink, &err);
    while (fuzz_ok(status, &err)) status = sink_step(sink, &err);
    scratch_check(store);
    int64_t end = store_appended_offset(store);
    CRK_ASSERT(store_close(store, &err) == CRK_OK);
    CRK_ASSERT(store_open(&options, &store, &err) == CRK_OK);
    CRK_ASSERT(store_appended_offset(store) == end);
    scratch_check(store);
    CRK_ASSERT(store_close(store, &err) == CRK_OK);
}

void fuzz_one(struct slice input) {
    uint8_t *bytes = fuzz_copy(input);
    scratch_mend_frames(bytes, input.size, scratch_reseal);
    struct sink sink = {.source_min = -1};
    int peer = scratch_link(&sink.link, slice_of(bytes, input.size));
    crk_error err;
    if (fuzz_ok(read_verdict(&sink, &err), &err) && sink.verdict.verdict == VERDICT_ACCEPTED)
        follow(&sink);
    sink_close(&sink);
    close(peer);
    free(bytes);
}

static void add_bulk(struct buf *out, enum wire_type type, int64_t number, struct slice bulk) {
    wire_add_number(out, type, number, bulk);
    buf_add(out, bulk);
}

/* The run that holds the offset `damaged` goes as damage. */
static void add_log(struct buf *out, struct store *store, int64_t damaged) {
    struct store_feed *feed = store_feed_create(store);
    struct log_extent run = {0};
    int64_t end = store_appended_offset(store);
    while (run.next_offset < end) {
        CRK_ASSERT(store_feed_records(feed, run.next_offset, 300, &run, &(crk_error){0}) == CRK_OK);
        bool is_damage = run.offset <= damaged && damaged < run.next_offset;
        add_bulk(out, is_damage ? WIRE_DAMAGE : WIRE_DATA, run.offset, run.bytes);
    }
    wire_add_heartbeat(out, &(struct wire_heartbeat){0, end});
    store_feed_free(feed);
}

void fuzz_seeds(void) {
    struct store_options options = scratch_reset();
    struct store *store;
    struct buf seed = {0}, streams[3] = {0};
    crk_error err;
    CRK_ASSERT(store_open(&options, &store, &err) == CRK_OK);
    scratch_fill(store, 3);
    store_make_seed(store, &seed);
    scratch_fill(store, 5);
    for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
        wire_add_verdict(&streams[i], &(struct wire_verdict){.seeding = i > 0});
        if (i > 0) add_bulk(&streams[i], WIRE_SEED, (int64_t)seed.size, buf_slice(&seed));
        add_log(&streams[i], store, i == 2 ? 400 : -1);
    }
    CRK_ASSERT(store_close(store, &err) == CRK_OK);
    buf_free(&seed);
    for (size_t i = 0; i < ARRAY_SIZE(streams); i++) fuzz_seed_buf(&streams[i]);
}
