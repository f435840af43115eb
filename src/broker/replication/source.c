#include "broker/replication/source.h"

#include <stdio.h>

#include "broker/replication/pace.h"
#include "broker/replication/verdict.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/copy.h"

enum { BATCH_SIZE = MIB, HEARTBEATS_PER_TIMEOUT = 3 };

struct source {
    const struct source_needs *needs;
    struct store *store;
    struct link *link;
    const struct acquaintance *peer;
    struct wire_hello hello;
    struct wire_verdict verdict;
    struct replica *replica; /* Only for a slave. */
    struct store_feed *feed; /* Only once there is a stream. */
    int64_t offset;          /* Of what is to be sent next. */
    struct pace pace;
    int64_t told_min;
    uint64_t heartbeat_due_ms;
};

/* For a failure of this side's, between two frames. */
static int refuse(struct source *s, crk_error *err) {
    link_refuse(s->link, err->message);
    return err->code;
}

static uint64_t heartbeat_interval_ms(const struct source *s) {
    uint64_t interval_ms = MIN((uint64_t)s->needs->config->ha_heartbeat_ms,
                               s->link->timeout_ms / HEARTBEATS_PER_TIMEOUT);
    if (s->hello.heartbeat_ms > 0) interval_ms = MIN(interval_ms, s->hello.heartbeat_ms);
    return MAX(interval_ms, 1);
}

static void add_heartbeat_if_due(struct source *s, uint64_t now_ms) {
    int64_t min = store_min_offset(s->store);
    if (now_ms < s->heartbeat_due_ms && min == s->told_min) return;
    wire_add_heartbeat(&s->link->out,
                       &(struct wire_heartbeat){min, store_appended_offset(s->store)});
    s->told_min = min;
    s->heartbeat_due_ms = now_ms + heartbeat_interval_ms(s);
}

static int answer_probe(struct source *s, const struct wire_frame *frame, crk_error *err) {
    struct log_probe probe;
    enum probe_verdict found;
    if (wire_read_probe(frame, &probe, err) != CRK_OK ||
        store_probe_compare(s->store, &probe, &found, err) != CRK_OK)
        return err->code;
    wire_add_number(&s->link->out, WIRE_PROBE_RESULT, found, SLICE_NONE);
    return CRK_OK;
}

/* Without a stream, an acknowledgement is only a sign of life. */
static int take_frame(struct source *s, const struct wire_frame *frame, crk_error *err) {
    int64_t offset;
    if (frame->type == WIRE_PROBE) return answer_probe(s, frame, err);
    if (wire_read_number(frame, WIRE_ACK, &offset, err) != CRK_OK) return err->code;
    return s->feed != NULL && s->replica != NULL ? replica_acknowledge(s->replica, offset, err)
                                                 : CRK_OK;
}

static int take_input(struct source *s, crk_error *err) {
    for (;;) {
        struct wire_frame frame;
        if (link_next(s->link, &frame, err) != CRK_OK) return err->code;
        if (frame.type == WIRE_NONE) return CRK_OK;
        if (take_frame(s, &frame, err) != CRK_OK) return refuse(s, err);
    }
}

static bool has_more(const struct source *s) {
    return s->feed != NULL && s->offset < store_appended_offset(s->store);
}

/* Metadata records would mean something else to the follower from here on, so it needs a seed. */
static int check_lineage(const struct source *s, crk_error *err) {
    if (s->verdict.writing || store_lineage(s->store) == s->verdict.lineage) return CRK_OK;
    return crk_fail(err, CRK_EBUSY, "the source's role has changed");
}

static int send_batch(struct source *s, uint64_t now_ms, crk_error *err) {
    struct log_extent extent;
    if (store_feed_records(s->feed, s->offset, BATCH_SIZE, &extent, err) != CRK_OK ||
        check_lineage(s, err) != CRK_OK)
        return refuse(s, err);
    wire_add_number(&s->link->out, extent.damaged ? WIRE_DAMAGE : WIRE_DATA, extent.offset,
                    extent.bytes);
    s->offset = extent.next_offset;
    if (s->replica != NULL) replica_sent(s->replica, s->offset, now_ms);
    return link_send_extent(s->link, &extent, err);
}

static int await_news(struct source *s, crk_error *err) {
    uint64_t now_ms = clock_monotonic_ms();
    if (s->feed != NULL && !has_more(s)) {
        store_feed_release(s->feed);
        bell_arm(s->link->bell);
    }
    if (!has_more(s))
        return link_wait(s->link, s->heartbeat_due_ms - MIN(now_ms, s->heartbeat_due_ms), err);
    uint64_t pause_ms = pace_step(&s->pace, s->offset, store_appended_offset(s->store), now_ms);
    if (pause_ms > 0) bell_wait(s->link->bell, -1, 0, pause_ms);
    return link_wait(s->link, 0, err);
}

static int serve(struct source *s, crk_error *err) {
    int status = CRK_OK;
    while (status == CRK_OK && take_input(s, err) == CRK_OK) {
        uint64_t now_ms = clock_monotonic_ms();
        add_heartbeat_if_due(s, now_ms);
        status = has_more(s) ? send_batch(s, now_ms, err) : link_send(s->link, err);
        if (status == CRK_OK) status = await_news(s, err);
    }
    return err->code;
}

static int send_seed(struct source *s, crk_error *err) {
    /* A seed is made at the readable offset, which must not be before the follower's end. */
    if (store_readable_offset(s->store) < s->hello.end && store_flush(s->store, err) != CRK_OK)
        return refuse(s, err);
    struct buf seed = {0};
    store_make_seed(s->store, &seed);
    int status = CRK_OK;
    for (size_t sent = 0; status == CRK_OK && sent < seed.size; sent += BATCH_SIZE) {
        struct slice part = slice_of(seed.data + sent, MIN(seed.size - sent, BATCH_SIZE));
        wire_add_number(&s->link->out, WIRE_SEED, (int64_t)seed.size, part);
        status = link_send_with(s->link, part, err);
    }
    buf_free(&seed);
    s->link->heard_ms = clock_monotonic_ms(); /* The follower had nothing to say meanwhile. */
    return status;
}

/* The follower counts as holding all that comes before, so this must be what was judged. */
static int take_start(struct source *s, crk_error *err) {
    struct wire_frame frame;
    if (link_receive(s->link, &frame, err) != CRK_OK) return err->code;
    if (wire_read_number(&frame, WIRE_ACK, &s->offset, err) != CRK_OK) return refuse(s, err);
    if (s->hello.empty ? s->offset <= store_min_offset(s->store) : s->offset == s->hello.end)
        return CRK_OK;
    error_set(err, CRK_EPROTO, "the stream cannot begin at offset %jd", (intmax_t)s->offset);
    return refuse(s, err);
}

static int join(struct source *s, enum replica_state state, int64_t start, crk_error *err) {
    if (s->hello.intent != INTENT_FOLLOW) return CRK_OK;
    const struct slave_observer *observer = &s->needs->observer;
    if (state == REPLICA_COPYING && observer->joining != NULL &&
        observer->joining(observer->context, s->peer, err) != CRK_OK)
        return refuse(s, err);
    struct replica_facts facts = {
        .id = s->peer->id, .peer = s->link->peer, .state = state, .start = start};
    snprintf(facts.address, sizeof facts.address, "%s", s->peer->address);
    s->replica = replicas_join(s->needs->replicas, &facts, clock_monotonic_ms());
    if (s->replica != NULL) return CRK_OK;
    error_set(err, CRK_ELIMIT, "a broker has at most %d slaves", REPLICAS_MAX);
    return refuse(s, err);
}

static int begin_stream(struct source *s, crk_error *err) {
    if (s->verdict.seeding && send_seed(s, err) != CRK_OK) return err->code;
    if (link_send(s->link, err) != CRK_OK || take_start(s, err) != CRK_OK ||
        join(s, REPLICA_COPYING, s->offset, err) != CRK_OK)
        return err->code;
    s->feed = store_feed_create(s->store);
    s->pace = pace_begin(config_in_sync_gap(s->needs->config), s->offset, s->verdict.end,
                         clock_monotonic_ms());
    log_limited(LOG_LEVEL_INFO, "broker %jd at %s copies the log from offset %jd",
                (intmax_t)s->peer->id, s->peer->address, (intmax_t)s->offset);
    return CRK_OK;
}

static int note_divergence(struct source *s, crk_error *err) {
    if (s->hello.intent == INTENT_FOLLOW)
        log_limited(LOG_LEVEL_WARN,
                    "the log of slave %jd at %s has diverged, so it does not count as a copy: "
                    "run mqadmin reseedSlave",
                    (intmax_t)s->peer->id, s->peer->address);
    return join(s, REPLICA_DIVERGED, s->hello.end, err);
}

static int judge(struct source *s, const struct wire_frame *frame, crk_error *err) {
    if (wire_read_hello(frame, &s->hello, err) != CRK_OK) return err->code;
    if (s->hello.intent == INTENT_FOLLOW && s->peer->id == 0)
        return crk_fail(err, CRK_EINVAL, "a slave's brokerId must be above 0");
    return verdict_reach(s->store, &s->hello, &s->verdict, err);
}

static int open_session(struct source *s, crk_error *err) {
    struct wire_frame frame;
    if (link_send(s->link, err) != CRK_OK || link_receive(s->link, &frame, err) != CRK_OK)
        return err->code;
    if (judge(s, &frame, err) != CRK_OK) return refuse(s, err);
    wire_add_verdict(&s->link->out, &s->verdict);
    if (s->verdict.verdict == VERDICT_DIVERGED) return note_divergence(s, err);
    bool streams = s->verdict.verdict == VERDICT_ACCEPTED && s->hello.intent != INTENT_INSPECT;
    return streams ? begin_stream(s, err) : CRK_OK;
}

int source_run(const struct source_needs *needs, struct link *link, const struct acquaintance *peer,
               crk_error *err) {
    struct source s = {.needs = needs, .store = needs->store, .link = link, .peer = peer};
    int status = open_session(&s, err);
    if (status == CRK_OK) status = serve(&s, err);
    replica_leave(s.replica, clock_monotonic_ms());
    if (s.feed != NULL) store_feed_free(s.feed);
    return status;
}
