#include "toy_group.h"

#include <stdio.h>

#include "unit.h"

static void note(void *context, char call) {
    buf_add_u8(&((struct toy *)context)->calls, (uint8_t)call);
}

static void on_send(void *context, int to, struct slice status) {
    struct toy *toy = context;
    toy->outbox[to].size = 0;
    buf_add(&toy->outbox[to], status);
}

static int on_save(void *context, struct slice record, crk_error *err) {
    struct toy *toy = context;
    if (toy->saves_fail) return crk_fail(err, CRK_EIO, "no space left");
    note(toy, 'S');
    toy->record.size = 0;
    buf_add(&toy->record, record);
    return CRK_OK;
}

static struct member_log on_log(void *context) {
    return ((struct toy *)context)->log;
}

static int on_flush(void *context, crk_error *err) {
    (void)err;
    note(context, 'F');
    return CRK_OK;
}

static int on_cut(void *context, int64_t offset, crk_error *err) {
    (void)err;
    struct toy *toy = context;
    assert_true(offset >= toy->log.readable && offset < toy->log.end);
    note(toy, 'C');
    toy->log.end = offset;
    return CRK_OK;
}

static void on_confirm(void *context, int64_t offset) {
    struct toy *toy = context;
    assert_true(offset > toy->log.readable && offset <= toy->log.end);
    toy->confirm = toy->log.readable = offset;
}

static void on_fence(void *context, const char *cause) {
    (void)cause;
    note(context, 'X');
}

static void on_lead(void *context, int64_t epoch, int64_t start) {
    assert_true(epoch > 0 && start == on_log(context).end);
    note(context, 'L');
}

static void on_open(void *context, int64_t epoch) {
    (void)epoch;
    note(context, 'O');
}

static void on_drain(void *context) {
    note(context, 'D');
}

static void on_follow(void *context, int master, int64_t epoch, const struct member_addresses *at) {
    assert_true(epoch > 0 && at->rpc[1] == '0' + master);
    note(context, 'W');
}

void toys_init(struct toy_group *g, int count) {
    *g = (struct toy_group){.count = count, .preferred = MEMBER_NONE, .now_ms = 5000};
}

void toys_free(struct toy_group *g) {
    for (int i = 0; i < g->count; i++) {
        member_free(g->toys[i].member);
        buf_free(&g->toys[i].record);
        buf_free(&g->toys[i].calls);
        for (int j = 0; j < g->count; j++) buf_free(&g->toys[i].outbox[j]);
    }
}

void toys_start(struct toy_group *g, int i) {
    struct toy *toy = &g->toys[i];
    struct member_host host = {toy,        on_send,  on_save, on_log,  on_flush, on_cut,
                               on_confirm, on_fence, on_lead, on_open, on_drain, on_follow};
    struct member_options options = {.self = i,
                                     .count = g->count,
                                     .preferred = g->preferred,
                                     .incarnation = ++g->starts,
                                     .record = buf_slice(&toy->record),
                                     .lost_writes = toy->lost_writes};
    snprintf(options.addresses.rpc, sizeof options.addresses.rpc, "n%d:10911", i);
    toy->lost_writes = false;
    member_free(toy->member);
    crk_error err;
    assert_ok(member_create(&options, &host, g->now_ms, &toy->member, &err), &err);
    member_tick(toy->member, g->now_ms);
}

void toys_start_all(struct toy_group *g) {
    for (int i = 0; i < g->count; i++) toys_start(g, i);
    toys_talk(g);
}

void toys_kill(struct toy_group *g, int i) {
    member_free(g->toys[i].member);
    g->toys[i].member = NULL;
    for (int j = 0; j < g->count; j++) {
        g->toys[i].outbox[j].size = 0;
        if (g->toys[j].member != NULL) member_peer_lost(g->toys[j].member, i);
    }
}

void toys_lose_disk(struct toy_group *g, int i) {
    g->toys[i].record.size = 0;
    g->toys[i].log = (struct member_log){0};
    toys_start(g, i);
}

void toys_isolate(struct toy_group *g, int i, bool isolated) {
    for (int j = 0; j < g->count; j++) g->toys[i].deaf[j] = g->toys[j].deaf[i] = isolated;
}

void toys_deliver(struct toy_group *g, int from, int to) {
    struct slice status = buf_slice(&g->toys[from].outbox[to]);
    g->toys[from].outbox[to].size = 0;
    if (status.size == 0 || g->toys[to].member == NULL || g->toys[to].deaf[from]) return;
    crk_error err;
    assert_ok(member_receive(g->toys[to].member, from, status, g->now_ms, &err), &err);
}

void toys_talk(struct toy_group *g) {
    for (int round = 0, news = 1; news > 0; round++) {
        assert_true(round < 100);
        news = 0;
        for (int pair = 0; pair < g->count * g->count; pair++) {
            news += g->toys[pair / g->count].outbox[pair % g->count].size > 0;
            toys_deliver(g, pair / g->count, pair % g->count);
        }
    }
}

void toys_run(struct toy_group *g, uint64_t duration_ms) {
    for (uint64_t end_ms = g->now_ms + duration_ms; g->now_ms < end_ms;) {
        g->now_ms += MEMBER_TICK_MS;
        for (int i = 0; i < g->count; i++)
            if (g->toys[i].member != NULL) member_tick(g->toys[i].member, g->now_ms);
        toys_talk(g);
    }
}

void toys_elect(struct toy_group *g, int leader) {
    g->term++;
    for (int i = 0; i < g->count; i++)
        if (g->toys[i].member != NULL && !g->toys[i].deaf[leader])
            member_raft(g->toys[i].member, g->term, i == leader);
    toys_talk(g);
}

struct member_report toys_report(const struct toy_group *g, int i) {
    struct member_view view;
    member_view(g->toys[i].member, &view);
    return view.members[i];
}

int toys_master(const struct toy_group *g) {
    int master = MEMBER_NONE;
    int64_t epoch = 0;
    for (int i = 0; i < g->count; i++) {
        if (g->toys[i].member == NULL) continue;
        struct member_view view;
        member_view(g->toys[i].member, &view);
        if (view.master != i || view.epoch < epoch) continue;
        assert_true(view.epoch > epoch);
        master = i;
        epoch = view.epoch;
    }
    return master;
}

enum member_verdict toys_connect(struct toy_group *g, int follower) {
    struct toy *toy = &g->toys[follower];
    struct buf hello = {0}, greeting = {0};
    enum member_verdict verdict = MEMBER_COPY;
    int64_t shared;
    crk_error err;
    assert_ok(member_hello(toy->member, &toy->stream, &hello, &err), &err);
    struct member *master = g->toys[toy->stream.peer].member;
    assert_ok(member_greet(master, buf_slice(&hello), &toy->masters_stream, &greeting, &err), &err);
    assert_ok(
        member_greeted(toy->member, &toy->stream, buf_slice(&greeting), &verdict, &shared, &err),
        &err);
    buf_free(&hello);
    buf_free(&greeting);
    return verdict;
}

void toys_copy(struct toy_group *g, int follower, int64_t end) {
    struct toy *toy = &g->toys[follower];
    struct member *master = g->toys[toy->stream.peer].member;
    crk_error err;
    while (toy->log.end < end) {
        int64_t limit = 0;
        assert_ok(member_copy(toy->member, &toy->stream, toy->log.end, &limit, &err), &err);
        assert_true(limit > toy->log.end);
        toy->log.end = MIN(end, limit);
    }
    struct position held = {0};
    assert_ok(member_ack(toy->member, &toy->stream, end, &held, &err), &err);
    assert_ok(member_acked(master, &toy->masters_stream, held, &err), &err);
    int64_t confirm = member_confirm_offset(master);
    assert_ok(member_master_confirmed(toy->member, &toy->stream, confirm, &err), &err);
}

void toys_catch_up(struct toy_group *g, int follower) {
    assert_int_equal(toys_connect(g, follower), MEMBER_COPY);
    toys_copy(g, follower, g->toys[g->toys[follower].stream.peer].log.end);
    toys_talk(g);
}

void toys_append(struct toy_group *g, int master, int64_t end) {
    assert_int_equal(member_state(g->toys[master].member), MEMBER_OPEN);
    g->toys[master].log.end = end;
    member_held(g->toys[master].member, toys_report(g, master).promise, end);
}

void toys_form(struct toy_group *g, int count) {
    toys_init(g, count);
    toys_start_all(g);
    toys_elect(g, 0);
    assert_int_equal(toys_master(g), 1);
    for (int i = 0; i < count; i++)
        if (i != 1) toys_catch_up(g, i);
    toys_append(g, 1, 100);
    for (int i = 0; i < 2 * count; i++) /* The second time, they learn that it is confirmed. */
        if (i % count != 1) toys_copy(g, i % count, 100);
    for (int i = 0; i < count; i++) toys_expect_calls(g, i, NULL);
}

void toys_expect_calls(struct toy_group *g, int i, const char *calls) {
    if (calls != NULL) assert_string_equal(buf_text(&g->toys[i].calls), calls);
    g->toys[i].calls.size = 0;
}

void toys_expect_refusal(struct toy_group *g, int i, const char *part) {
    struct buf cause = {0};
    member_explain(g->toys[i].member, &cause);
    assert_contains(buf_text(&cause), part);
    buf_free(&cause);
}
