#include "broker/failover/operator.h"

#include <stdlib.h>

#include "broker/failover/group_state.h"
#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

/* Apache's tool waits 3 s for a reply. */
enum { HANDOVER_WAIT_MS = 2800, HANDOVER_POLL_MS = 10, ANY_BROKER_ID = -1 };

static int look(struct failover *failover, struct group_state *g, crk_error *err) {
    if (group_look(failover, g)) return CRK_OK;
    return crk_fail(err, CRK_ENOTSUP,
                    "this broker is in no failover group: it lacks enableDLegerCommitLog=true");
}

static int check_name(const struct group_state *g, struct slice name, crk_error *err) {
    if (slice_is(name, g->broker_name)) return CRK_OK;
    return crk_fail(err, RESULT_CONTROLLER_BROKER_METADATA_NOT_EXIST,
                    "this broker is a member of %s, and knows nothing of %.*s", g->broker_name,
                    SLICE_ARG(name));
}

static int64_t registered_id(const struct group_state *g, int index) {
    return index == g->master ? 0 : g->members[index].broker_id;
}

int operator_handle_metadata(void *service, struct request *request, crk_error *err) {
    struct group_state g;
    if (look(service, &g, err) != CRK_OK) return err->code;
    int leader = g.master != GROUP_NOBODY ? g.master : g.self;
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add_text(&w, "group", g.broker_name);
    frame_add_text(&w, "controllerLeaderId", g.members[leader].name);
    frame_add_text(&w, "controllerLeaderAddress", g.members[leader].address);
    frame_add_text(&w, "isLeader", g.master == g.self ? "true" : "false");
    struct buf peers = {0};
    for (int i = 0; i < g.member_count; i++)
        buf_printf(&peers, "%s:%s;", g.members[i].name, g.members[i].address);
    frame_add(&w, "peers", buf_slice(&peers));
    buf_free(&peers);
    frame_end(&w, 0);
    return CRK_OK;
}

static bool is_in_sync(const struct group_state *g, const struct group_member_state *m) {
    return g->master != GROUP_NOBODY && m->alive && !m->suspect && m->last_epoch == g->epoch;
}

static void add_replicas(struct json_writer *w, const char *key, const struct group_state *g,
                         bool in_sync) {
    json_begin_array(w, key);
    for (const struct group_member_state *m = g->members; m < g->members + g->member_count; m++) {
        if (is_in_sync(g, m) != in_sync) continue;
        json_begin_object(w, NULL);
        json_add_text(w, "brokerName", g->broker_name);
        json_add_int(w, "brokerId", m->broker_id);
        json_add_text(w, "brokerAddress", m->address);
        json_add_bool(w, "alive", m->alive);
        json_add_text(w, "selfId", m->name);
        json_add_bool(w, "suspect", m->suspect);
        json_add_int(w, "epoch", (int64_t)m->last_epoch);
        json_add_int(w, "maxOffset", m->end);
        json_end_object(w);
    }
    json_end_array(w);
}

static void add_group(struct json_writer *w, const struct group_state *g) {
    json_begin_object(w, g->broker_name);
    if (g->master != GROUP_NOBODY) {
        json_add_int(w, "masterBrokerId", g->members[g->master].broker_id);
        json_add_text(w, "masterAddress", g->members[g->master].address);
    }
    json_add_int(w, "masterEpoch", (int64_t)g->epoch);
    json_add_int(w, "syncStateSetEpoch", (int64_t)g->epoch);
    json_add_int(w, "confirmOffset", g->confirm);
    if (g->problem[0] != '\0') json_add_text(w, "problem", g->problem);
    add_replicas(w, "inSyncReplicas", g, true);
    add_replicas(w, "notInSyncReplicas", g, false);
    json_end_object(w);
}

/* The body lists the groups that are wanted. Without one, any is. */
static int check_wanted(const struct group_state *g, struct slice body, crk_error *err) {
    struct json *names;
    if (body.size == 0) return CRK_OK;
    int status = json_parse(body, &names, err);
    if (status != CRK_OK) return status;
    JSON_FOR_EACH (name, names) {
        status = check_name(g, json_text(name), err);
        if (status == CRK_OK) break;
    }
    json_free(names);
    return status;
}

static struct json_writer begin_json_body(struct frame_writer *frame) {
    frame_body(frame);
    struct json_writer w = {.out = frame->out};
    json_begin_object(&w, NULL);
    return w;
}

static void end_json_body(struct frame_writer *frame, struct json_writer *w) {
    json_end_object(w);
    frame_end(frame, 0);
}

int operator_handle_sync_state(void *service, struct request *request, crk_error *err) {
    struct group_state g;
    if (look(service, &g, err) != CRK_OK || check_wanted(&g, request->frame->body, err) != CRK_OK)
        return err->code;
    struct frame_writer frame;
    reply_begin(&frame, request->loop, &request->reply_to, RESULT_OK, NULL);
    struct json_writer w = begin_json_body(&frame);
    json_begin_object(&w, "replicasInfoTable");
    add_group(&w, &g);
    json_end_object(&w);
    end_json_body(&frame, &w);
    return CRK_OK;
}

static void add_epochs(struct json_writer *w, const struct group_state *g) {
    json_begin_array(w, "epochList");
    for (size_t i = 0; i < g->epoch_count; i++) {
        json_begin_object(w, NULL);
        json_add_int(w, "epoch", (int64_t)g->epochs[i].epoch);
        json_add_int(w, "startOffset", g->epochs[i].start);
        json_add_int(w, "endOffset", i + 1 < g->epoch_count ? g->epochs[i + 1].start : INT64_MAX);
        json_end_object(w);
    }
    json_end_array(w);
}

int operator_handle_epochs(void *service, struct request *request, crk_error *err) {
    struct group_state g;
    if (look(service, &g, err) != CRK_OK) return err->code;
    struct frame_writer frame;
    reply_begin(&frame, request->loop, &request->reply_to, RESULT_OK, NULL);
    struct json_writer w = begin_json_body(&frame);
    json_add_text(&w, "clusterName", g.cluster);
    json_add_text(&w, "brokerName", g.broker_name);
    json_add_int(&w, "brokerId", registered_id(&g, g.self));
    json_add_int(&w, "maxOffset", g.members[g.self].end);
    add_epochs(&w, &g);
    end_json_body(&frame, &w);
    return CRK_OK;
}

/* A reply that waits for a handover. Only an open master begins one, so there are never many. */
struct handover {
    struct failover *failover;
    struct loop *loop;
    struct reply_to reply_to;
    int target;
    uint64_t old_epoch, deadline_ms;
    struct timer poll;
    struct stop_hook stop;
};

static void reply_elected(const struct handover *h, const struct group_state *g) {
    struct frame_writer frame;
    reply_begin(&frame, h->loop, &h->reply_to, RESULT_OK, NULL);
    frame_add_int(&frame, "masterBrokerId", g->members[g->master].broker_id);
    frame_add_text(&frame, "masterAddress", g->members[g->master].address);
    frame_add_int(&frame, "masterEpoch", (int64_t)g->epoch);
    frame_add_int(&frame, "syncStateSetEpoch", (int64_t)g->epoch);
    struct json_writer w = begin_json_body(&frame);
    json_add_text(&w, "cluster", g->cluster);
    json_add_text(&w, "brokerName", g->broker_name);
    json_begin_object(&w, "brokerAddrs");
    for (int i = 0; i < g->member_count; i++) {
        if (!g->members[i].alive) continue;
        json_key_int(&w, g->members[i].broker_id, true);
        json_add_text(&w, NULL, g->members[i].address);
    }
    json_end_object(&w);
    end_json_body(&frame, &w);
}

static bool is_decided(const struct handover *h, const struct group_state *g) {
    return g->master != GROUP_NOBODY && g->epoch > h->old_epoch;
}

static int check_outcome(const struct handover *h, const struct group_state *g, crk_error *err) {
    if (!is_decided(h, g))
        return crk_fail(err, RESULT_CONTROLLER_ELECT_MASTER_FAILED,
                        "the handover has begun, but no member has taken office yet");
    if (h->target == GROUP_NOBODY ? g->master != g->self : g->master == h->target) return CRK_OK;
    return crk_fail(err, RESULT_CONTROLLER_ELECT_MASTER_FAILED,
                    "the successor did not catch up in time, and %s was elected",
                    g->members[g->master].name);
}

static void conclude(struct handover *h, const struct group_state *g) {
    crk_error err;
    if (check_outcome(h, g, &err) == CRK_OK)
        reply_elected(h, g);
    else
        reply_error(h->loop, &h->reply_to, &err);
    timer_stop(&h->poll);
    stop_hook_cancel(&h->stop);
    free(h);
}

static void advance(struct handover *h, bool last_chance) {
    struct group_state g;
    group_look(h->failover, &g);
    if (last_chance || is_decided(h, &g))
        conclude(h, &g);
    else
        timer_start(&h->poll, h->loop, HANDOVER_POLL_MS);
}

static void on_poll(struct timer *timer) {
    struct handover *h = CONTAINER_OF(timer, struct handover, poll);
    advance(h, loop_now_ms(h->loop) >= h->deadline_ms);
}

static void on_stop(struct stop_hook *hook) {
    advance(CONTAINER_OF(hook, struct handover, stop), true);
}

static int find_target(const struct group_state *g, int64_t id, int *target, crk_error *err) {
    *target = GROUP_NOBODY;
    for (int i = 0; i < g->member_count; i++)
        if (g->members[i].broker_id == id) *target = i;
    if (id != ANY_BROKER_ID && *target == GROUP_NOBODY)
        return crk_fail(err, RESULT_CONTROLLER_BROKER_ID_INVALID,
                        "%s has no member with the id %jd: its ids are 1..%d, in the order of "
                        "dLegerPeers",
                        g->broker_name, (intmax_t)id, g->member_count);
    if (id != ANY_BROKER_ID && *target == g->master)
        return crk_fail(err, RESULT_CONTROLLER_MASTER_STILL_EXIST, "%s is the master already",
                        g->members[g->master].name);
    return CRK_OK;
}

int operator_handle_elect(void *service, struct request *request, crk_error *err) {
    struct args a = {request->frame, err, CRK_OK};
    struct slice name = args_text(&a, "brokerName");
    int64_t id = args_int_or(&a, "brokerId", ANY_BROKER_ID, INT64_MAX, ANY_BROKER_ID);
    struct group_state g;
    int target;
    if (a.status != CRK_OK || look(service, &g, err) != CRK_OK ||
        check_name(&g, name, err) != CRK_OK || find_target(&g, id, &target, err) != CRK_OK ||
        group_hand_over(service, target, err) != CRK_OK)
        return err->code;
    struct handover *h = mem_alloc(sizeof *h);
    *h = (struct handover){.failover = service,
                           .loop = request->loop,
                           .reply_to = request->reply_to,
                           .target = target,
                           .old_epoch = g.epoch,
                           .deadline_ms = loop_now_ms(request->loop) + HANDOVER_WAIT_MS,
                           .poll.fire = on_poll,
                           .stop.run = on_stop};
    loop_on_stop(h->loop, &h->stop);
    timer_start(&h->poll, h->loop, HANDOVER_POLL_MS);
    return CRK_OK;
}
