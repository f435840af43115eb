/* What the other members of a failover group say, to one real member and its election. Whatever
 * they say, its terms and its confirm offset only rise, it cuts nothing that is readable, and all
 * that it sends and saves can be read. An input is events, each  kind:1  from:1  size:1  bytes. */
#include "broker/failover/election_message.h"
#include "broker/failover/messages.h"
#include "fuzz.h"

enum { COUNT = 3, SELF = 0, INCARNATION = 1, EVENTS_MAX = 64, TICKS_MAX = 32 };
enum event { TICK, ELECTION, STATUS, HELLO, ACK, GREETING, CONFIRM, LOST, EVENT_KINDS };

static struct node {
    struct member *member;
    struct election *election; /* NULL in a build without libraft. */
    struct member_stream served, followed;
    struct member_log log;
    uint64_t now_ms, term;
} node;

static void send_status(void *context, int to, struct slice bytes) {
    (void)context;
    struct member_status status;
    CRK_ASSERT(to > SELF && to < COUNT && bytes.size <= MEMBER_STATUS_SIZE_MAX);
    CRK_ASSERT(member_status_decode(bytes, &status, &(crk_error){0}) == CRK_OK);
}

static int save_record(void *context, struct slice bytes, crk_error *err) {
    (void)context;
    struct member_record record = {0};
    CRK_ASSERT(member_record_decode(bytes, &record, err) == CRK_OK);
    epochs_free(&record.epochs);
    return CRK_OK;
}

static struct member_log get_log(void *context) {
    (void)context;
    return node.log;
}

static int flush_log(void *context, crk_error *err) {
    (void)context, (void)err;
    return CRK_OK;
}

static int cut_log(void *context, int64_t offset, crk_error *err) {
    (void)context, (void)err;
    CRK_ASSERT(offset >= node.log.readable && offset <= node.log.end);
    node.log.end = offset;
    return CRK_OK;
}

static void confirm(void *context, int64_t offset) {
    (void)context;
    CRK_ASSERT(offset >= node.log.readable && offset <= node.log.end);
    node.log.readable = offset;
}

static void fence(void *context, const char *cause) {
    (void)context;
    CRK_ASSERT(cause[0] != '\0');
}

static void lead(void *context, int64_t epoch, int64_t start) {
    (void)context;
    CRK_ASSERT(epoch > 0 && start == node.log.end);
}

static void open_epoch(void *context, int64_t epoch) {
    (void)context;
    CRK_ASSERT(epoch > 0 && node.log.readable == node.log.end);
}

static void follow(void *context, int master, int64_t epoch, const struct member_addresses *at) {
    (void)context;
    CRK_ASSERT(master > SELF && master < COUNT && epoch > 0 && strlen(at->rpc) < sizeof at->rpc);
}

static bool save_ballot(void *context, struct ballot ballot) {
    (void)context;
    CRK_ASSERT(ballot.term >= node.term && ballot.term <= ELECTION_TERM_MAX);
    node.term = ballot.term;
    return true;
}

static void send_message(void *context, int to, struct slice bytes) {
    (void)context;
    struct election_message message;
    CRK_ASSERT(to > SELF && to < COUNT);
    /* In the last term it asks about one more, and being refused is what keeps it there. */
    CRK_ASSERT(election_message_decode(bytes, &message, &(crk_error){0}) == CRK_OK ||
               node.term == ELECTION_TERM_MAX);
}

static void start(void) {
    static const struct member_host host = {.send = send_status,
                                            .save = save_record,
                                            .log = get_log,
                                            .flush = flush_log,
                                            .cut = cut_log,
                                            .confirm = confirm,
                                            .fence = fence,
                                            .lead = lead,
                                            .open = open_epoch,
                                            .follow = follow};
    struct buf record = {0};
    member_record_encode(&(struct member_record){0}, &record);
    node = (struct node){.log.end = 1000, .now_ms = 1};
    struct member_options member = {.self = SELF,
                                    .count = COUNT,
                                    .preferred = SELF,
                                    .incarnation = INCARNATION,
                                    .addresses = {"a:1", "a:2"},
                                    .record = buf_slice(&record)};
    struct election_options election = {.count = COUNT,
                                        .self = SELF,
                                        .ballot = BALLOT_BLANK,
                                        .seed = 1,
                                        .host = {save_ballot, send_message, NULL}};
    crk_error err;
    CRK_ASSERT(member_create(&member, &host, node.now_ms, &node.member, &err) == CRK_OK);
    buf_free(&record);
    if (election_check_available(&err) == CRK_OK)
        CRK_ASSERT(election_create(&election, node.now_ms, &node.election, &err) == CRK_OK);
}

static void meet_follower(struct slice hello, crk_error *err) {
    struct buf greeting = {0};
    if (!fuzz_ok(member_greet(node.member, hello, &node.served, &greeting, err), err))
        node.served.epoch = 0;
    buf_free(&greeting);
}

static void meet_master(struct slice greeting, crk_error *err) {
    struct buf hello = {0};
    struct member_stream *stream = &node.followed;
    enum member_verdict verdict;
    int64_t shared;
    struct position held;
    if (member_hello(node.member, stream, &hello, err) != CRK_OK ||
        member_greeted(node.member, stream, greeting, &verdict, &shared, err) != CRK_OK ||
        verdict != MEMBER_COPY ||
        member_ack(node.member, stream, node.log.end, &held, err) != CRK_OK)
        stream->epoch = 0;
    buf_free(&hello);
}

static void happen(enum event event, int from, struct slice bytes) {
    struct cursor c = {.rest = bytes};
    int64_t offset = (int64_t)(cursor_be64(&c) >> 2), epoch = (int64_t)(cursor_be64(&c) >> 1);
    crk_error err;
    if (event == TICK) member_tick(node.member, node.now_ms += ELECTION_TICK_MS);
    if (event == STATUS) fuzz_ok(member_receive(node.member, from, bytes, node.now_ms, &err), &err);
    if (event == HELLO) meet_follower(bytes, &err);
    if (event == GREETING) meet_master(bytes, &err);
    if (event == LOST) member_peer_lost(node.member, from);
    if (event == ACK && node.served.epoch > 0)
        member_acked(node.member, &node.served, (struct position){epoch, offset}, &err);
    if (event == CONFIRM && node.followed.epoch > 0)
        member_master_confirmed(node.member, &node.followed, offset, &err);
    if (node.election == NULL) return;
    if (event == TICK) election_tick(node.election, node.now_ms);
    if (event == LOST) election_suspect(node.election, from, node.now_ms);
    if (event == ELECTION)
        fuzz_ok(election_receive(node.election, from, bytes, node.now_ms, &err), &err);
    struct election_view view = election_view(node.election);
    member_raft(node.member, (int64_t)view.term, view.leading);
}

void fuzz_one(struct slice input) {
    struct cursor c = {.rest = input};
    start();
    for (int i = 0; i < EVENTS_MAX; i++) {
        enum event event = (enum event)(cursor_u8(&c) % EVENT_KINDS);
        int from = 1 + cursor_u8(&c) % (COUNT - 1);
        struct slice bytes = cursor_take(&c, cursor_u8(&c));
        if (c.failed) break;
        size_t times = event == TICK ? MIN(bytes.size, TICKS_MAX) : 1;
        while (times-- > 0) happen(event, from, bytes);
    }
    election_free(node.election);
    member_free(node.member);
}

/* Empties `bytes`. */
static void add_event(struct buf *out, enum event event, struct buf *bytes) {
    CRK_ASSERT(bytes->size <= UINT8_MAX);
    buf_add_u8(out, (uint8_t)event);
    buf_add_u8(out, 0);
    buf_add_u8(out, (uint8_t)bytes->size);
    buf_add(out, buf_slice(bytes));
    buf_free(bytes);
}

static void add_message(struct buf *out, struct election_message message) {
    struct buf bytes = {0};
    election_message_encode(&message, buf_extend(&bytes, ELECTION_MESSAGE_SIZE));
    add_event(out, ELECTION, &bytes);
}

static void add_status(struct buf *out, struct member_status status) {
    struct buf bytes = {0};
    status.nonce.incarnation = 2;
    status.echo.incarnation = INCARNATION;
    status.sequence = out->size + 1;
    status.term = 1;
    status.successor = MEMBER_NONE;
    status.addresses = (struct member_addresses){"b:1", "b:2"};
    member_status_encode(&status, &bytes);
    add_event(out, STATUS, &bytes);
}

static void seed_leading(int64_t epoch) {
    struct buf out = {0}, bytes = {0};
    buf_add(&bytes, SLICE("twenty-one ticks pass"));
    add_event(&out, TICK, &bytes);
    add_message(&out, (struct election_message){ELECTION_VOTE_REPLY, 1, true, true});
    add_message(&out, (struct election_message){ELECTION_VOTE_REPLY, 1, false, true});
    add_status(&out, (struct member_status){.state = MEMBER_WAITING});
    for (int i = 0; i < 3; i++) {
        add_message(&out, (struct election_message){ELECTION_HEARTBEAT_REPLY, 1, false, false});
        add_status(&out, (struct member_status){
                             .state = MEMBER_WAITING, .promise = epoch, .fenced_by = INCARNATION});
        buf_add(&bytes, SLICE("ticks"));
        add_event(&out, TICK, &bytes);
    }
    member_hello_encode(&(struct member_hello){1, epoch, {2, 1}}, &bytes);
    add_event(&out, HELLO, &bytes);
    buf_add_be64(&bytes, 1000 << 2);
    buf_add_be64(&bytes, (uint64_t)epoch << 1);
    add_event(&out, ACK, &bytes);
    fuzz_seed_buf(&out);
}

static void seed_following(int64_t epoch) {
    struct buf out = {0}, bytes = {0};
    add_message(&out, (struct election_message){ELECTION_VOTE_REQUEST, 1, false, false});
    add_message(&out, (struct election_message){ELECTION_HEARTBEAT, 1, false, false});
    add_status(&out,
               (struct member_status){.state = MEMBER_WAITING, .promise = epoch, .opening = true});
    add_status(&out, (struct member_status){.state = MEMBER_OPEN,
                                            .promise = epoch,
                                            .position = {epoch, 1000},
                                            .hears_master = true});
    struct epoch_entry entry = {epoch, 1000};
    member_greeting_encode(&(struct member_greeting){{INCARNATION, 1}, 1000, {&entry, 1, 1}},
                           &bytes);
    add_event(&out, GREETING, &bytes);
    buf_add_be64(&bytes, 1000 << 2);
    add_event(&out, CONFIRM, &bytes);
    fuzz_seed_buf(&out);
}

void fuzz_seeds(void) {
    enum { FIRST_EPOCH = (1 << 16) + 1 };
    seed_leading(FIRST_EPOCH);
    seed_following(FIRST_EPOCH);
}
