#include "broker/replication/sink.h"

#include <inttypes.h>

#include "broker/replication/admission.h"
#include "broker/replication/users_copy.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/security.h"
#include "store/confirm.h"
#include "store/copy.h"

enum { BUSY_PAUSE_MS = 2, MEMBER_HEARTBEAT_MS = 250 };
/* Brings a new seed. One that is not yet reached may describe records that the source has lost. */
enum { NO_LINEAGE = -1 };

/* A new master may know of less that is confirmed than this member does, and so have no seed for it
 * until it follows. Seeds in a group are of confirmed records, so the old one will do. */
static int64_t lineage_to_claim(const struct sink *sink) {
    struct store *store = sink->needs.store;
    bool renewable =
        sink->group.hooks == NULL || store_readable_offset(store) <= sink->group.master_readable;
    return renewable && !store_holds_seed(store) ? NO_LINEAGE : store_lineage(store);
}

static int say_hello(struct sink *sink, enum intent intent, crk_error *err) {
    struct store *store = sink->needs.store;
    struct wire_hello hello = {
        .intent = intent,
        .empty = store_is_empty(store),
        .min = store_min_offset(store),
        .end = store_appended_offset(store),
        .lineage = lineage_to_claim(sink),
        .heartbeat_ms = (uint32_t)sink->needs.config->ha_heartbeat_ms,
    };
    if (sink->group.hooks != NULL)
        hello.heartbeat_ms = MIN(hello.heartbeat_ms, MEMBER_HEARTBEAT_MS);
    if (store_probe_last(store, &hello.last, err) != CRK_OK) return err->code;
    wire_add_hello(&sink->link.out, &hello);
    return link_send(&sink->link, err);
}

/* A master's word holds, for as long as it is followed. One that fetches from its slave may itself
 * have newer users, since they reach its disk before the log does. */
static int store_users(struct sink *sink, int64_t version, struct slice users, crk_error *err) {
    struct access *access = sink->needs.access;
    if (access == NULL || (sink->intent != INTENT_FOLLOW && version <= access_version(access)))
        return CRK_OK;
    if (group_sink_lock(&sink->group, &sink->link, err) != CRK_OK) return err->code;
    int status = access_import(access, users, err);
    group_sink_unlock(&sink->group);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "cannot take its users");
}

static int take_users(struct sink *sink, const struct wire_frame *frame, crk_error *err) {
    struct buf users = {0};
    int64_t version = 0;
    int status = users_read(sink->needs.config, &sink->link, frame, &version, &users, err);
    if (status == CRK_OK) status = store_users(sink, version, buf_slice(&users), err);
    access_wipe(&users);
    return status;
}

/* Passes over heartbeats, and takes the users that come before a seed. */
static int await_frame(struct sink *sink, enum wire_type type, struct wire_frame *frame,
                       crk_error *err) {
    for (;;) {
        if (link_receive(&sink->link, frame, err) != CRK_OK) return err->code;
        if (frame->type == type) return CRK_OK;
        if (frame->type == WIRE_USERS && type == WIRE_SEED) {
            if (take_users(sink, frame, err) != CRK_OK) return err->code;
            continue;
        }
        if (frame->type != WIRE_HEARTBEAT)
            return crk_fail(err, CRK_EPROTO, "frame %d came in place of %d", frame->type, type);
    }
}

/* A member soon dials again, since sends may be waiting for it. */
static uint64_t silence_limit_ms(const struct sink *sink) {
    uint64_t limit_ms = (uint64_t)sink->needs.config->ha_timeout_ms;
    return sink->group.hooks != NULL ? MIN(limit_ms, MEMBER_MAJORITY_MS) : limit_ms;
}

static int call(struct sink *sink, const char *ha_address, crk_error *err) {
    const struct sink_needs *needs = &sink->needs;
    struct introduction own =
        introduction_for_replication(needs->config, needs->broker_id, needs->own_address);
    struct address address;
    struct acquaintance source;
    if (address_parse(slice_text(ha_address), &address, err) != CRK_OK ||
        link_dial(&sink->link, &address, security_get()->outgoing.tls, needs->bell,
                  silence_limit_ms(sink), err) != CRK_OK ||
        handshake_call(&sink->link, &own, &source, err) != CRK_OK)
        return err->code;
    return admission_judge(needs->config, &sink->link, err);
}

static int get_verdict(struct sink *sink, enum intent intent, crk_error *err) {
    struct wire_frame frame;
    sink->link.timeout_ms = (uint64_t)sink->needs.config->ha_timeout_ms; /* A seed takes time. */
    if (say_hello(sink, intent, err) != CRK_OK ||
        await_frame(sink, WIRE_VERDICT, &frame, err) != CRK_OK ||
        wire_read_verdict(&frame, &sink->verdict, err) != CRK_OK)
        return err->code;
    sink->link.frame_size_max = WIRE_FRAME_MAX;
    sink->source_end = sink->verdict.end;
    sink->unreached = (struct wire_heartbeat){sink->verdict.min, sink->verdict.end};
    return CRK_OK;
}

int sink_open(struct sink *sink, const struct sink_needs *needs, const char *ha_address,
              enum intent intent, crk_error *err) {
    *sink = (struct sink){.needs = *needs, .intent = intent, .source_min = -1};
    if (intent == INTENT_FOLLOW) sink->group.hooks = needs->group;
    if (call(sink, ha_address, err) != CRK_OK) return err->code;
    if (sink->group.hooks != NULL &&
        group_sink_meet(&sink->group, &sink->link, store_readable_offset(needs->store), err) !=
            CRK_OK)
        return err->code;
    return sink->group.verdict == MEMBER_COPY ? get_verdict(sink, intent, err) : CRK_OK;
}

void sink_close(struct sink *sink) {
    group_sink_close(&sink->group);
    link_close(&sink->link);
}

static int receive_seed(struct sink *sink, struct buf *seed, crk_error *err) {
    int64_t size;
    do {
        struct wire_frame frame;
        if (await_frame(sink, WIRE_SEED, &frame, err) != CRK_OK) return err->code;
        if (wire_read_number(&frame, WIRE_SEED, &size, err) != CRK_OK) return err->code;
        if (size > WIRE_SEED_MAX || seed->size + frame.bulk.size > (size_t)size)
            return crk_fail(err, CRK_EPROTO, "the seed is larger than it may be");
        buf_add(seed, frame.bulk);
    } while (seed->size < (size_t)size);
    return CRK_OK;
}

static int store_seed(struct sink *sink, struct slice seed, crk_error *err) {
    if (group_sink_lock(&sink->group, &sink->link, err) != CRK_OK) return err->code;
    int status = store_take_seed(sink->needs.store, seed, err);
    group_sink_unlock(&sink->group);
    return status;
}

static int take_seed(struct sink *sink, crk_error *err) {
    struct buf seed = {0};
    int status = receive_seed(sink, &seed, err);
    if (status == CRK_OK) status = store_seed(sink, buf_slice(&seed), err);
    if (status == CRK_OK) log_info("took the topics, groups and offsets of %s", sink->link.name);
    buf_free(&seed);
    return status;
}

static int acknowledge(struct sink *sink, crk_error *err) {
    struct store *store = sink->needs.store;
    int64_t end = store_appended_offset(store);
    if (end >= sink->unreached.end) sink->source_min = sink->unreached.min;
    if (store_held_offset(store) < end && store_flush(store, err) != CRK_OK) return err->code;
    if (group_sink_add_ack(&sink->group, end, &sink->link.out, err) != CRK_OK) return err->code;
    return link_send(&sink->link, err);
}

int sink_begin(struct sink *sink, crk_error *err) {
    CRK_ASSERT(sink->verdict.verdict == VERDICT_ACCEPTED);
    if (sink->verdict.seeding && take_seed(sink, err) != CRK_OK) return err->code;
    sink->link.timeout_ms = silence_limit_ms(sink);
    return acknowledge(sink, err);
}

/* Stores some of the front of `rest`, and drops that. */
static int store_some(struct sink *sink, bool damaged, struct slice *rest, crk_error *err) {
    struct store *store = sink->needs.store;
    int64_t offset = store_appended_offset(store), limit;
    if (group_sink_lock_copy(&sink->group, offset, &limit, err) != CRK_OK) return err->code;
    struct slice run = slice_of(rest->data, (size_t)MIN((int64_t)rest->size, limit - offset));
    size_t taken = 0;
    int status = damaged ? store_copy_damage(store, offset, run, err)
                         : store_copy(store, offset, run, &taken, err);
    group_sink_unlock(&sink->group);
    if (status == CRK_OK && damaged) taken = run.size;
    *rest = slice_skip(*rest, taken);
    if (status != CRK_OK || taken > 0) return status;
    return crk_fail(err, CRK_EPROTO, "a frame ends within the record at %" PRId64, offset);
}

/* A disk that has fallen behind holds the stream up, for as long as the source would wait. */
static int store_all(struct sink *sink, bool damaged, struct slice rest, crk_error *err) {
    uint64_t deadline_ms = clock_monotonic_ms() + sink->link.timeout_ms;
    struct bell *bell = sink->needs.bell;
    while (rest.size > 0) {
        int status = store_some(sink, damaged, &rest, err);
        if (status == CRK_OK) continue;
        if (status != CRK_EBUSY || clock_monotonic_ms() >= deadline_ms) return status;
        if (bell != NULL && bell_is_cancelled(bell)) return status;
        bell_wait(bell, -1, 0, BUSY_PAUSE_MS);
    }
    return CRK_OK;
}

static int take_run(struct sink *sink, const struct wire_frame *frame, crk_error *err) {
    int64_t offset, end = store_appended_offset(sink->needs.store);
    if (wire_read_number(frame, (enum wire_type)frame->type, &offset, err) != CRK_OK)
        return err->code;
    if (offset != end)
        return crk_fail(err, CRK_EPROTO,
                        "it sent offset %" PRId64 ", and this log ends at %" PRId64, offset, end);
    sink->source_end = MAX(sink->source_end, offset + (int64_t)frame->bulk.size);
    return store_all(sink, frame->type == WIRE_DAMAGE, frame->bulk, err);
}

static int take_heartbeat(struct sink *sink, const struct wire_frame *frame, crk_error *err) {
    struct wire_heartbeat heartbeat;
    if (wire_read_heartbeat(frame, &heartbeat, err) != CRK_OK) return err->code;
    if (sink->unreached.min <= sink->source_min) sink->unreached = heartbeat;
    sink->source_end = heartbeat.end;
    return CRK_OK;
}

static int take_frame(struct sink *sink, const struct wire_frame *frame, crk_error *err) {
    switch (frame->type) {
    case WIRE_DATA:
    case WIRE_DAMAGE: return take_run(sink, frame, err);
    case WIRE_HEARTBEAT: return take_heartbeat(sink, frame, err);
    case WIRE_USERS: return take_users(sink, frame, err);
    case WIRE_CONFIRM: return group_sink_take_confirm(&sink->group, frame, err);
    default: return CRK_OK;
    }
}

int sink_step(struct sink *sink, crk_error *err) {
    struct wire_frame frame;
    if (link_receive(&sink->link, &frame, err) != CRK_OK) return err->code;
    bool answer = false;
    while (frame.type != WIRE_NONE) {
        answer |= frame.type != WIRE_CONFIRM;
        if (take_frame(sink, &frame, err) != CRK_OK) return err->code;
        if (link_next(&sink->link, &frame, err) != CRK_OK) return err->code;
    }
    return answer ? acknowledge(sink, err) : CRK_OK;
}

int sink_probe(struct sink *sink, const struct log_probe *probe, enum probe_verdict *verdict,
               crk_error *err) {
    struct wire_frame frame;
    int64_t number;
    wire_add_probe(&sink->link.out, probe);
    if (link_send(&sink->link, err) != CRK_OK ||
        await_frame(sink, WIRE_PROBE_RESULT, &frame, err) != CRK_OK ||
        wire_read_number(&frame, WIRE_PROBE_RESULT, &number, err) != CRK_OK)
        return err->code;
    if (number > PROBE_BEYOND_END)
        return crk_fail(err, CRK_EPROTO, "a probe had the unknown result %" PRId64, number);
    *verdict = (enum probe_verdict)number;
    return CRK_OK;
}
