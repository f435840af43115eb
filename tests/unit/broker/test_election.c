/* Elections by the real libraft, on a made-up clock and network. */
#include <stdlib.h>

#include "broker/failover/election_message.h"
#include "unit.h"

enum { STEP_MS = 10, TERMS_MAX = 256, MAIL_MAX = 256, SETTLE_MS = 10 * ELECTION_TIMEOUT_MS };

static struct world {
    int count;
    uint64_t now_ms, seed;
    size_t loss_percent;
    struct node {
        struct election *election; /* NULL while it is down. */
        struct ballot disk;
        bool cut_off, disk_fails;
        int sent;
    } nodes[ELECTION_MEMBERS_MAX];
    struct letter {
        int from, to;
        uint8_t bytes[ELECTION_MESSAGE_SIZE];
    } mail[MAIL_MAX];
    size_t mail_count;
    int leaders[TERMS_MAX]; /* Plus 1. */
} w;

static crk_error err;

static bool save(void *context, struct ballot ballot) {
    struct node *n = context;
    assert_true(ballot.term > n->disk.term ||
                (ballot.term == n->disk.term && n->disk.vote == ELECTION_NOBODY));
    if (!n->disk_fails) n->disk = ballot;
    return !n->disk_fails;
}

static void post(void *context, int to, struct slice bytes) {
    struct node *n = context;
    struct election_message m;
    assert_ok(election_message_decode(bytes, &m, &err), &err);
    if (!m.pre_vote) assert_int_equal(m.term, n->disk.term);
    if (!m.pre_vote && m.granted) assert_int_equal(n->disk.vote, to);
    n->sent++;
    if (n->cut_off || w.nodes[to].cut_off || w.mail_count == MAIL_MAX) return;
    w.mail[w.mail_count] = (struct letter){.from = (int)(n - w.nodes), .to = to};
    memcpy(w.mail[w.mail_count++].bytes, bytes.data, ELECTION_MESSAGE_SIZE);
}

static void crash(int member) {
    election_free(w.nodes[member].election);
    w.nodes[member].election = NULL;
}

static void restart(int member) {
    struct node *n = &w.nodes[member];
    struct election_options options = {
        w.count, member, n->disk, unit_random(&w.seed), {save, post, n}};
    crash(member);
    assert_ok(election_create(&options, w.now_ms, &n->election, &err), &err);
}

static int end_world(void **state) {
    (void)state;
    for (int i = 0; i < w.count; i++) crash(i);
    return 0;
}

static void begin_world(int count, uint64_t seed) {
    if (election_check_available(&err) != CRK_OK) skip();
    end_world(NULL);
    w = (struct world){.count = count, .seed = seed};
    for (int i = 0; i < count; i++) {
        w.nodes[i].disk = BALLOT_BLANK;
        restart(i);
    }
}

static struct election_view view_of(int member) {
    struct election *e = w.nodes[member].election;
    return e != NULL ? election_view(e) : (struct election_view){.leader = ELECTION_NOBODY};
}

static void check_one_leader_per_term(int member) {
    struct election_view view = view_of(member);
    if (!view.leading) return;
    assert_true(view.term < TERMS_MAX);
    if (w.leaders[view.term] == 0) w.leaders[view.term] = member + 1;
    assert_int_equal(w.leaders[view.term], member + 1);
}

/* In any order. A lossy network also repeats. */
static void deliver_one(void) {
    size_t i = unit_random_below(&w.seed, w.mail_count);
    struct letter l = w.mail[i];
    struct election *e = w.nodes[l.to].election;
    if (unit_random_below(&w.seed, 100) >= w.loss_percent) w.mail[i] = w.mail[--w.mail_count];
    if (e == NULL || unit_random_below(&w.seed, 100) < w.loss_percent) return;
    assert_ok(election_receive(e, l.from, slice_of(l.bytes, sizeof l.bytes), w.now_ms, &err), &err);
    check_one_leader_per_term(l.to);
}

static void run(uint64_t duration_ms) {
    for (uint64_t end_ms = w.now_ms + duration_ms; w.now_ms < end_ms; w.now_ms += STEP_MS) {
        for (int i = 0; i < w.count; i++)
            if (w.nodes[i].election != NULL && w.now_ms % ELECTION_TICK_MS == (uint64_t)i * STEP_MS)
                election_tick(w.nodes[i].election, w.now_ms);
        for (size_t due = w.mail_count; due > 0 && w.mail_count > 0; due--) deliver_one();
    }
}

/* Among those that are up and in touch. */
static int agreed_leader(void) {
    int leader = ELECTION_NOBODY;
    for (int i = 0; i < w.count; i++)
        if (view_of(i).leading && !w.nodes[i].cut_off) leader = i;
    assert_int_not_equal(leader, ELECTION_NOBODY);
    for (int i = 0; i < w.count; i++)
        if (w.nodes[i].election != NULL && !w.nodes[i].cut_off)
            assert_int_equal(view_of(i).leader, leader);
    return leader;
}

static int settle(void) {
    run(SETTLE_MS);
    return agreed_leader();
}

static void hand_in(int to, int from, struct election_message m) {
    uint8_t bytes[ELECTION_MESSAGE_SIZE];
    election_message_encode(&m, bytes);
    struct slice message = slice_of(bytes, sizeof bytes);
    assert_ok(election_receive(w.nodes[to].election, from, message, w.now_ms, &err), &err);
}

TEST(test_terms_have_one_leader_through_crashes_and_losses) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        begin_world(seed % 2 == 0 ? 3 : 5, seed);
        w.loss_percent = 20;
        for (int fault = 0; fault < 20; fault++) {
            int member = (int)unit_random_below(&w.seed, (size_t)w.count);
            w.nodes[member].cut_off = unit_random_below(&w.seed, 3) == 0;
            w.nodes[member].disk_fails = unit_random_below(&w.seed, 5) == 0;
            if (unit_random_below(&w.seed, 2) == 0) restart(member);
            election_suspect(w.nodes[member].election, view_of(member).leader, w.now_ms);
            run(unit_random_below(&w.seed, 150) * STEP_MS);
        }
        w.loss_percent = 0;
        for (int i = 0; i < w.count; i++) w.nodes[i].cut_off = w.nodes[i].disk_fails = false;
        settle();
    }
}

TEST(test_leader_that_is_cut_off_steps_down_and_returns_without_a_stir) {
    begin_world(3, 1);
    int old = settle();
    w.nodes[old].cut_off = true;
    run(2 * ELECTION_TIMEOUT_MS + 2 * ELECTION_TICK_MS);
    assert_false(view_of(old).leading);
    int leader = settle();
    uint64_t term = view_of(leader).term;
    w.nodes[old].cut_off = false;
    assert_int_equal(settle(), leader);
    assert_int_equal(view_of(old).term, term);
}

TEST(test_suspected_leader_is_replaced_within_a_few_ticks) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        begin_world(seed % 2 == 0 ? 3 : 5, seed);
        int old = settle();
        crash(old);
        run(2 * STEP_MS);
        for (int i = 0; i < w.count; i++)
            if (i != old) election_suspect(w.nodes[i].election, old, w.now_ms);
        run(7 * ELECTION_TICK_MS);
        agreed_leader();
    }
}

TEST(test_wrong_suspicion_and_late_pre_votes_unseat_nobody) {
    begin_world(3, 1);
    int leader = settle();
    uint64_t term = view_of(leader).term;
    for (int i = 0; i < 3; i++) {
        election_suspect(w.nodes[i].election, leader, w.now_ms);
        run(ELECTION_TIMEOUT_MS);
        hand_in(i, (i + 1) % 3,
                (struct election_message){ELECTION_VOTE_REPLY, term + 1, true, true});
    }
    assert_int_equal(settle(), leader);
    assert_int_equal(view_of(leader).term, term);
}

TEST(test_vote_is_remembered_across_a_restart) {
    begin_world(3, 1);
    hand_in(0, 1, (struct election_message){.kind = ELECTION_VOTE_REQUEST, .term = 4});
    restart(0);
    hand_in(0, 2, (struct election_message){.kind = ELECTION_VOTE_REQUEST, .term = 4});
    assert_int_equal(w.nodes[0].sent, 2);
    assert_int_equal(w.nodes[0].disk.vote, 1);
}

TEST(test_member_that_cannot_save_is_silent_until_it_can) {
    struct election_message request = {.kind = ELECTION_VOTE_REQUEST, .term = 4};
    begin_world(3, 1);
    w.nodes[0].disk_fails = true;
    hand_in(0, 1, request);
    assert_int_equal(w.nodes[0].sent, 0);
    assert_int_equal(view_of(0).term, 0);
    w.nodes[0].disk_fails = false;
    w.now_ms += ELECTION_TIMEOUT_MS;
    hand_in(0, 1, request);
    assert_int_equal(w.nodes[0].disk.vote, 1);
}

TEST(test_leader_leaves_a_term_that_has_a_second_leader) {
    begin_world(3, 1);
    int leader = settle();
    uint64_t term = view_of(leader).term;
    hand_in(leader, (leader + 1) % 3,
            (struct election_message){.kind = ELECTION_HEARTBEAT, .term = term});
    assert_false(view_of(leader).leading);
    leader = settle();
    assert_true(view_of(leader).term > term);
}

TEST(test_no_message_upsets_the_library) {
    int taken = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        if (seed % 10 == 0) begin_world(3, seed);
        for (int i = 0; i < 3; i++) election_tick(w.nodes[i].election, w.now_ms += 100);
        struct election_message m = {1 + seed % 4, 1 + view_of(0).term, seed % 3 == 0, true};
        uint8_t good[ELECTION_MESSAGE_SIZE];
        size_t size;
        election_message_encode(&m, good);
        uint8_t *bytes = unit_mutate(&w.seed, slice_of(good, sizeof good), &size);
        int status =
            election_receive(w.nodes[0].election, 1, slice_of(bytes, size), w.now_ms, &err);
        assert_true(status == CRK_OK || status == CRK_EPROTO);
        assert_true(view_of(0).term <= ELECTION_TERM_MAX);
        taken += status == CRK_OK;
        free(bytes);
    }
    assert_in_range(taken, 100, 2900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_terms_have_one_leader_through_crashes_and_losses),
        cmocka_unit_test(test_leader_that_is_cut_off_steps_down_and_returns_without_a_stir),
        cmocka_unit_test(test_suspected_leader_is_replaced_within_a_few_ticks),
        cmocka_unit_test(test_wrong_suspicion_and_late_pre_votes_unseat_nobody),
        cmocka_unit_test(test_vote_is_remembered_across_a_restart),
        cmocka_unit_test(test_member_that_cannot_save_is_silent_until_it_can),
        cmocka_unit_test(test_leader_leaves_a_term_that_has_a_second_leader),
        cmocka_unit_test(test_no_message_upsets_the_library),
    };
    return cmocka_run_group_tests(tests, NULL, end_world);
}
