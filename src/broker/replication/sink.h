/* sink.h: takes the log from one Crocket node, as wire.h describes. A slave follows its master with
 * it, and a returning master fetches its tail. After any failure, only sink_close is left.
 * Thread: one, and no loop: everything here blocks. */
#ifndef CROCKET_BROKER_REPLICATION_SINK_H
#define CROCKET_BROKER_REPLICATION_SINK_H

#include "access/access.h"
#include "broker/replication/group_sink.h"
#include "broker/replication/handshake.h"

struct sink_needs {
    const struct broker_config *config;
    struct store *store; /* A copy. */
    int64_t broker_id;
    const char *own_address;
    struct bell *bell;               /* Cancelling it ends any wait. May be NULL. */
    const struct group_hooks *group; /* NULL unless the master is elected. */
    struct access *access;           /* Takes the source's users. May be NULL. */
};

struct sink {
    /* For the owner to read. */
    struct wire_verdict verdict;
    int64_t source_end; /* As last heard. */
    /* -1 at first. The source copies pending timers forward before it raises its min, so this
     * follows only once this log has what the source had then. */
    int64_t source_min;
    struct group_sink group;

    struct wire_heartbeat unreached; /* The earliest whose end this log has yet to reach. */
    enum intent intent;
    struct sink_needs needs;
    struct link link;
};

/* Connects, and gets the source's verdict on this log. sink_close is due even if it fails. In a
 * group, following first cuts the log, and there is a verdict only if `group` says MEMBER_COPY. */
int sink_open(struct sink *sink, const struct sink_needs *needs, const char *ha_address,
              enum intent intent, crk_error *err);
void sink_close(struct sink *sink);

/* After VERDICT_ACCEPTED, unless inspecting: takes any seed, and asks for the stream. */
int sink_begin(struct sink *sink, crk_error *err);
/* Then, again and again: waits for frames, stores all that have come, and acknowledges them. */
int sink_step(struct sink *sink, crk_error *err);

/* In place of the stream, sink_step only keeps the link alive. This asks whether the source has one
 * of this log's records. */
int sink_probe(struct sink *sink, const struct log_probe *probe, enum probe_verdict *verdict,
               crk_error *err);

#endif
