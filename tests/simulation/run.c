#include "run.h"

#include "faults.h"
#include "node.h"
#include "stream.h"

enum { RECOVERY_MS = 20000, STEADY_MS = 3000, LOOK_MS = 100 };

/* The store of a classic group. One member has its whole log; another has a part of it, nothing,
 * or a shorter log that has diverged. */
static void bring_old_logs(struct world *w) {
    struct timeline *t = &w->time;
    int longest = random_between(t, 2, 12), owner = random_between(t, 0, w->count - 1);
    w->last_record = (uint16_t)longest;
    for (int i = 0; i < w->count; i++) {
        struct disk *d = &w->nodes[i].disk;
        d->end = i == owner ? longest : random_percent(t, 30) ? 0 : random_between(t, 1, longest);
        d->synced = d->checkpoint = d->end;
        for (int at = 0; at < d->end; at++) d->records[at] = (uint16_t)(at + 1);
        if (d->end > 0 && d->end < longest && random_percent(t, 30))
            d->records[d->end - 1] = ++w->last_record;
    }
    for (int at = 0; at < longest; at++)
        oracle_sees_read(&w->oracle, owner, &w->nodes[owner].disk, at, 0);
    w->last_old_record = w->last_record;
    w->adopting = true;
}

static void create(struct world *w, uint64_t seed) {
    struct timeline *t = &w->time;
    t->chance = seed * 0xd1342543de82ef95;
    w->count = random_percent(t, 70) ? 3 : 5;
    w->preferred = random_percent(t, 30) ? random_between(t, 0, w->count - 1) : MEMBER_NONE;
    w->sync_flush = random_percent(t, 40);
    w->write_percent = random_between(t, 5, 50);
    w->down_ms = random_between(t, 100, 3000);
    w->weather.delay_ms = random_between(t, 1, 30);
    for (int i = 0; i < w->count; i++) node_init(&w->nodes[i], w, i);
    if (random_percent(t, 25)) bring_old_logs(w);
    trace(&w->nodes[0], "is one of %d, with %s", w->count,
          w->sync_flush ? "SYNC_FLUSH" : "ASYNC_FLUSH");
}

static void pass_time(struct world *w, uint64_t span_ms) {
    uint64_t limit_ms = w->time.now_ms + span_ms;
    while (oracle_content(&w->oracle) && timeline_step(&w->time, limit_ms)) continue;
}

static void end_faults(struct world *w) {
    trace(&w->nodes[0], "sees the faults end");
    w->calm = true;
    w->write_percent = 0;
    w->weather = (struct weather){.delay_ms = 5};
    for (int i = 0; i < w->count; i++) {
        struct node *n = &w->nodes[i];
        n->steps_to_crash = n->steps_to_error = 0;
        if (node_is_up(n) && member_state(n->process.member) == MEMBER_FAILED) node_crash(n, false);
        n->down_until_ms = 0;
    }
}

/* Every member that is not gone is trusted, and has all that was confirmed and no more. */
static bool is_whole(const struct world *w) {
    const struct oracle *o = &w->oracle;
    int masters = 0;
    for (const struct node *n = w->nodes; n < w->nodes + w->count; n++) {
        if (n->gone) continue;
        if (n->disk.end != o->end || n->process.readable != o->end) return false;
        if (oracle_first_missing(o, &n->disk, o->end) < o->end || !node_is_trusted(n)) return false;
        masters += n->process.appending;
    }
    return masters == 1;
}

static bool is_usable_master(const struct node *n) {
    return n->process.appending && !n->gone;
}

/* A client's send to each master that opens, until the group is whole with one of them. */
static void recover(struct world *w, const char *who) {
    uint16_t last_before = w->last_record;
    int64_t tried_epoch = 0;
    for (int waited_ms = 0; waited_ms < RECOVERY_MS; waited_ms += LOOK_MS) {
        for (struct node *n = w->nodes; n < w->nodes + w->count; n++) {
            if (!is_usable_master(n) || n->process.epoch <= tried_epoch) continue;
            tried_epoch = n->process.epoch;
            node_append(n);
            node_settle(n);
        }
        pass_time(w, LOOK_MS);
        const struct oracle *o = &w->oracle;
        if (!oracle_content(o)) return;
        if (o->end > 0 && o->records[o->end - 1] > last_before && is_whole(w)) return;
    }
    oracle_fail(&w->oracle, "stuck: %s has not recovered in %d s", who, RECOVERY_MS / 1000);
}

/* A group that is left alone keeps its master. */
static void stay_steady(struct world *w) {
    pass_time(w, STEADY_MS); /* Late packets may still arrive. */
    recover(w, "the group");
    int offices = w->oracle.office_count;
    pass_time(w, STEADY_MS);
    if (w->oracle.office_count != offices || !is_whole(w))
        oracle_fail(&w->oracle, "stuck: the master changes without a cause");
}

enum fate { FATE_DEAD, FATE_HUNG, FATE_CUT_OFF, FATE_DEAF, FATE_MUTE, FATE_UNSTREAMED, FATE_COUNT };

static void lose(struct node *n, enum fate fate) {
    struct world *w = n->world;
    uint64_t until_ms = w->time.now_ms + RECOVERY_MS + 1;
    trace(n, "is gone for good, with fate %d", (int)fate);
    n->gone = true;
    n->unstreamed = fate == FATE_UNSTREAMED;
    if (n->unstreamed && n->process.leading) streams_close(n);
    if (fate == FATE_DEAD) node_crash(n, false);
    if (fate == FATE_DEAD || fate == FATE_HUNG) n->paused_until_ms = until_ms;
    for (int i = 0; i < w->count; i++) {
        if (fate == FATE_CUT_OFF || fate == FATE_DEAF) w->blocked_until_ms[i][n->id] = until_ms;
        if (fate == FATE_CUT_OFF || fate == FATE_MUTE) w->blocked_until_ms[n->id][i] = until_ms;
    }
}

/* The rest of the group must go on without its master, and without a second of five members. */
static void lose_minority(struct world *w) {
    int master = 0;
    while (!w->nodes[master].process.appending) master++;
    for (int i = 0; i < w->count / 2; i++)
        lose(&w->nodes[(master + i) % w->count],
             (enum fate)random_between(&w->time, 0, FATE_COUNT - 1));
    recover(w, "a majority");
}

void run_seed(struct world *w, uint64_t seed) {
    create(w, seed);
    faults_run(w, (uint64_t)random_between(&w->time, 6000, 24000));
    end_faults(w);
    recover(w, "the group");
    int sequel = oracle_content(&w->oracle) ? random_between(&w->time, 0, 9) : -1;
    if (sequel == 0) stay_steady(w);
    if (sequel == 1 || sequel == 2) lose_minority(w);
    w->tallies[TALLY_CONFIRMED] += (uint64_t)w->oracle.end;
    w->tallies[TALLY_OFFICES] += (uint64_t)w->oracle.office_count;
    for (int i = 0; i < w->count; i++) node_free(&w->nodes[i]);
    timeline_free(&w->time);
}
