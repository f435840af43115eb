#include "broker/replication/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/replication/classic_sink.h"
#include "broker/replication/discovery.h"
#include "broker/replication/memo.h"
#include "common/base/log.h"

int session_find(struct session *s, crk_error *err) {
    const struct broker_config *config = s->sink.config;
    struct master_addresses *found = &s->addresses;
    struct node node;
    if (!role_master(s->role, found) && !discovery_recall_master(config->store_root, found))
        return crk_fail(err, CRK_ENOTFOUND, "no NameServer has named a master of %s yet",
                        config->broker_name);
    if (discovery_ask(found->rpc, s->sink.bell, &node, err) != CRK_OK) return err->code;
    if (discovery_remember_master(config->store_root, found, err) != CRK_OK) return err->code;
    const char *ha_address =
        config->ha_master_address[0] != '\0' ? config->ha_master_address : node.ha_address;
    if (ha_address[0] != '\0')
        snprintf(found->replication, sizeof found->replication, "%s", ha_address);
    s->kind = node.kind;
    master_found(s->master, found->rpc, found->replication, s->kind);
    return CRK_OK;
}

void session_aim(struct session *s, const struct master_addresses *master) {
    s->addresses = *master;
    s->kind = MASTER_CROCKET;
    master_found(s->master, master->rpc, master->replication, s->kind);
}

static int stream(struct session *s, struct sink *sink, crk_error *err) {
    if (memo_remove(s->sink.config->store_root, MEMO_ASTRAY, err) != CRK_OK) return err->code;
    if (sink_begin(sink, err) != CRK_OK) return err->code;
    log_info("following %s from offset %" PRId64, s->addresses.rpc,
             store_appended_offset(s->sink.store));
    master_heard(s->master, sink->source_min, sink->source_end);
    master_set_state(s->master, FOLLOW_COPYING, NULL);
    /* Waits notice the bell, but a stream that never pauses has none. */
    while (sink_step(sink, err) == CRK_OK && !bell_is_cancelled(s->sink.bell))
        master_heard(s->master, sink->source_min, sink->source_end);
    return err->code;
}

static enum session_end act_on_verdict(struct session *s, struct sink *sink, crk_error *cause) {
    int64_t end = store_appended_offset(s->sink.store);
    if (!sink->verdict.writing || sink->verdict.verdict == VERDICT_AHEAD) {
        error_set(cause, CRK_EBUSY, "it is not a master now");
        return SESSION_BROKEN;
    }
    if (sink->verdict.verdict == VERDICT_ACCEPTED) {
        stream(s, sink, cause);
        return SESSION_BROKEN;
    }
    if (sink->verdict.verdict == VERDICT_EXPIRED) {
        error_set(cause, CRK_ENOTFOUND,
                  "its log begins at %" PRId64 ", and this one ends at %" PRId64, sink->verdict.min,
                  end);
        return SESSION_EXPIRED;
    }
    error_set(cause, CRK_ECORRUPT, "it lacks the last record of this log, which ends at %" PRId64,
              end);
    return SESSION_DIVERGED;
}

static enum session_end act_on_epochs(const struct group_sink *group, crk_error *cause) {
    if (group->verdict == MEMBER_RESEED) {
        error_set(cause, CRK_ECORRUPT, "this member's log cannot be trusted");
        return SESSION_EXPIRED;
    }
    error_set(cause, CRK_ECORRUPT, "from offset %" PRId64 " on, it lacks %s", group->shared,
              group->verdict == MEMBER_CONFLICT
                  ? "records that were confirmed, so a majority must have lost data"
                  : "records that this log has from before the group");
    return SESSION_DIVERGED;
}

static enum session_end follow_crocket(struct session *s, crk_error *cause) {
    if (sink_open(&s->stream, &s->sink, s->addresses.replication, INTENT_FOLLOW, cause) != CRK_OK)
        return SESSION_BROKEN;
    if (s->stream.group.verdict != MEMBER_COPY) return act_on_epochs(&s->stream.group, cause);
    return act_on_verdict(s, &s->stream, cause);
}

static enum session_end follow_apache(struct session *s, crk_error *cause) {
    struct classic_sink_needs needs = {
        .config = s->sink.config,
        .store = s->sink.store,
        .owners = s->owners,
        .master = s->master,
        .address = s->addresses.rpc,
        .ha_address = s->addresses.replication,
        .bell = s->sink.bell,
    };
    int status = classic_sink_run(&needs, cause);
    crk_error err;
    if (master_is_connected(s->master) &&
        memo_remove(needs.config->store_root, MEMO_ASTRAY, &err) != CRK_OK)
        log_error("%s", err.message);
    if (status == CRK_ENOTFOUND) return SESSION_EXPIRED;
    return status == CRK_ECORRUPT ? SESSION_DIVERGED : SESSION_BROKEN;
}

/* A diverged log stays so when the master can no longer show it: only a person may wipe that. */
static enum session_end keep_divergence(const char *store_root, enum session_end end) {
    bool known = memo_exists(store_root, MEMO_ASTRAY);
    crk_error err;
    if (end == SESSION_DIVERGED && !known &&
        memo_write(store_root, MEMO_ASTRAY, SLICE(""), &err) != CRK_OK)
        log_error("%s", err.message);
    return end == SESSION_EXPIRED && known ? SESSION_DIVERGED : end;
}

enum session_end session_copy(struct session *s, crk_error *cause) {
    const char *store_root = s->sink.config->store_root;
    error_set(cause, CRK_ENET, "this slave has ended the link");
    enum session_end end =
        s->kind == MASTER_CROCKET ? follow_crocket(s, cause) : follow_apache(s, cause);
    error_wrap(cause, "the master at %s", s->addresses.replication);
    return keep_divergence(store_root, end);
}

void session_linger(struct session *s) {
    crk_error err;
    while (s->kind == MASTER_CROCKET && sink_step(&s->stream, &err) == CRK_OK)
        master_heard(s->master, -1, s->stream.source_end);
}

void session_close(struct session *s) {
    sink_close(&s->stream);
}

int session_save_tail(struct session *s, struct saved_tail *saved, crk_error *err) {
    if (reseed_save_tail(&s->sink, &s->addresses, s->kind, saved, err) != CRK_OK) return err->code;
    if (saved->path != NULL)
        log_warn("saved this log from offset %" PRId64 " on as %s", saved->offset, saved->path);
    return CRK_OK;
}

int session_give_up(struct session *s, enum session_end end, crk_error *err) {
    struct saved_tail saved = {0};
    int status = end == SESSION_DIVERGED ? session_save_tail(s, &saved, err) : CRK_OK;
    free(saved.path);
    return status == CRK_OK ? group_sink_give_up(&s->stream.group, err) : status;
}
