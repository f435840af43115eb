/* A follower: cutting the log to what it shares with the master's, and copying the rest. */
#include "broker/failover/member_internal.h"

void member_follow(struct member *m, int master) {
    const struct member_status *s = &m->peers[master].status;
    if (!member_promise(m, s->promise, "there is a new master")) return;
    member_join_epoch(m, MEMBER_FOLLOWING);
    m->following.master = master;
    m->host.follow(m->host.context, master, s->promise, &s->addresses);
}

static bool is_current(const struct member *m, const struct member_stream *stream) {
    return m->state == MEMBER_FOLLOWING && stream->id != 0 && stream->id == m->following.stream;
}

static int refuse_stream(crk_error *err) {
    return crk_fail(err, CRK_EBUSY, "a newer epoch or stream has replaced this stream");
}

static int require_copying(const struct member *m, const struct member_stream *stream,
                           crk_error *err) {
    return is_current(m, stream) && m->following.copying ? CRK_OK : refuse_stream(err);
}

static void forget_stream(struct member *m) {
    m->following = (struct member_following){.master = m->following.master};
}

int member_hello(struct member *m, struct member_stream *stream, struct buf *hello,
                 crk_error *err) {
    if (m->state != MEMBER_FOLLOWING) return crk_fail(err, CRK_EBUSY, "there is no master");
    if (m->wiping) return crk_fail(err, CRK_EBUSY, "the store is being emptied");
    forget_stream(m);
    m->following.stream = ++m->streams;
    *stream = (struct member_stream){m->following.master, m->record.promise, m->streams};
    struct member_hello h = {m->self, m->record.promise, {m->nonce.incarnation, stream->id}};
    member_hello_encode(&h, hello);
    return CRK_OK;
}

static int take_greeting(struct member *m, struct slice greeting, crk_error *err) {
    if (member_greeting_decode(greeting, &m->greeting, err) != CRK_OK) return err->code;
    if (!nonce_equal(m->greeting.echo, (struct nonce){m->nonce.incarnation, m->following.stream}) ||
        epochs_last(&m->greeting.epochs).epoch != m->record.promise)
        return crk_fail(err, CRK_EPROTO, "the greeting does not answer this stream's hello");
    m->following.greeted = true;
    return CRK_OK;
}

/* Where the log parts from the master's. */
struct fork {
    size_t entries; /* Of the own table, that stay. */
    int64_t offset;
    bool before_group; /* The own epoch 0 goes on past it. */
};

static struct fork find_fork(const struct member *m, int64_t end) {
    const struct epochs *own = &m->record.epochs, *masters = &m->greeting.epochs;
    size_t entries = epochs_shared(own, masters);
    int64_t epoch = entries > 0 ? own->entries[entries - 1].epoch : 0;
    int64_t own_end = MIN(end, epochs_end_of(own, epoch));
    int64_t offset = MIN(own_end, MIN(m->greeting.end, epochs_end_of(masters, epoch)));
    return (struct fork){entries, offset, epoch == 0 && offset < own_end};
}

static enum member_verdict judge(const struct member *m, struct member_log log, struct fork fork) {
    if (fork.offset < log.end) {
        if (log.min == log.end) return MEMBER_RESEED;
        if (fork.before_group) return MEMBER_DIVERGED;
        if (fork.offset < MAX(MAX(log.min, log.readable), m->confirm)) return MEMBER_CONFLICT;
    }
    return m->record.damaged ? MEMBER_RESEED : MEMBER_COPY;
}

/* The log goes first. Without its entries, a tail would pass for part of an earlier epoch. */
static int cut(struct member *m, struct fork fork, int64_t end, crk_error *err) {
    if (fork.offset < end && m->host.cut(m->host.context, fork.offset, err) != CRK_OK)
        return member_fail(m, err);
    if (fork.entries == m->record.epochs.count) return CRK_OK;
    m->record.epochs.count = fork.entries;
    return member_save(m, err);
}

int member_greeted(struct member *m, const struct member_stream *stream, struct slice greeting,
                   enum member_verdict *verdict, int64_t *shared, crk_error *err) {
    if (!is_current(m, stream) || m->following.greeted) return refuse_stream(err);
    if (take_greeting(m, greeting, err) != CRK_OK) return err->code;
    struct member_log log = member_log(m);
    struct fork fork = find_fork(m, log.end);
    *verdict = judge(m, log, fork);
    *shared = fork.offset;
    if (*verdict != MEMBER_COPY) return CRK_OK;
    if (cut(m, fork, log.end, err) != CRK_OK) return err->code;
    m->following.copying = true;
    return CRK_OK;
}

/* An entry vouches for all the log before it, so that must be on the disk first. */
static int enter_epochs(struct member *m, int64_t offset, crk_error *err) {
    struct epochs *own = &m->record.epochs;
    const struct epochs *masters = &m->greeting.epochs;
    size_t next = epochs_through(masters, epochs_last(own).epoch);
    if (next == masters->count || masters->entries[next].start > offset) return CRK_OK;
    if (own->count + (masters->count - next) > EPOCHS_MAX)
        return crk_fail(err, CRK_ELIMIT, "the master has more than %d epochs", EPOCHS_MAX);
    if (member_flush(m, err) != CRK_OK) return err->code;
    for (; next < masters->count && masters->entries[next].start <= offset; next++)
        epochs_add(own, masters->entries[next]);
    return member_save(m, err);
}

int member_copy(struct member *m, const struct member_stream *stream, int64_t offset,
                int64_t *limit, crk_error *err) {
    if (require_copying(m, stream, err) != CRK_OK || enter_epochs(m, offset, err) != CRK_OK)
        return err->code;
    *limit = epochs_end_of(&m->greeting.epochs, epochs_last(&m->record.epochs).epoch);
    return CRK_OK;
}

/* Only what is here counts: beyond the end, another master's bytes may come first. */
static void pass_on_confirm(struct member *m) {
    if (m->following.master_confirm > m->confirm)
        member_raise_confirm(m, MIN(m->following.master_confirm, member_log(m).end));
}

/* Whatever it acknowledged before it lost data, the master had by the time of its greeting. */
static int clear_suspicion(struct member *m, struct position held, crk_error *err) {
    if (!m->record.suspect || held.epoch != m->record.promise || held.end < m->greeting.end)
        return CRK_OK;
    m->record.suspect = false;
    if (member_save(m, err) != CRK_OK) return err->code;
    member_settle(m);
    return CRK_OK;
}

int member_ack(struct member *m, const struct member_stream *stream, int64_t offset,
               struct position *held, crk_error *err) {
    if (require_copying(m, stream, err) != CRK_OK || enter_epochs(m, offset, err) != CRK_OK)
        return err->code;
    struct epoch_entry last = epochs_last(&m->record.epochs);
    *held = (struct position){last.epoch, MAX(offset, last.start)};
    pass_on_confirm(m);
    return clear_suspicion(m, *held, err);
}

int member_master_confirmed(struct member *m, const struct member_stream *stream, int64_t offset,
                            crk_error *err) {
    if (require_copying(m, stream, err) != CRK_OK) return err->code;
    m->following.master_confirm = MAX(m->following.master_confirm, offset);
    pass_on_confirm(m);
    return CRK_OK;
}

void member_stream_closed(struct member *m, const struct member_stream *stream) {
    if (is_current(m, stream)) forget_stream(m);
}

int member_wiping(struct member *m, const struct member_stream *stream, crk_error *err) {
    if (!is_current(m, stream)) return refuse_stream(err);
    forget_stream(m);
    m->record.suspect = true;
    if (member_save(m, err) != CRK_OK) return err->code;
    m->wiping = true;
    member_settle(m);
    return CRK_OK;
}

void member_wiped(struct member *m) {
    CRK_ASSERT(m->wiping);
    m->wiping = false;
    if (m->state == MEMBER_FAILED) return;
    m->confirm = 0;
    m->record.damaged = false;
    m->record.epochs.count = 0;
    crk_error err;
    if (member_save(m, &err) == CRK_OK) member_settle(m);
}
