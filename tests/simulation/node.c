#include "node.h"

#include <stdio.h>

#include "audit.h"
#include "host.h"
#include "stream.h"

enum { RECORDS_KEPT_FOR_RECOVERY = 64 };

static uint64_t clock_ms(const struct node *n) {
    return n->world->time.now_ms * (uint64_t)n->clock_percent / 100 + (uint64_t)n->id * 7919;
}

bool node_is_trusted(const struct node *n) {
    if (!node_is_up(n) || member_state(n->process.member) == MEMBER_FAILED) return false;
    struct member_view view;
    member_view(n->process.member, &view);
    return !view.members[n->id].suspect;
}

bool node_claim_loss(struct node *n) {
    struct world *w = n->world;
    int lossy = 1;
    for (int i = 0; i < w->count; i++) {
        struct node *other = &w->nodes[i];
        other->lossy = other->lossy && !node_is_trusted(other);
        lossy += other != n && other->lossy;
    }
    if (w->adopting || (lossy > w->count / 2 && !is_weak(n, WEAK_MINORITY))) return false;
    w->tallies[TALLY_LOSSES]++;
    n->lossy = true;
    return true;
}

void node_free(struct node *n) {
    election_free(n->process.election);
    if (node_is_up(n)) member_free(n->process.member);
    n->process = (struct process){.master = MEMBER_NONE};
}

static void lose_power(struct node *n) {
    disk_lose_power(&n->disk, &n->world->time);
    if (!n->world->sync_flush && !is_weak(n, WEAK_SUSPICION)) n->disk.lost_writes = true;
}

static void hang_up(struct node *n) {
    streams_close(n);
    for (int i = 0; i < n->world->count; i++)
        if (i != n->id) network_send(n, i, PACKET_HANGUP, SLICE_NONE);
}

void node_crash(struct node *n, bool power_cut) {
    struct world *w = n->world;
    if (n->dying) n->disk = n->disk_at_death;
    n->dying = false;
    if (is_weak(n, WEAK_PROMISE) && n->disk_before_save.saved_size > 0) {
        memcpy(n->disk.saved, n->disk_before_save.saved, SAVED_BYTES_MAX);
        n->disk.saved_size = n->disk_before_save.saved_size;
    }
    if (!power_cut) hang_up(n);
    node_free(n);
    power_cut = power_cut && (w->sync_flush || node_claim_loss(n));
    if (power_cut) lose_power(n);
    trace(n, "%s, with a log to %jd", power_cut ? "loses power" : "is killed",
          offset_of(n->disk.end));
    w->tallies[TALLY_CRASHES]++;
    n->paused_until_ms = 0;
    int longest_ms = random_percent(&w->time, 30) ? 50 : w->down_ms;
    n->down_until_ms = w->time.now_ms + (uint64_t)random_between(&w->time, 0, longest_ms);
}

static void start_election(struct node *n, int64_t spent_term) {
    struct election_options options = {.count = n->world->count,
                                       .self = n->id,
                                       .ballot = n->disk.ballot,
                                       .seed = random_next(&n->world->time),
                                       .host = host_for_election(n)};
    if (spent_term > 0 && options.ballot.term <= (uint64_t)spent_term)
        options.ballot = (struct ballot){.term = (uint64_t)spent_term, .vote = n->id};
    crk_error err;
    CRK_ASSERT(election_create(&options, clock_ms(n), &n->process.election, &err) == CRK_OK);
}

static void report_election(struct node *n) {
    struct process *p = &n->process;
    int64_t spent_term = 0;
    if (!member_may_vote(p->member, &spent_term)) {
        election_free(p->election);
        p->election = NULL;
        return;
    }
    if (p->election == NULL) start_election(n, spent_term);
    struct election_view view = election_view(p->election);
    if (view.term == p->reported.term && view.leading == p->reported.leading) return;
    trace(n, "%s term %ju", view.leading ? "leads" : "is in", view.term);
    p->reported = view;
    member_raft(p->member, (int64_t)view.term, view.leading);
}

void node_settle(struct node *n) {
    report_election(n);
    streams_feed(n);
    if (n->dying) {
        node_crash(n, !n->world->calm && random_percent(&n->world->time, 50));
    } else if (n->audit_due) {
        n->audit_due = false;
        audit_member(n);
    }
}

static void start(struct node *n) {
    struct world *w = n->world;
    struct disk *d = &n->disk;
    trace(n, "starts, with a log from %jd to %jd", offset_of(d->min), offset_of(d->end));
    struct member_options options = {.self = n->id,
                                     .count = w->count,
                                     .preferred = w->preferred,
                                     .incarnation = random_next(&w->time) | 1,
                                     .record = slice_of(d->saved, d->saved_size),
                                     .lost_writes = d->lost_writes,
                                     .damaged = d->damaged};
    snprintf(options.addresses.rpc, sizeof options.addresses.rpc, "n%d:1", n->id);
    snprintf(options.addresses.replication, sizeof options.addresses.replication, "n%d:2", n->id);
    if (w->sync_flush) d->synced = d->end; /* As the store's recovery does. */
    n->process.readable = d->checkpoint;
    struct member_host host = host_for_member(n);
    crk_error err;
    if (member_create(&options, &host, clock_ms(n), &n->process.member, &err) != CRK_OK) {
        if (err.code != CRK_EIO) oracle_fail(&w->oracle, "stuck: n%d: %s", n->id, err.message);
        n->process.member = NULL;
        node_crash(n, false);
        return;
    }
    if (member_state(n->process.member) != MEMBER_FAILED) d->lost_writes = d->damaged = false;
    n->audit_due = true;
    n->process.reported.term = d->ballot.term;
    member_raft(n->process.member, (int64_t)d->ballot.term, false);
    node_settle(n);
}

static void report_held(struct node *n) {
    struct process *p = &n->process;
    host_show_readers(n);
    if (!p->leading) return;
    audit_vouch(n, p->epoch, host_held(n));
    member_held(p->member, p->epoch, offset_of(host_held(n)));
}

void node_append(struct node *n) {
    struct world *w = n->world;
    int room = RECORDS_MAX - (w->calm ? 0 : RECORDS_KEPT_FOR_RECOVERY);
    if (!n->process.appending || n->disk.end >= room) return;
    trace(n, "appends message %d at %jd", w->last_record + 1, offset_of(n->disk.end));
    n->disk.records[n->disk.end++] = ++w->last_record;
    CRK_ASSERT(w->last_record < MESSAGES_MAX);
    w->written_in[w->last_record] = n->process.epoch;
    report_held(n);
}

static void sync_sometimes(struct node *n) {
    int percent = n->world->sync_flush ? 60 : 3;
    if (n->disk.synced == n->disk.end || !random_percent(&n->world->time, percent)) return;
    n->disk.synced = n->disk.end;
    report_held(n);
    if (n->world->sync_flush) streams_acknowledge(n);
}

static void work(struct node *n) {
    struct process *p = &n->process;
    struct timeline *t = &n->world->time;
    /* These may come first after a pause, before the member has seen the time. */
    sync_sometimes(n);
    if (p->appending && random_percent(t, n->world->write_percent))
        for (int i = random_between(t, 1, 3); i > 0; i--) node_append(n);
    member_tick(p->member, clock_ms(n));
    if (p->election != NULL) election_tick(p->election, clock_ms(n));
    streams_tick(n);
    node_settle(n);
    if (node_is_up(n) && member_state(p->member) == MEMBER_FAILED && random_percent(t, 5))
        node_crash(n, false); /* An operator restarts it. */
}

static void tick(struct event *event) {
    struct node *n = CONTAINER_OF(event, struct node, tick);
    struct timeline *t = &n->world->time;
    timeline_add(t, event, t->now_ms + (uint64_t)random_between(t, 40, MEMBER_TICK_MS));
    if (t->now_ms < MAX(n->down_until_ms, n->paused_until_ms)) return;
    if (node_is_up(n)) {
        work(n);
    } else {
        start(n);
    }
}

void node_init(struct node *n, struct world *w, int id) {
    n->world = w;
    n->id = id;
    n->process.master = MEMBER_NONE;
    n->clock_percent = random_percent(&w->time, 20) ? random_between(&w->time, 80, 125) : 100;
    n->tick.happen = tick;
    disk_replace(&n->disk);
    timeline_add(&w->time, &n->tick, (uint64_t)random_between(&w->time, 0, 300));
}

void node_receive(struct node *n, const struct packet *packet) {
    struct process *p = &n->process;
    crk_error err;
    int status = CRK_OK;
    if (packet->kind == PACKET_STATUS) {
        status = member_receive(p->member, packet->from, packet->bytes, clock_ms(n), &err);
    } else if (packet->kind == PACKET_RAFT) {
        if (p->election == NULL) return;
        status = election_receive(p->election, packet->from, packet->bytes, clock_ms(n), &err);
    } else if (packet->kind == PACKET_HANGUP) {
        member_peer_lost(p->member, packet->from);
        if (p->election != NULL) election_suspect(p->election, packet->from, clock_ms(n));
    } else {
        streams_receive(n, packet);
    }
    if (status != CRK_OK)
        oracle_fail(&n->world->oracle, "stuck: n%d refuses a message: %s", n->id, err.message);
    node_settle(n);
}
