#include "broker/replication/source.h"

#include "broker/replication/source_opening.h"
#include "common/base/clock.h"
#include "store/copy.h"

enum { HEARTBEATS_PER_TIMEOUT = 3 };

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
    if (wire_read_probe(frame, &probe, err) != CRK_OK || bell_hold(s->link->bell, err) != CRK_OK)
        return err->code;
    int status = store_probe_compare(s->store, &probe, &found, err);
    bell_release(s->link->bell);
    if (status == CRK_OK) wire_add_number(&s->link->out, WIRE_PROBE_RESULT, found, SLICE_NONE);
    return status;
}

/* Without a stream, an acknowledgement is only a sign of life. */
static int take_frame(struct source *s, const struct wire_frame *frame, crk_error *err) {
    int64_t offset;
    if (frame->type == WIRE_PROBE) return answer_probe(s, frame, err);
    if (wire_read_number(frame, WIRE_ACK, &offset, err) != CRK_OK) return err->code;
    if (s->feed == NULL || s->replica == NULL) return CRK_OK;
    if (replica_acknowledge(s->replica, offset, err) != CRK_OK) return err->code;
    return s->group.greeted ? group_source_take_ack(&s->group, frame, err) : CRK_OK;
}

static int take_input(struct source *s, crk_error *err) {
    for (;;) {
        struct wire_frame frame;
        if (link_next(s->link, &frame, err) != CRK_OK) return err->code;
        if (frame.type == WIRE_NONE) return CRK_OK;
        if (take_frame(s, &frame, err) != CRK_OK) return source_refuse(s, err);
    }
}

static bool has_more(const struct source *s) {
    return s->feed != NULL && s->offset < store_appended_offset(s->store);
}

/* Metadata records would mean something else to the follower from here on, so it needs a seed. */
static int check_lineage(const struct source *s, crk_error *err) {
    if (s->lineage_settled || store_lineage(s->store) == s->verdict.lineage) return CRK_OK;
    return crk_fail(err, CRK_EBUSY, "the source's role has changed");
}

/* Another member may have those records. So damage is passed on only by a master that stays in
 * office although it knows of it. */
static bool is_unreported_damage(const struct source *s, const struct log_extent *extent) {
    return extent->damaged && s->group.greeted && !s->group.damage_reported;
}

static int report_damage(struct source *s) {
    s->group.hooks->met_damage(s->group.hooks->context);
    s->group.damage_reported = true;
    return CRK_OK;
}

/* Only the kernel reads the extent afterwards. Should a deposed master's log be cut and written
 * again before that, the checksum from here makes the follower refuse the frame. */
static int frame_batch(struct source *s, struct log_extent *extent, crk_error *err) {
    if (bell_hold(s->link->bell, err) != CRK_OK) return err->code;
    int status = store_feed_records(s->feed, s->offset, SOURCE_BATCH_SIZE, extent, err);
    if (status == CRK_OK) status = check_lineage(s, err);
    /* Only after the read, which may have met the mark of a change. */
    if (status == CRK_OK) status = users_add_if_new(&s->users, s->link, err);
    if (status == CRK_OK && !is_unreported_damage(s, extent))
        wire_add_number(&s->link->out, extent->damaged ? WIRE_DAMAGE : WIRE_DATA, extent->offset,
                        extent->bytes);
    bell_release(s->link->bell);
    return status;
}

static int send_batch(struct source *s, uint64_t now_ms, crk_error *err) {
    struct log_extent extent = {0};
    if (frame_batch(s, &extent, err) != CRK_OK) return source_refuse(s, err);
    if (is_unreported_damage(s, &extent)) return report_damage(s);
    s->offset = extent.next_offset;
    if (s->replica != NULL) replica_sent(s->replica, s->offset, now_ms);
    return link_send_extent(s->link, &extent, err);
}

static int send_without_batch(struct source *s, crk_error *err) {
    if (users_add_if_new(&s->users, s->link, err) != CRK_OK) return source_refuse(s, err);
    return link_send(s->link, err);
}

static int await_news(struct source *s, crk_error *err) {
    uint64_t now_ms = clock_monotonic_ms();
    if (s->feed != NULL && !has_more(s)) {
        store_feed_release(s->feed);
        bell_arm(s->link->bell);
    }
    uint64_t due_ms = MIN(s->heartbeat_due_ms, group_source_due_ms(&s->group, s->offset));
    if (!has_more(s)) return link_wait(s->link, due_ms - MIN(now_ms, due_ms), err);
    uint64_t pause_ms = pace_step(&s->pace, s->offset, store_appended_offset(s->store), now_ms);
    if (pause_ms > 0) bell_wait(s->link->bell, -1, 0, pause_ms);
    return link_wait(s->link, 0, err);
}

static int serve(struct source *s, crk_error *err) {
    int status = CRK_OK;
    while (status == CRK_OK && take_input(s, err) == CRK_OK) {
        uint64_t now_ms = clock_monotonic_ms();
        add_heartbeat_if_due(s, now_ms);
        group_source_add_confirm(&s->group, s->offset, now_ms);
        status = has_more(s) ? send_batch(s, now_ms, err) : send_without_batch(s, err);
        if (status == CRK_OK) status = await_news(s, err);
    }
    return err->code;
}

int source_run(const struct source_needs *needs, struct link *link, const struct acquaintance *peer,
               crk_error *err) {
    struct source s = {.needs = needs, .store = needs->store, .link = link, .peer = peer};
    s.group = (struct group_source){.hooks = needs->group, .store = needs->store, .link = link};
    int status = source_open(&s, err);
    if (status == CRK_OK) status = serve(&s, err);
    replica_leave(s.replica, clock_monotonic_ms());
    if (s.feed != NULL) store_feed_free(s.feed);
    return status;
}
