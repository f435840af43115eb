#include "stream.h"

#include "audit.h"
#include "host.h"

enum { HEARTBEAT_MS = 250, REDIAL_MS = 100, LINGER_MS = 1500, WIPE_MS = 300 };

#define EACH_END(e, n)                                                                             \
    for (struct end *e = (n)->process.ends; e < (n)->process.ends + ENDS_MAX; e++)

static uint64_t now_ms(const struct node *n) {
    return n->world->time.now_ms;
}

static uint64_t within_ms(struct node *n, int longest_ms) {
    return now_ms(n) + (uint64_t)random_between(&n->world->time, 1, longest_ms);
}

static void hang_up(struct node *n, struct end *e) {
    network_stream(n, e, (struct packet){.kind = PACKET_CLOSE});
    e->link = 0;
}

static void close_end(struct node *n, struct end *e) {
    hang_up(n, e);
    if (!e->serving) member_stream_closed(n->process.member, &e->stream);
}

static bool goes_on(struct node *n, struct end *e, int status, const crk_error *err) {
    if (status == CRK_OK) return true;
    trace(n, "closes its stream with n%d: %s", e->peer, err->message);
    n->world->tallies[TALLY_REFUSALS]++;
    close_end(n, e);
    return false;
}

static struct end *open_end(struct node *n, int peer, uint32_t link, bool serving) {
    EACH_END(e, n) {
        if (e->link != 0) continue;
        *e = (struct end){.link = link, .peer = peer, .serving = serving, .heard_ms = now_ms(n)};
        return e;
    }
    return NULL;
}

/* The master's end. */

static void greet(struct node *n, const struct packet *hello) {
    struct end *e = open_end(n, hello->from, hello->link, true);
    if (e == NULL) return;
    e->received = 1;
    struct buf greeting = {0};
    crk_error err;
    int status = member_greet(n->process.member, hello->bytes, &e->stream, &greeting, &err);
    if (goes_on(n, e, status, &err)) /* The whole log stands in for the probes. */
        network_stream(n, e,
                       (struct packet){.kind = PACKET_GREETING,
                                       .bytes = buf_slice(&greeting),
                                       .first = n->disk.min,
                                       .count = n->disk.end - n->disk.min,
                                       .records = n->disk.records + n->disk.min});
    buf_free(&greeting);
}

static void take_ack(struct node *n, struct end *e, const struct packet *ack) {
    if (!e->flowing) e->next = ack->first;
    e->flowing = true;
    crk_error err;
    goes_on(n, e, member_acked(n->process.member, &e->stream, ack->held, &err), &err);
}

static void feed(struct node *n, struct end *e) {
    if (e->next < n->disk.min) {
        close_end(n, e);
        return;
    }
    int64_t confirm = member_confirm_offset(n->process.member);
    if (e->next >= n->disk.end && e->told == confirm && now_ms(n) < e->sent_ms + HEARTBEAT_MS)
        return;
    int batch = random_between(&n->world->time, 1, BATCH_RECORDS_MAX);
    int count = MAX(0, MIN(batch, n->disk.end - e->next));
    network_stream(n, e,
                   (struct packet){.kind = PACKET_DATA,
                                   .first = e->next,
                                   .count = count,
                                   .records = n->disk.records + e->next,
                                   .confirm = confirm});
    e->next += count;
    e->told = confirm;
}

void streams_feed(struct node *n) {
    if (!n->process.leading) return;
    EACH_END(e, n) if (e->link != 0 && e->serving && e->flowing && e->close_ms == 0) feed(n, e);
}

/* The follower's end. */

static void dial(struct node *n) {
    struct end *e = open_end(n, n->process.master, ++n->world->last_link, false);
    if (e == NULL) return;
    n->process.dial_ms = now_ms(n) + REDIAL_MS;
    struct buf hello = {0};
    crk_error err;
    if (member_hello(n->process.member, &e->stream, &hello, &err) == CRK_OK) {
        network_stream(n, e, (struct packet){.kind = PACKET_HELLO, .bytes = buf_slice(&hello)});
    } else {
        e->link = 0;
    }
    buf_free(&hello);
}

static bool ignores_fence(const struct node *n, const struct end *e) {
    return is_weak(n, WEAK_FENCING) && e->close_ms != 0 && !n->process.leading &&
           n->process.master == MEMBER_NONE;
}

static void acknowledge(struct node *n, struct end *e) {
    struct packet ack = {.kind = PACKET_ACK, .first = n->disk.end};
    ack.held = (struct position){e->stream.epoch, offset_of(host_held(n))};
    crk_error err;
    int status = ignores_fence(n, e)
                     ? CRK_OK
                     : member_ack(n->process.member, &e->stream, ack.held.end, &ack.held, &err);
    if (!goes_on(n, e, status, &err)) return;
    if (ack.held.epoch == e->stream.epoch) audit_vouch(n, ack.held.epoch, index_of(ack.held.end));
    network_stream(n, e, ack);
}

void streams_acknowledge(struct node *n) {
    EACH_END(e, n) if (e->link != 0 && !e->serving && e->flowing) acknowledge(n, e);
}

static void begin_wipe(struct node *n, struct end *e) {
    crk_error err;
    if (!goes_on(n, e, member_wiping(n->process.member, &e->stream, &err), &err)) return;
    trace(n, "empties its store");
    n->world->tallies[TALLY_RESEEDS]++;
    disk_empty_log(&n->disk, 0);
    if (random_percent(&n->world->time, 50)) host_exit(n); /* In place of member_wiped. */
    n->process.confirm = n->process.readable = n->process.stale_end = 0;
    n->process.wiped_ms = within_ms(n, WIPE_MS);
    close_end(n, e);
}

/* Probes may differ only in what was written before the group. */
static bool probes_agree(struct node *n, const struct packet *greeting) {
    const struct disk *d = &n->disk;
    int end = MIN(d->end, greeting->first + greeting->count);
    for (int i = MAX(d->min, greeting->first); i < end; i++) {
        if (d->records[i] == greeting->records[i - greeting->first]) continue;
        if (d->records[i] > n->world->last_old_record && !n->lossy && !n->dying)
            oracle_fail(&n->world->oracle, "unsafe: after its cut, n%d differs from n%d at %jd",
                        n->id, greeting->from, offset_of(i));
        return false;
    }
    return true;
}

static void take_greeting(struct node *n, struct end *e, const struct packet *greeting) {
    enum member_verdict verdict;
    int64_t shared;
    crk_error err;
    int status =
        member_greeted(n->process.member, &e->stream, greeting->bytes, &verdict, &shared, &err);
    if (!goes_on(n, e, status, &err)) return;
    trace(n, "is greeted by n%d: verdict %d, shared to %jd", e->peer, (int)verdict, shared);
    if (verdict == MEMBER_CONFLICT && !n->dying)
        oracle_fail(&n->world->oracle, "unsafe: n%d has confirmed what its master lacks", n->id);
    if (verdict == MEMBER_COPY && !probes_agree(n, greeting)) verdict = MEMBER_DIVERGED;
    n->world->tallies[TALLY_DIVERGED] += verdict == MEMBER_DIVERGED;
    bool passed = n->disk.end < greeting->first; /* By the master's retention. */
    if (verdict != MEMBER_COPY || (passed && n->disk.end > 0)) {
        begin_wipe(n, e);
        return;
    }
    if (passed) { /* It takes the seed. */
        disk_empty_log(&n->disk, greeting->first);
        n->process.readable = greeting->first;
        host_may_crash(n);
    }
    e->flowing = true;
    acknowledge(n, e);
}

static bool copy(struct node *n, struct end *e, const struct packet *data) {
    struct disk *d = &n->disk;
    for (int at = data->first, end = at + data->count; at < end;) {
        int64_t limit = INT64_MAX;
        crk_error err;
        int status = ignores_fence(n, e)
                         ? CRK_OK
                         : member_copy(n->process.member, &e->stream, offset_of(at), &limit, &err);
        if (!goes_on(n, e, status, &err)) return false;
        if (at != d->end || index_of(limit) <= at) {
            oracle_fail(&n->world->oracle, "unsafe: n%d may copy to %jd, which is not its end",
                        n->id, offset_of(at));
            return false;
        }
        for (; at < MIN(end, index_of(limit)); at++, d->end++)
            if (at >= n->process.stale_end || !is_weak(n, WEAK_TRUNCATION))
                d->records[at] = data->records[at - data->first];
        host_show_readers(n);
    }
    return true;
}

static void take_data(struct node *n, struct end *e, const struct packet *data) {
    if (!copy(n, e, data)) return;
    crk_error err;
    int status = ignores_fence(n, e)
                     ? CRK_OK
                     : member_master_confirmed(n->process.member, &e->stream, data->confirm, &err);
    if (goes_on(n, e, status, &err)) acknowledge(n, e);
}

/* Either end. */

static void receive(struct node *n, struct end *e, const struct packet *p) {
    e->heard_ms = now_ms(n);
    if (p->kind == PACKET_CLOSE || p->number != e->received++) {
        close_end(n, e);
    } else if (p->kind == PACKET_GREETING) {
        take_greeting(n, e, p);
    } else if (p->kind == PACKET_DATA) {
        take_data(n, e, p);
    } else {
        take_ack(n, e, p);
    }
}

void streams_receive(struct node *n, const struct packet *p) {
    if (p->kind == PACKET_HELLO) {
        greet(n, p);
        return;
    }
    EACH_END(e, n) if (e->link == p->link) receive(n, e, p);
}

void streams_tick(struct node *n) {
    struct process *p = &n->process;
    bool linked = false;
    EACH_END(e, n) {
        if (e->link == 0) continue;
        bool due = e->close_ms != 0 && now_ms(n) >= e->close_ms;
        if (due || now_ms(n) >= e->heard_ms + MEMBER_MAJORITY_MS) close_end(n, e);
        linked |= e->link != 0 && !e->serving && e->close_ms == 0;
    }
    if (p->wiped_ms != 0 && now_ms(n) >= p->wiped_ms) {
        p->wiped_ms = 0;
        member_wiped(p->member);
    }
    if (p->master != MEMBER_NONE && !linked && p->wiped_ms == 0 && now_ms(n) >= p->dial_ms) dial(n);
}

void streams_fence(struct node *n) {
    EACH_END(e, n) if (e->link != 0 && e->close_ms == 0) e->close_ms = within_ms(n, LINGER_MS);
}

void streams_close(struct node *n) {
    EACH_END(e, n) if (e->link != 0) hang_up(n, e);
}
