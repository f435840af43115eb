/* A group's master whose log is confirmed late or never, and is cut between two offices. */
#include "broker/expiry/expiry.h"
#include "broker/groups/groups.h"
#include "broker/relay/relay.h"
#include "node.h"
#include "store/read.h"

enum { SHORT_MS = 20, FILLER_SIZE = 300 * KIB };

static struct node master;

static void open_member(struct node *n) {
    *n = (struct node){.confirming = true};
    open_store(n, true);
    set(n, "slaveTimeout", "60000");
    set(n, "recallMessageEnable", "true");
    set(n, "timerPrecisionMs", "1");
}

static void take_office(struct node *n) {
    crk_error err;
    assert_ok(store_claim_log(n->store, &err), &err);
    store_confirm(n->store, store_appended_offset(n->store));
    n->has_majority = true;
    lead(n);
}

static void cut(struct node *n, int64_t offset) {
    crk_error err;
    assert_ok(store_cut(n->store, offset, &err), &err);
}

/* Returns where the log is confirmed to. */
static int64_t lose_majority(struct node *n) {
    let_run(n);
    n->has_majority = false;
    return store_readable_offset(n->store);
}

static void await_append(struct node *n, int64_t beyond) {
    uint64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
    while (store_appended_offset(n->store) <= beyond && clock_monotonic_ms() < deadline_ms)
        let_run(n);
    assert_true(store_appended_offset(n->store) > beyond);
}

/* A request that has been answered shows that those before it have been handled. */
static void await_earlier_requests(struct node *n) {
    struct exchange x;
    for (int turn = 0; turn < 2; turn++)
        assert_int_equal(await(begin(&x, n, REQ_GET_MAX_OFFSET, "queueId=0")), RESULT_OK);
}

static void start_master(const char *key, const char *value) {
    if (key != NULL) set(&master, key, value);
    start_node(&master);
    loops_start(client);
    take_office(&master);
}

static int start(void **state) {
    (void)state;
    crk_error err;
    assert_ok(loops_create(1, &client, &err), &err);
    open_member(&master);
    return 0;
}

static int stop(void **state) {
    (void)state;
    stop_node(&master);
    loops_free(client);
    peer_free(master.peer);
    return 0;
}

TEST(test_nothing_is_acknowledged_by_another_record_at_its_offset) {
    start_master(NULL, NULL);
    struct exchange half, waiting[6];
    assert_int_equal(send_to(&master, QUEUE_POPPED, ""), RESULT_OK);
    assert_int_equal(
        await(begin_send(&half, &master, QUEUE_COMMITTED, "TRAN_MSG\1true\2PGROUP\1p")), RESULT_OK);
    int64_t confirmed = lose_majority(&master);
    begin_send(&waiting[0], &master, QUEUE_PLAIN, "");
    begin_send(&waiting[1], &master, QUEUE_PLAIN, "WAIT\1false");
    begin_pop(&waiting[2], &master, "g", QUEUE_POPPED, PATIENCE_MS, 0);
    begin(&waiting[3], &master, REQ_UPDATE_AND_GET_GROUP_FORBIDDEN, "group=i readable=false");
    begin(&waiting[4], &master, REQ_DELETE_SUBSCRIPTIONGROUP, "groupName=h");
    begin(&waiting[5], &master, REQ_END_TRANSACTION,
          "producerGroup=p tranStateTableOffset=0 commitLogOffset=%jd commitOrRollback=%d",
          (intmax_t)half.log_offset, SYS_FLAG_COMMIT);
    await_earlier_requests(&master);
    for (size_t i = 0; i < ARRAY_SIZE(waiting); i++) assert_false(waiting[i].answered);

    store_stop_writing(master.store);
    int64_t old_end = store_appended_offset(master.store);
    cut(&master, confirmed);
    follow(&master);
    take_office(&master);
    while (store_readable_offset(master.store) < old_end)
        assert_int_equal(send_to(&master, QUEUE_ORDERED, ""), RESULT_OK);
    for (size_t i = 0; i < ARRAY_SIZE(waiting); i++)
        assert_int_equal(await(&waiting[i]), RESULT_SERVICE_NOT_AVAILABLE);
    assert_int_equal(length_of(&master, TOPIC, QUEUE_PLAIN), 0);
    assert_int_equal(commit(&master, &half), RESULT_OK);
    assert_int_equal(length_of(&master, TOPIC, QUEUE_COMMITTED), 1);
}

TEST(test_send_that_is_not_confirmed_in_time_is_refused) {
    start_master("slaveTimeout", "20");
    lose_majority(&master);
    assert_int_equal(send_to(&master, QUEUE_PLAIN, ""), RESULT_SERVICE_NOT_AVAILABLE);
}

TEST(test_message_whose_pop_was_cut_is_popped_in_the_next_office) {
    start_master(NULL, NULL);
    struct exchange x;
    assert_int_equal(send_to(&master, QUEUE_POPPED, ""), RESULT_OK);
    int64_t confirmed = lose_majority(&master);
    begin_pop(&x, &master, "g", QUEUE_POPPED, PATIENCE_MS, 0);
    await_earlier_requests(&master);
    follow(&master); /* Appends the group's offset, if the pop has not. */
    assert_int_equal(await(&x), RESULT_SERVICE_NOT_AVAILABLE);
    cut(&master, confirmed);
    take_office(&master);
    assert_int_equal(await(begin_pop(&x, &master, "g", QUEUE_POPPED, PATIENCE_MS, 0)), RESULT_OK);
}

TEST(test_group_whose_creation_was_cut_is_made_again) {
    start_master(NULL, NULL);
    struct groups *groups = master.services->groups;
    struct group_config config;
    crk_error err;
    int64_t confirmed = lose_majority(&master);
    size_t count = groups_count(groups);
    assert_ok(groups_ensure(groups, SLICE("new"), &config, &err), &err);
    assert_true(groups_find(groups, SLICE("new"), &config));
    follow(&master);
    cut(&master, confirmed);
    assert_false(groups_find(groups, SLICE("new"), &config));

    take_office(&master);
    assert_ok(groups_ensure(groups, SLICE("new"), &config, &err), &err);
    assert_int_equal(send_to(&master, QUEUE_PLAIN, ""), RESULT_OK);
    assert_int_equal(groups_count(groups), count + 1);
}

TEST(test_first_pop_is_answered_only_once_the_offset_is_confirmed) {
    start_master(NULL, NULL);
    struct exchange x;
    assert_int_equal(send_to(&master, QUEUE_ORDERED, ""), RESULT_OK);
    lose_majority(&master);
    begin_pop(&x, &master, "g", QUEUE_ORDERED, PATIENCE_MS, 0); /* Which has no checkpoint. */
    await_earlier_requests(&master);
    assert_false(x.answered);
    master.has_majority = true;
    assert_int_equal(await(&x), RESULT_OK);
}

static struct exchange *begin_pull(struct exchange *x, int offset) {
    return begin(x, &master, REQ_PULL_MESSAGE,
                 "consumerGroup=g queueId=%d queueOffset=%d maxMsgNums=1 sysFlag=4 subscription=*",
                 QUEUE_PLAIN, offset);
}

TEST(test_only_a_master_that_proves_its_office_sends_a_consumer_back) {
    start_master("offsetCheckInSlave", "true");
    struct exchange x;
    assert_int_equal(send_to(&master, QUEUE_PLAIN, ""), RESULT_OK);
    assert_int_equal(await(begin_pull(&x, 5)), RESULT_PULL_OFFSET_MOVED);
    lose_majority(&master);
    begin_pull(&x, 5);
    await_earlier_requests(&master);
    follow(&master);
    assert_int_equal(await(&x), RESULT_SERVICE_NOT_AVAILABLE);
    assert_int_equal(await(begin_pull(&x, 5)), RESULT_PULL_RETRY_IMMEDIATELY);
}

TEST(test_reset_fails_if_the_office_ends_before_it_is_confirmed) {
    start_master(NULL, NULL);
    struct exchange x;
    assert_int_equal(await(begin_pull(&x, 0)), RESULT_PULL_NOT_FOUND); /* Creates the group. */
    int64_t confirmed = lose_majority(&master);
    begin(&x, &master, REQ_INVOKE_BROKER_TO_RESET_OFFSET, "group=g timestamp=0");
    await_append(&master, confirmed);
    follow(&master);
    assert_int_equal(await(&x), RESULT_SERVICE_NOT_AVAILABLE);
}

TEST(test_recall_that_is_confirmed_after_the_timer_fired_fails) {
    start_master(NULL, NULL);
    struct exchange timed, x;
    assert_int_equal(await(begin_send(&timed, &master, QUEUE_TIMED, "TIMER_DELAY_MS\001300")),
                     RESULT_OK);
    int64_t due_ms = clock_wall_ms() + 300;
    lose_majority(&master);
    begin(&x, &master, REQ_RECALL_MESSAGE, "recallHandle=%s", timed.recall_handle);
    while (clock_wall_ms() <= due_ms) let_run(&master);
    master.has_majority = true;
    assert_int_equal(await(&x), RESULT_ILLEGAL_OPERATION);
}

static int64_t next_record(struct node *n, int64_t offset, struct node *copy) {
    struct store_feed *feed = store_feed_create(n->store);
    struct log_extent extent;
    size_t taken;
    crk_error err;
    assert_ok(store_feed_records(feed, offset, 1, &extent, &err), &err);
    int status = CRK_EBUSY;
    while (copy != NULL && status == CRK_EBUSY)
        status = store_copy(copy->store, offset, extent.bytes, &taken, &err);
    if (copy != NULL) assert_ok(status, &err);
    store_feed_free(feed);
    return extent.next_offset;
}

static void await_some(struct node *n, const char *topic, int queue) {
    uint64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
    while (length_of(n, topic, queue) == 0 && clock_monotonic_ms() < deadline_ms) let_run(n);
    assert_in_range(length_of(n, topic, queue), 1, 2);
}

static void expect_delivered(struct node *n) {
    await_some(n, TOPIC, QUEUE_DELAYED);
    await_some(n, TOPIC, QUEUE_TIMED);
    await_some(n, "%RETRY%g1_" TOPIC, 0);
}

static void succeed_with_prefix(struct node *n, struct slice metadata, int64_t end,
                                const struct exchange *half) {
    crk_error err;
    open_member(n);
    assert_ok(store_take_seed(n->store, metadata, &err), &err);
    for (int64_t at = 0; at < end;) at = next_record(&master, at, n);
    start_node(n);
    take_office(n);
    int32_t result = commit(n, half);
    assert_true(result == RESULT_OK || result == RESULT_ILLEGAL_OPERATION);
    expect_delivered(n);
    assert_int_equal(length_of(n, TOPIC, QUEUE_COMMITTED), 1);
    stop_node(n);
}

/* Between a copy and its cursor, and between a commit and its op, too. */
TEST(test_successor_delivers_all_that_was_pending_wherever_the_log_ends) {
    static struct node successors[64];
    start_master(NULL, NULL);
    struct buf metadata = {0};
    store_make_seed(master.store, &metadata);
    struct exchange half;
    leave_pending(&master, 1, &half);
    int64_t end = store_appended_offset(master.store);
    assert_int_equal(commit(&master, &half), RESULT_OK);
    expect_delivered(&master);
    follow(&master);
    size_t count = 0;
    for (; end < store_appended_offset(master.store); end = next_record(&master, end, NULL)) {
        assert_true(count < ARRAY_SIZE(successors));
        succeed_with_prefix(&successors[count++], buf_slice(&metadata), end, &half);
    }
    assert_true(count >= 3);
    buf_free(&metadata);
}

static void fill_segment(struct node *n) {
    static const uint8_t filler[FILLER_SIZE];
    struct relay relay = {.needs = {n->store, n->services->topics, n->services->identity}};
    struct record draft = {.topic = SLICE(TOPIC), .body = slice_of(filler, sizeof filler)};
    while (store_appended_offset(n->store) < MIB) {
        crk_error err;
        assert_ok(relay_add(&relay, &draft, NULL, 0, false, &err), &err);
        relay_append(&relay, NULL, NULL, &err);
        let_run(n);
    }
    relay_free(&relay);
}

TEST(test_segment_stays_until_the_timers_carried_from_it_are_confirmed) {
    start_master("fileReservedTime", "0");
    assert_int_equal(send_to(&master, QUEUE_TIMED, "TIMER_DELAY_SEC\0013600"), RESULT_OK);
    fill_segment(&master);
    int64_t confirmed = lose_majority(&master);
    for (int i = 0; i < PATIENCE_MS / SHORT_MS && store_appended_offset(master.store) == confirmed;
         i++) {
        struct exchange x;
        assert_int_equal(await(begin(&x, &master, REQ_DELETE_EXPIRED_COMMITLOG, "unused=0")),
                         RESULT_OK);
        uv_sleep(SHORT_MS);
    }
    assert_true(store_appended_offset(master.store) > confirmed);
    follow(&master);
    expiry_stop(master.services->expiry); /* Waits for the round. */
    assert_int_equal(store_min_offset(master.store), 0);
}

#define WITH_MASTER(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_MASTER(test_nothing_is_acknowledged_by_another_record_at_its_offset),
        WITH_MASTER(test_send_that_is_not_confirmed_in_time_is_refused),
        WITH_MASTER(test_message_whose_pop_was_cut_is_popped_in_the_next_office),
        WITH_MASTER(test_group_whose_creation_was_cut_is_made_again),
        WITH_MASTER(test_first_pop_is_answered_only_once_the_offset_is_confirmed),
        WITH_MASTER(test_only_a_master_that_proves_its_office_sends_a_consumer_back),
        WITH_MASTER(test_reset_fails_if_the_office_ends_before_it_is_confirmed),
        WITH_MASTER(test_recall_that_is_confirmed_after_the_timer_fired_fails),
        WITH_MASTER(test_successor_delivers_all_that_was_pending_wherever_the_log_ends),
        WITH_MASTER(test_segment_stays_until_the_timers_carried_from_it_are_confirmed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
