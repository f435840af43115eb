#include "broker/failover/mesh_line.h"

#include "broker/failover/mesh.h"
#include "common/base/clock.h"

enum { HEARTBEATS_PER_TIMEOUT = 4 };

int line_open(struct line *line, struct loop *loop, struct link *link, watch_callback *readable,
              void *context, crk_error *err) {
    if (watch_create(loop, link->transport.fd, readable, context, &line->watch, err) != CRK_OK)
        return err->code;
    line->link = *link;
    watch_set(line->watch, WATCH_READ);
    return CRK_OK;
}

static void write_some(struct line *line) {
    crk_error ignored;
    link_write(&line->link, &ignored);
}

void line_close(struct line *line) {
    if (!line_is_open(line)) return;
    write_some(line);
    watch_free(line->watch);
    line->watch = NULL;
    link_close(&line->link);
}

bool line_is_silent(const struct line *line) {
    return clock_monotonic_ms() - line->link.heard_ms >= line->link.timeout_ms;
}

/* Silence is judged only after a read, so that a process which was held up blames nobody. */
int line_read(struct line *line, int events, crk_error *err) {
    if (link_read(&line->link, err) != CRK_OK) return err->code;
    if (events == WATCH_ERROR) return crk_fail(err, CRK_ENET, "the socket has failed");
    if (!line_is_silent(line)) return CRK_OK;
    return crk_fail(err, CRK_ETIMEOUT, "the other side has been silent for %ju ms",
                    (uintmax_t)line->link.timeout_ms);
}

void line_send(struct line *line, enum wire_type type, struct slice fields) {
    struct buf *out = &line->link.out;
    if (out->size + WIRE_HEADER_SIZE + fields.size <= MESH_BACKLOG_MAX) {
        size_t begin = wire_begin(out, (uint16_t)type);
        buf_add(out, fields);
        wire_end(out, begin, SLICE_NONE);
    }
    write_some(line);
}

void line_keep_alive(struct line *line) {
    const struct link *link = &line->link;
    if (link->out.size > 0)
        write_some(line);
    else if (clock_monotonic_ms() - link->spoke_ms >= link->timeout_ms / HEARTBEATS_PER_TIMEOUT)
        line_send(line, WIRE_HEARTBEAT, SLICE_NONE);
}
