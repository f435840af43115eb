#include "host.h"

#include "audit.h"
#include "network.h"
#include "stream.h"

/* A process that has crashed already can break no promise. */
#define REQUIRE(n, condition, what)                                                                \
    ((condition) || (n)->dying ? (void)0                                                           \
                               : oracle_fail(&(n)->world->oracle, "unsafe: n%d " what, (n)->id))

void host_exit(struct node *n) {
    if (n->dying) return;
    trace(n, "dies here, and what it does until its crash is void");
    n->dying = true;
    n->disk_at_death = n->disk;
}

void host_may_crash(struct node *n) {
    if (n->dying || n->steps_to_crash == 0 || --n->steps_to_crash > 0) return;
    n->world->tallies[TALLY_MIDWAY]++;
    host_exit(n);
}

/* A step that fails may have taken effect all the same. */
static bool begin_step(struct node *n) {
    host_may_crash(n);
    return n->steps_to_error != 1 || random_percent(&n->world->time, 50);
}

static int end_step(struct node *n, crk_error *err) {
    host_may_crash(n);
    n->audit_due = true;
    if (n->steps_to_error == 0 || --n->steps_to_error > 0) return CRK_OK;
    n->world->tallies[TALLY_DISK_ERRORS]++;
    trace(n, "has a disk error");
    return crk_fail(err, CRK_EIO, "the disk has failed");
}

int host_held(const struct node *n) {
    return n->world->sync_flush && !is_weak(n, WEAK_SYNC) ? n->disk.synced : n->disk.end;
}

void host_show_readers(struct node *n) {
    struct process *p = &n->process;
    int limit = host_held(n);
    if (!p->appending || !is_weak(n, WEAK_READING)) limit = MIN(limit, p->confirm);
    for (; p->readable < limit; p->readable++)
        if (!n->dying) oracle_sees_read(&n->world->oracle, n->id, &n->disk, p->readable, p->epoch);
}

static void send_status(void *context, int to, struct slice status) {
    CRK_ASSERT(status.size <= MEMBER_STATUS_SIZE_MAX);
    network_send(context, to, PACKET_STATUS, status);
}

static int save(void *context, struct slice record, crk_error *err) {
    struct node *n = context;
    CRK_ASSERT(record.size <= SAVED_BYTES_MAX);
    n->world->last_saver = n;
    if (begin_step(n)) {
        if (is_weak(n, WEAK_PROMISE)) n->disk_before_save = n->disk;
        memcpy(n->disk.saved, record.data, record.size);
        n->disk.saved_size = record.size;
    }
    return end_step(n, err);
}

static struct member_log look_at_log(void *context) {
    const struct node *n = context;
    return (struct member_log){.min = offset_of(n->disk.min),
                               .end = offset_of(n->disk.end),
                               .readable = offset_of(n->process.readable)};
}

static int flush(void *context, crk_error *err) {
    struct node *n = context;
    if (begin_step(n)) n->disk.synced = n->disk.end;
    host_show_readers(n);
    return end_step(n, err);
}

static int cut(void *context, int64_t offset, crk_error *err) {
    struct node *n = context;
    struct process *p = &n->process;
    int end = index_of(offset);
    trace(n, "cuts its log from %jd to %jd", offset_of(n->disk.end), offset);
    REQUIRE(n, end >= MAX(p->readable, p->confirm), "cuts off a confirmed message");
    REQUIRE(n, end <= n->disk.end && !p->leading, "cuts past its end, or as the master");
    n->world->tallies[TALLY_CUTS] += end < n->disk.end;
    p->stale_end = MAX(p->stale_end, n->disk.end);
    if (begin_step(n)) disk_cut(&n->disk, end);
    return end_step(n, err);
}

static void confirm(void *context, int64_t offset) {
    struct node *n = context;
    int index = index_of(offset);
    trace(n, "confirms %jd", offset);
    REQUIRE(n, index >= n->process.confirm, "lowers its confirm offset");
    REQUIRE(n, index <= n->disk.end, "confirms past its log's end");
    n->process.confirm = MIN(index, n->disk.end);
    host_show_readers(n);
}

static void fence(void *context, const char *cause) {
    struct node *n = context;
    trace(n, "is fenced: %s", cause);
    n->process.leading = n->process.appending = false;
    n->process.master = MEMBER_NONE;
    streams_fence(n);
}

static void take_role(struct node *n, int64_t epoch) {
    struct process *p = &n->process;
    REQUIRE(n, !p->leading && p->master == MEMBER_NONE, "changes its role without a fence");
    REQUIRE(n, epoch >= p->epoch, "goes back to an older epoch");
    p->epoch = epoch;
}

static void lead(void *context, int64_t epoch, int64_t start) {
    struct node *n = context;
    trace(n, "leads epoch %jd from %jd", epoch, start);
    take_role(n, epoch);
    REQUIRE(n, start == offset_of(n->disk.end), "begins an epoch elsewhere than at its end");
    REQUIRE(n, n->disk.synced == n->disk.end, "takes office without a flush");
    n->process.leading = true;
    if (n->dying) return;
    oracle_sees_office(&n->world->oracle, n->id, &n->disk, epoch);
    audit_office(n, epoch);
    audit_vouch(n, epoch, n->disk.end);
}

static void open_for_clients(void *context, int64_t epoch) {
    struct node *n = context;
    struct process *p = &n->process;
    trace(n, "opens epoch %jd", epoch);
    REQUIRE(n, p->leading && p->epoch == epoch, "opens an epoch that it does not lead");
    REQUIRE(n, p->readable == n->disk.end, "opens before its log is confirmed");
    p->appending = true;
    if (!n->dying) n->world->adopting = false;
}

static void drain(void *context) {
    struct node *n = context;
    trace(n, "drains");
    n->process.appending = false;
}

static void follow(void *context, int master, int64_t epoch, const struct member_addresses *at) {
    struct node *n = context;
    trace(n, "follows n%d in epoch %jd", master, epoch);
    take_role(n, epoch);
    REQUIRE(n, at->replication[1] == '0' + master, "is given another member's address");
    n->process.master = master;
    n->process.dial_ms = 0;
}

struct member_host host_for_member(struct node *n) {
    return (struct member_host){.context = n,
                                .send = send_status,
                                .save = save,
                                .log = look_at_log,
                                .flush = flush,
                                .cut = cut,
                                .confirm = confirm,
                                .fence = fence,
                                .lead = lead,
                                .open = open_for_clients,
                                .drain = drain,
                                .follow = follow};
}

static bool save_ballot(void *context, struct ballot ballot) {
    struct node *n = context;
    crk_error err;
    if (begin_step(n)) n->disk.ballot = ballot;
    return end_step(n, &err) == CRK_OK;
}

static void send_raft(void *context, int to, struct slice message) {
    network_send(context, to, PACKET_RAFT, message);
}

struct election_host host_for_election(struct node *n) {
    return (struct election_host){.save = save_ballot, .send = send_raft, .context = n};
}
