/* mesh_line.h: one connection of the mesh, served by a loop. Writes are tried at once, and what a
 * full socket leaves over goes with the next. After any failure, only line_close is left.
 * Thread: the loop's; line_send may be called by another, if the owner has a lock around all. */
#ifndef CROCKET_BROKER_FAILOVER_MESH_LINE_H
#define CROCKET_BROKER_FAILOVER_MESH_LINE_H

#include "broker/replication/link.h"
#include "common/net/watch.h"

struct line {
    struct link link;
    struct watch *watch; /* NULL while closed. */
};

static inline bool line_is_open(const struct line *line) {
    return line->watch != NULL;
}

/* Moves `link` in, unless it fails. `readable` is called while there is input. */
int line_open(struct line *line, struct loop *loop, struct link *link, watch_callback *readable,
              void *context, crk_error *err);
void line_close(struct line *line); /* Harmless if it is closed, or zeroed. */

/* Reads what has arrived; `events` are the watch's, or 0. CRK_ETIMEOUT if nothing has for the
 * link's timeout. */
int line_read(struct line *line, int events, crk_error *err);
bool line_is_silent(const struct line *line); /* Then line_read decides. */
/* Drops the frame if the backlog is full. A failure shows in the next read. */
void line_send(struct line *line, enum wire_type type, struct slice fields);
/* To be called at intervals: sends what is left over, or a heartbeat if one is due. */
void line_keep_alive(struct line *line);

#endif
