#include "broker/replication/group_source.h"

/* No send waits for a follower to learn the confirm offset, so one frame may stand for many. */
enum { CONFIRM_INTERVAL_MS = 5 };

int group_source_greet(struct group_source *g, const struct wire_frame *frame, crk_error *err) {
    if (wire_read_number(frame, WIRE_MEMBER_HELLO, &g->follower_readable, err) != CRK_OK)
        return err->code;
    struct buf greeting = {0};
    struct member *member = g->hooks->lock(g->hooks->context);
    int status = member_greet(member, frame->bulk, &g->stream, &greeting, err);
    g->hooks->unlock(g->hooks->context);
    g->greeted = status == CRK_OK;
    if (g->greeted) {
        wire_add_number(&g->link->out, WIRE_MEMBER_GREETING, store_readable_offset(g->store),
                        buf_slice(&greeting));
        buf_add(&g->link->out, buf_slice(&greeting));
    }
    buf_free(&greeting);
    return status;
}

void group_source_amend(const struct wire_hello *hello, struct wire_verdict *verdict) {
    /* Its store is a copy until a majority follows it. */
    verdict->writing = true;
    if (verdict->verdict == VERDICT_AHEAD) verdict->verdict = VERDICT_DIVERGED;
    /* Members that adopted Apache's stores each imported metadata of their own, and two masters in
     * a row can begin the same lineage. Only a record that Crocket wrote proves a common one. */
    if (verdict->verdict == VERDICT_ACCEPTED && hello->end <= verdict->lineage)
        verdict->seeding = true;
}

int group_source_take_ack(struct group_source *g, const struct wire_frame *frame, crk_error *err) {
    struct position held;
    if (wire_read_member_ack(frame, &held.end, &held.epoch, err) != CRK_OK) return err->code;
    struct member *member = g->hooks->lock(g->hooks->context);
    int status = member_acked(member, &g->stream, held, err);
    g->hooks->unlock(g->hooks->context);
    return status;
}

uint64_t group_source_due_ms(const struct group_source *g, int64_t sent) {
    return g->greeted && g->told_confirm < sent ? g->confirm_due_ms : UINT64_MAX;
}

void group_source_add_confirm(struct group_source *g, int64_t sent, uint64_t now_ms) {
    if (now_ms < group_source_due_ms(g, sent)) return;
    g->confirm_due_ms = now_ms + CONFIRM_INTERVAL_MS;
    const struct member *member = g->hooks->lock(g->hooks->context);
    /* After a fence, the offset may speak of other records than this link has carried. */
    int64_t confirm = bell_is_cancelled(g->link->bell) ? 0 : member_confirm_offset(member);
    g->hooks->unlock(g->hooks->context);
    if (confirm <= g->told_confirm) return;
    wire_add_number(&g->link->out, WIRE_CONFIRM, confirm, SLICE_NONE);
    g->told_confirm = confirm;
}
