#include "faults.h"

#include "node.h"

enum { OUTAGE_MS = 4000, FIRST_ELECTION_MS = 2500 };

/* `until_ms` is for a fault that lasts. */
typedef void fault(struct node *n, uint64_t until_ms);

static void block(struct node *from, int to, uint64_t until_ms) {
    if (to == from->id) return;
    trace(from, "can't reach n%d until %ju", to, until_ms);
    uint64_t *blocked_ms = &from->world->blocked_until_ms[from->id][to];
    *blocked_ms = MAX(*blocked_ms, until_ms);
}

/* With five members, the node may take another with it. */
static void partition(struct node *n, uint64_t until_ms) {
    struct world *w = n->world;
    int companion = w->count > 3 ? random_between(&w->time, 0, w->count - 1) : n->id;
    for (int a = 0; a < w->count; a++)
        for (int b = 0; b < w->count; b++)
            if ((a == n->id || a == companion) != (b == n->id || b == companion))
                block(&w->nodes[a], b, until_ms);
}

static void break_links(struct node *n, uint64_t until_ms) {
    struct world *w = n->world;
    for (int i = 0; i < w->count; i++) {
        if (random_percent(&w->time, 50)) block(n, i, until_ms);
        if (random_percent(&w->time, 50)) block(&w->nodes[i], n->id, until_ms);
    }
}

static void pause_process(struct node *n, uint64_t until_ms) {
    trace(n, "pauses until %ju", until_ms);
    n->paused_until_ms = MAX(n->paused_until_ms, until_ms);
}

#define SUDDEN_FAULT(name)                                                                         \
    static void name(struct node *n, uint64_t until_ms __attribute__((unused)))

SUDDEN_FAULT(change_weather) {
    struct timeline *t = &n->world->time;
    struct weather *weather = &n->world->weather;
    weather->drop_percent = random_percent(t, 50) ? random_between(t, 0, 50) : 0;
    weather->repeat_percent = random_percent(t, 50) ? random_between(t, 0, 15) : 0;
    weather->slow_percent = random_percent(t, 50) ? random_between(t, 0, 15) : 0;
    weather->delay_ms = random_between(t, 1, random_percent(t, 50) ? 300 : 20);
}

SUDDEN_FAULT(hang_up_falsely) {
    int to = random_between(&n->world->time, 0, n->world->count - 1);
    if (to != n->id) network_send(n, to, PACKET_HANGUP, SLICE_NONE);
}

SUDDEN_FAULT(kill_process) {
    node_crash(n, false);
}

SUDDEN_FAULT(cut_power) {
    node_crash(n, true);
}

SUDDEN_FAULT(crash_all) {
    struct world *w = n->world;
    for (int i = 0; i < w->count; i++) node_crash(&w->nodes[(n->id + i) % w->count], true);
}

SUDDEN_FAULT(crash_midway) {
    n->steps_to_crash = random_between(&n->world->time, 1, 14);
}

SUDDEN_FAULT(fail_disk) {
    n->steps_to_error = random_between(&n->world->time, 1, 7);
}

SUDDEN_FAULT(replace_disk) {
    node_crash(n, false);
    if (!node_claim_loss(n)) return;
    trace(n, "gets an empty disk");
    disk_replace(&n->disk);
    n->promise = 0;
    n->disk_before_save.saved_size = 0;
}

SUDDEN_FAULT(lose_state_file) {
    node_crash(n, false);
    if (!node_claim_loss(n)) return;
    trace(n, "loses all but its log");
    disk_forget(&n->disk);
    n->promise = 0;
    n->disk_before_save.saved_size = 0;
}

SUDDEN_FAULT(damage_log) {
    struct timeline *t = &n->world->time;
    if (n->paused_until_ms > t->now_ms || random_percent(t, 50)) node_crash(n, false);
    if (n->disk.end == n->disk.min || !node_claim_loss(n)) return;
    int index = disk_damage(&n->disk, t);
    trace(n, "has damage at %jd", offset_of(index));
    if (node_is_up(n)) {
        member_damaged(n->process.member);
        n->disk.damaged = member_state(n->process.member) == MEMBER_FAILED;
        node_settle(n);
    } else if (random_percent(t, 50)) {
        disk_cut(&n->disk, index); /* Recovery takes it for the log's end. */
    }
}

SUDDEN_FAULT(expire) {
    if (!node_is_up(n) || n->world->adopting) return;
    disk_expire(&n->disk, n->process.readable, &n->world->time);
    trace(n, "retains its log from %jd", offset_of(n->disk.min));
}

SUDDEN_FAULT(hand_over) {
    struct world *w = n->world;
    if (!node_is_up(n) || n->paused_until_ms > w->time.now_ms) return;
    int successor = random_between(&w->time, MEMBER_NONE, w->count - 1);
    crk_error err;
    w->tallies[TALLY_HANDOVERS] += member_hand_over(n->process.member, successor, &err) == CRK_OK;
    node_settle(n);
}

enum { FAULTS_THAT_UNSEAT = 5 }; /* They come first, and every run has one. */

static fault *const faults[] = {
    partition,    break_links,     pause_process,   kill_process, hand_over,
    partition,    change_weather,  hang_up_falsely, cut_power,    cut_power,
    crash_all,    crash_midway,    crash_midway,    fail_disk,    replace_disk,
    replace_disk, lose_state_file, damage_log,      expire,       expire,
};

/* Mostly a master, or else the leader that would appoint one. */
static struct node *choose_victim(struct world *w) {
    int first = random_between(&w->time, 0, w->count - 1);
    int aim = random_between(&w->time, 0, 9);
    for (int i = 0; i < w->count; i++) {
        struct node *n = &w->nodes[(first + i) % w->count];
        if (aim < 5 ? n->process.leading : aim < 6 && n->process.reported.leading) return n;
    }
    return &w->nodes[first];
}

/* Faults do most harm just after a member has saved a promise, an epoch or its trust. So at times
 * this returns early, with that member. */
static struct node *await_victim(struct world *w, uint64_t limit_ms) {
    struct timeline *t = &w->time;
    int saves = random_percent(t, 60) ? random_between(t, 1, 2 * w->count) : 0;
    struct node *saver = NULL;
    w->last_saver = NULL;
    if (t->now_ms == 0) saves = 0; /* Or few groups would ever form. */
    while (oracle_content(&w->oracle) && timeline_step(t, limit_ms)) {
        if (w->last_saver != NULL && --saves == 0) {
            saver = w->last_saver;
            uint64_t soon_ms = t->now_ms + (uint64_t)random_between(t, 0, 3 * w->weather.delay_ms);
            limit_ms = MIN(limit_ms, soon_ms);
        }
        w->last_saver = NULL;
    }
    return saver != NULL && random_percent(t, 70) ? saver : choose_victim(w);
}

void faults_run(struct world *w, uint64_t end_ms) {
    struct timeline *t = &w->time;
    fault *chosen[8];
    int kinds = random_between(t, 2, ARRAY_SIZE(chosen));
    for (int i = 0; i < kinds; i++) {
        int choices = i == 0 ? FAULTS_THAT_UNSEAT : ARRAY_SIZE(faults);
        chosen[i] = faults[random_between(t, 0, choices - 1)];
    }
    int pace_ms = random_between(t, 500, 4000);
    if (random_percent(t, 50)) change_weather(&w->nodes[0], 0);
    uint64_t next_ms = random_percent(t, 85) ? FIRST_ELECTION_MS : 0;
    for (;;) {
        struct node *victim = await_victim(w, MIN(next_ms, end_ms));
        if (!oracle_content(&w->oracle) || t->now_ms >= end_ms) return;
        if (victim->paused_until_ms <= t->now_ms) node_append(victim); /* Which it has not sent. */
        uint64_t until_ms = t->now_ms + (uint64_t)random_between(t, 100, OUTAGE_MS);
        chosen[random_between(t, 0, kinds - 1)](victim, MIN(until_ms, end_ms));
        next_ms = t->now_ms + (uint64_t)random_between(t, 0, random_percent(t, 25) ? 30 : pace_ms);
    }
}
