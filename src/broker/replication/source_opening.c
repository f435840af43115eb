#include "broker/replication/source_opening.h"

#include <stdio.h>

#include "broker/replication/verdict.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/copy.h"

int source_refuse(struct source *s, const crk_error *err) {
    link_refuse(s->link, err->message);
    return err->code;
}

/* A seed is made at the readable offset, which must not be before the follower's own. That of a
 * slave soon reaches its end. */
static int prepare_seed(struct source *s, crk_error *err) {
    int64_t needed = s->group.greeted ? s->group.follower_readable : s->hello.end;
    if (store_readable_offset(s->store) >= needed) return CRK_OK;
    if (store_flush(s->store, err) != CRK_OK) return err->code;
    if (store_readable_offset(s->store) >= needed) return CRK_OK;
    return crk_fail(err, CRK_EBUSY, "there can be no seed until offset %jd is confirmed",
                    (intmax_t)needed);
}

static int send_seed(struct source *s, crk_error *err) {
    if (prepare_seed(s, err) != CRK_OK) return source_refuse(s, err);
    struct buf seed = {0};
    store_make_seed(s->store, &seed);
    /* One that was made after a fence could be another master's. */
    int status = bell_hold(s->link->bell, err);
    if (status == CRK_OK) bell_release(s->link->bell);
    for (size_t sent = 0; status == CRK_OK && sent < seed.size; sent += SOURCE_BATCH_SIZE) {
        struct slice part = slice_of(seed.data + sent, MIN(seed.size - sent, SOURCE_BATCH_SIZE));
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
    if (wire_read_number(&frame, WIRE_ACK, &s->offset, err) != CRK_OK) return source_refuse(s, err);
    if (s->hello.empty ? s->offset > store_min_offset(s->store) : s->offset != s->hello.end) {
        error_set(err, CRK_EPROTO, "the stream cannot begin at offset %jd", (intmax_t)s->offset);
        return source_refuse(s, err);
    }
    if (s->group.greeted && group_source_take_ack(&s->group, &frame, err) != CRK_OK)
        return source_refuse(s, err);
    return CRK_OK;
}

static int join(struct source *s, enum replica_state state, int64_t start, crk_error *err) {
    if (s->hello.intent != INTENT_FOLLOW) return CRK_OK;
    const struct slave_observer *observer = &s->needs->observer;
    if (state == REPLICA_COPYING && !s->group.greeted && observer->joining != NULL &&
        observer->joining(observer->context, s->peer, err) != CRK_OK)
        return source_refuse(s, err);
    struct replica_facts facts = {
        .id = s->peer->id, .peer = s->link->peer, .state = state, .start = start};
    snprintf(facts.address, sizeof facts.address, "%s", s->peer->address);
    s->replica = replicas_join(s->needs->replicas, &facts, clock_monotonic_ms());
    if (s->replica != NULL) return CRK_OK;
    error_set(err, CRK_ELIMIT, "a broker has at most %d slaves", REPLICAS_MAX);
    return source_refuse(s, err);
}

static int begin_stream(struct source *s, crk_error *err) {
    s->users = users_source_for(s->needs->config, s->needs->access, s->link);
    if (users_add_if_new(&s->users, s->link, err) != CRK_OK) return source_refuse(s, err);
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
    if (s->group.greeted) return CRK_OK; /* A member re-seeds by itself. */
    if (s->hello.intent == INTENT_FOLLOW)
        log_limited(LOG_LEVEL_WARN,
                    "the log of slave %jd at %s has diverged, so it does not count as a copy: "
                    "run mqadmin reseedSlave",
                    (intmax_t)s->peer->id, s->peer->address);
    return join(s, REPLICA_DIVERGED, s->hello.end, err);
}

static int check_hello(const struct source *s, crk_error *err) {
    enum intent intent = s->hello.intent;
    if (intent == INTENT_FOLLOW && s->peer->id == 0)
        return crk_fail(err, CRK_EINVAL, "a slave's brokerId must be above 0");
    if (s->needs->group != NULL && intent != (s->group.greeted ? INTENT_FOLLOW : INTENT_INSPECT))
        return crk_fail(err, CRK_EINVAL, "only members of the group may copy this log");
    return CRK_OK;
}

static int judge(struct source *s, const struct wire_frame *frame, crk_error *err) {
    if (wire_read_hello(frame, &s->hello, err) != CRK_OK || check_hello(s, err) != CRK_OK ||
        bell_hold(s->link->bell, err) != CRK_OK)
        return err->code;
    int status = verdict_reach(s->store, &s->hello, &s->verdict, err);
    bell_release(s->link->bell);
    s->lineage_settled = s->verdict.writing;
    if (s->group.greeted) group_source_amend(&s->hello, &s->verdict);
    return status;
}

static int ask(struct source *s, struct wire_frame *answer, crk_error *err) {
    if (link_send(s->link, err) != CRK_OK) return err->code;
    return link_receive(s->link, answer, err);
}

static int await_hello(struct source *s, struct wire_frame *frame, crk_error *err) {
    if (ask(s, frame, err) != CRK_OK) return err->code;
    if (s->needs->group == NULL || frame->type != WIRE_MEMBER_HELLO) return CRK_OK;
    if (group_source_greet(&s->group, frame, err) != CRK_OK) return source_refuse(s, err);
    return ask(s, frame, err);
}

int source_open(struct source *s, crk_error *err) {
    struct wire_frame frame = {0};
    if (await_hello(s, &frame, err) != CRK_OK) return err->code;
    if (judge(s, &frame, err) != CRK_OK) return source_refuse(s, err);
    wire_add_verdict(&s->link->out, &s->verdict);
    if (s->verdict.verdict == VERDICT_DIVERGED) return note_divergence(s, err);
    bool streams = s->verdict.verdict == VERDICT_ACCEPTED && s->hello.intent != INTENT_INSPECT;
    return streams ? begin_stream(s, err) : CRK_OK;
}
