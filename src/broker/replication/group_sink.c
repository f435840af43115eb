#include "broker/replication/group_sink.h"

static struct member *lock(struct group_sink *g) {
    return g->hooks->lock(g->hooks->context);
}

void group_sink_unlock(struct group_sink *g) {
    if (g->hooks != NULL) g->hooks->unlock(g->hooks->context);
}

static int say_hello(struct group_sink *g, struct link *link, int64_t readable, crk_error *err) {
    struct buf hello = {0};
    int status = member_hello(lock(g), &g->stream, &hello, err);
    group_sink_unlock(g);
    g->opened = status == CRK_OK;
    if (g->opened) {
        wire_add_number(&link->out, WIRE_MEMBER_HELLO, readable, buf_slice(&hello));
        status = link_send_with(link, buf_slice(&hello), err);
    }
    buf_free(&hello);
    return status;
}

int group_sink_meet(struct group_sink *g, struct link *link, int64_t readable, crk_error *err) {
    struct wire_frame frame;
    link->frame_size_max = WIRE_SMALL_FRAME_MAX + MEMBER_GREETING_SIZE_MAX;
    if (say_hello(g, link, readable, err) != CRK_OK || link_receive(link, &frame, err) != CRK_OK ||
        wire_read_number(&frame, WIRE_MEMBER_GREETING, &g->master_readable, err) != CRK_OK)
        return err->code;
    int status = member_greeted(lock(g), &g->stream, frame.bulk, &g->verdict, &g->shared, err);
    group_sink_unlock(g);
    return status;
}

int group_sink_give_up(struct group_sink *g, crk_error *err) {
    int status = member_wiping(lock(g), &g->stream, err);
    group_sink_unlock(g);
    return status;
}

int group_sink_lock(struct group_sink *g, struct link *link, crk_error *err) {
    if (g->hooks == NULL) return CRK_OK;
    lock(g);
    if (!bell_is_cancelled(link->bell)) return CRK_OK;
    group_sink_unlock(g);
    return crk_fail(err, CRK_ENET, "this member no longer follows it");
}

int group_sink_lock_copy(struct group_sink *g, int64_t offset, int64_t *limit, crk_error *err) {
    *limit = INT64_MAX;
    if (g->hooks == NULL) return CRK_OK;
    int status = member_copy(lock(g), &g->stream, offset, limit, err);
    if (status != CRK_OK) group_sink_unlock(g);
    return status;
}

int group_sink_add_ack(struct group_sink *g, int64_t held, struct buf *out, crk_error *err) {
    if (g->hooks == NULL) {
        wire_add_number(out, WIRE_ACK, held, SLICE_NONE);
        return CRK_OK;
    }
    struct position position;
    int status = member_ack(lock(g), &g->stream, held, &position, err);
    group_sink_unlock(g);
    if (status == CRK_OK) wire_add_member_ack(out, position.end, position.epoch);
    return status;
}

int group_sink_take_confirm(struct group_sink *g, const struct wire_frame *frame, crk_error *err) {
    int64_t confirm;
    if (g->hooks == NULL) return CRK_OK;
    if (wire_read_number(frame, WIRE_CONFIRM, &confirm, err) != CRK_OK) return err->code;
    int status = member_master_confirmed(lock(g), &g->stream, confirm, err);
    group_sink_unlock(g);
    return status;
}

void group_sink_close(struct group_sink *g) {
    if (!g->opened) return;
    g->opened = false;
    member_stream_closed(lock(g), &g->stream);
    group_sink_unlock(g);
}
