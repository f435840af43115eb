/* Two brokers' services in this process, which change roles while a client stays connected. The
 * test carries the log from one to the other itself. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/delay/levels.h"
#include "broker/offsets/offsets.h"
#include "broker/requests.h"
#include "broker/role.h"
#include "broker/topics/topics.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/net/peer.h"
#include "common/net/server.h"
#include "common/protocol/record.h"
#include "store/copy.h"
#include "store/feed.h"
#include "unit.h"

enum { PATIENCE_MS = 60000, DUE_MS = 1000, TERMS = 4, RACES = 20, SLAVE_ID = 1 };
enum { QUEUE_PLAIN, QUEUE_DELAYED, QUEUE_TIMED, QUEUE_COMMITTED, QUEUE_POPPED, QUEUE_ORDERED };

#define TOPIC "BenchmarkTest"

struct node {
    char root[32];
    struct broker_config *config;
    struct delay_levels levels;
    struct store *store;
    struct loops *loops;
    struct server *server;
    struct services *services;
    struct dispatcher *dispatcher;
    struct peer *peer; /* The client's one connection. */
};

struct exchange {
    struct node *node;
    int32_t code;
    char fields[256]; /* "key=value key=value" */
    atomic_bool answered;
    int32_t result;
    int64_t queue_offset, log_offset; /* Of a message that was sent. */
};

static struct node nodes[2];
static struct loops *client;
static atomic_int connections_lost;

static void on_request(void *context, struct conn *conn, const struct frame *frame) {
    dispatcher_handle(((struct node *)context)->dispatcher, conn, frame);
}

static void on_closed(void *context, struct conn *conn) {
    connections_lost++;
    services_connection_closed(((struct node *)context)->services, conn);
}

static void set(struct node *n, const char *key, const char *value) {
    crk_error err;
    const struct setting *setting = settings_find(&broker_schema, slice_text(key));
    assert_ok(setting_set(setting, n->config, slice_text(value), &err), &err);
}

static void open_store(struct node *n, bool copying) {
    snprintf(n->root, sizeof n->root, "/tmp/crocket-roles-XXXXXX");
    assert_non_null(mkdtemp(n->root));
    n->config = settings_create(&broker_schema);
    set(n, "storePathRootDir", n->root);
    set(n, "namesrvAddr", "");
    set(n, "brokerIP1", "127.0.0.1");
    set(n, "brokerIP2", "127.0.0.1");
    set(n, "bindAddress", "127.0.0.1");
    n->config->listen_port = -1; /* Makes the replication port 0, which is any free one. */
    n->config->disk_force_percent = n->config->disk_full_percent = 100;
    n->levels = delay_levels_of(n->config->delay_levels);
    struct store_options options = {.root = n->root,
                                    .segment_size = MIB,
                                    .queue_file_size = n->config->queue_file_size,
                                    .flush_interval_ms = n->config->flush_interval_ms,
                                    .delays_ms = n->levels.delay_ms,
                                    .delay_count = (size_t)n->levels.count,
                                    .copying = copying};
    crk_error err;
    assert_ok(store_open(&options, &n->store, &err), &err);
}

static void start_node(struct node *n) {
    crk_error err;
    assert_ok(loops_create(2, &n->loops, &err), &err);
    struct server_options options = {
        .bind_host = "127.0.0.1",
        .handlers = {.request = on_request, .closed = on_closed, .context = n}};
    n->server = server_create(n->loops, &options);
    char *path = mem_printf("%s/socket", n->root);
    assert_ok(server_listen_local(n->server, path, 0600, &err), &err);
    n->peer = peer_create_local(loops_at(client, 0), path, NULL);
    free(path);
    n->services = services_create(n->config, n->store, n->loops);
    n->dispatcher = dispatcher_create(n->services);
    assert_ok(services_start(n->services, PURPOSE_SERVE, &err), &err);
    loops_start(n->loops);
}

static void stop_node(struct node *n) {
    crk_error err;
    server_stop_reading(n->server);
    assert_ok(services_stop(n->services, &err), &err);
    loops_stop(n->loops);
    store_observe(n->store, NULL);
    server_free(n->server);
    loops_free(n->loops);
    services_free(n->services);
    free(n->dispatcher);
    assert_ok(store_close(n->store, &err), &err);
    settings_free(&broker_schema, n->config);
    assert_ok(file_remove_tree(n->root, &err), &err);
}

static int start(void **state) {
    (void)state;
    crk_error err;
    connections_lost = 0;
    assert_ok(loops_create(1, &client, &err), &err);
    open_store(&nodes[0], false);
    start_node(&nodes[0]);
    open_store(&nodes[1], true);
    struct buf seed = {0};
    store_make_seed(nodes[0].store, &seed);
    assert_ok(store_take_seed(nodes[1].store, buf_slice(&seed), &err), &err);
    buf_free(&seed);
    start_node(&nodes[1]);
    loops_start(client);
    return 0;
}

static int stop(void **state) {
    (void)state;
    int lost = connections_lost;
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) stop_node(&nodes[i]);
    loops_free(client);
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) peer_free(nodes[i].peer);
    return lost;
}

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct exchange *x = context;
    x->result = reply != NULL ? reply->code : err->code;
    struct host host;
    if (reply != NULL && message_id_parse(frame_field(reply, "msgId"), &host, &x->log_offset))
        slice_to_i64(frame_field(reply, "queueOffset"), &x->queue_offset);
    x->answered = true;
}

static void write_request(void *context) {
    struct exchange *x = context;
    struct frame_writer w;
    peer_call(x->node->peer, &w, x->code, PATIENCE_MS, on_reply, x);
    frame_add_text(&w, "topic", TOPIC);
    char *rest = x->fields;
    for (char *key; (key = strsep(&rest, "=")) != NULL;)
        frame_add_text(&w, key, strsep(&rest, " "));
    frame_body(&w);
    buf_add_text(w.out, "body");
    frame_end(&w, 0);
}

#define BEGIN(x, n, request, ...)                                                                  \
    (*(x) = (struct exchange){.node = (n), .code = (request)},                                     \
     snprintf((x)->fields, sizeof(x)->fields, __VA_ARGS__),                                        \
     loop_call(loops_at(client, 0), write_request, (x)), (x))

static int32_t await(struct exchange *x) {
    while (!x->answered) uv_sleep(1); /* The call has a time-out. */
    return x->result;
}

static struct exchange *begin_send(struct exchange *x, struct node *n, int queue,
                                   const char *properties) {
    return BEGIN(x, n, REQ_SEND_MESSAGE, "queueId=%d sysFlag=%d properties=%s", queue,
                 queue == QUEUE_COMMITTED ? SYS_FLAG_PREPARED : 0, properties);
}

static int32_t send_to(struct node *n, int queue, const char *properties) {
    struct exchange x;
    return await(begin_send(&x, n, queue, properties));
}

static struct exchange *begin_pop(struct exchange *x, struct node *n, const char *group, int queue,
                                  int invisible_ms, int poll_ms) {
    return BEGIN(x, n, REQ_POP_MESSAGE,
                 "consumerGroup=%s queueId=%d maxMsgNums=1 invisibleTime=%d pollTime=%d order=%s",
                 group, queue, invisible_ms, poll_ms, queue == QUEUE_ORDERED ? "true" : "false");
}

static int32_t commit(struct node *n, const struct exchange *half) {
    struct exchange x;
    return await(BEGIN(&x, n, REQ_END_TRANSACTION,
                       "producerGroup=p tranStateTableOffset=%jd commitLogOffset=%jd "
                       "commitOrRollback=%d",
                       (intmax_t)half->queue_offset, (intmax_t)half->log_offset, SYS_FLAG_COMMIT));
}

static void lead(struct node *n) {
    crk_error err;
    assert_ok(services_lead(n->services, &err), &err);
    assert_int_equal(role_broker_id(n->services->role), MASTER_BROKER_ID);
}

static void follow(struct node *n) {
    crk_error err;
    assert_ok(services_follow(n->services, SLAVE_ID, &err), &err);
    assert_int_equal(role_broker_id(n->services->role), SLAVE_ID);
}

static void copy_log(struct node *from, struct node *to) {
    struct store_feed *feed = store_feed_create(from->store);
    for (int64_t at;
         (at = store_appended_offset(to->store)) < store_appended_offset(from->store);) {
        struct log_extent extent;
        size_t taken;
        crk_error err;
        assert_ok(store_feed_records(feed, at, MIB, &extent, &err), &err);
        int status = store_copy(to->store, at, extent.bytes, &taken, &err);
        if (status != CRK_EBUSY) assert_ok(status, &err);
    }
    store_feed_free(feed);
}

static int64_t length_of(struct node *n, const char *topic, int queue) {
    return queue_max_offset(store_find_queue(n->store, slice_text(topic), queue));
}

static void await_length(struct node *n, const char *topic, int queue, int64_t length) {
    uint64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
    while (length_of(n, topic, queue) < length && clock_monotonic_ms() < deadline_ms) uv_sleep(1);
    assert_int_equal(length_of(n, topic, queue), length);
}

/* A delayed, a timed, a half and a popped message. Returns when all but the half are due. */
static int64_t leave_pending(struct node *n, int term, struct exchange *half) {
    char group[16], timer[32];
    snprintf(group, sizeof group, "g%d", term);
    snprintf(timer, sizeof timer, "TIMER_DELAY_MS\1%d", DUE_MS);
    struct exchange x;
    assert_int_equal(send_to(n, QUEUE_DELAYED, "DELAY\0011"), RESULT_OK);
    assert_int_equal(send_to(n, QUEUE_TIMED, timer), RESULT_OK);
    assert_int_equal(await(begin_send(half, n, QUEUE_COMMITTED, "TRAN_MSG\1true\2PGROUP\1p")),
                     RESULT_OK);
    assert_int_equal(send_to(n, QUEUE_POPPED, ""), RESULT_OK);
    assert_int_equal(await(begin_pop(&x, n, group, QUEUE_POPPED, DUE_MS, 0)), RESULT_OK);
    return clock_wall_ms() + DUE_MS;
}

static void expect_each_delivered_once(struct node *n, int term) {
    await_length(n, TOPIC, QUEUE_DELAYED, term);
    await_length(n, TOPIC, QUEUE_TIMED, term);
    await_length(n, TOPIC, QUEUE_COMMITTED, term);
    for (int earlier = 1; earlier <= term; earlier++) {
        char *retries = mem_printf("%%RETRY%%g%d_" TOPIC, earlier);
        await_length(n, retries, 0, 1);
        free(retries);
    }
}

TEST(test_each_leader_delivers_once_what_the_last_left_pending) {
    struct node *leader = &nodes[0], *follower = &nodes[1];
    for (int term = 1; term <= TERMS; term++) {
        struct exchange half;
        int64_t due_ms = leave_pending(leader, term, &half);
        follow(leader);
        int64_t end = store_appended_offset(leader->store);
        copy_log(leader, follower);
        assert_int_equal(send_to(leader, QUEUE_PLAIN, ""), RESULT_SERVICE_NOT_AVAILABLE);
        assert_int_equal(commit(follower, &half), RESULT_SLAVE_NOT_AVAILABLE);
        while (clock_wall_ms() <= due_ms) uv_sleep(10);
        assert_int_equal(store_appended_offset(leader->store), end);
        assert_int_equal(store_appended_offset(follower->store), end);

        if (term != TERMS / 2) { /* Once, the same node leads again. */
            follower = leader;
            leader = &nodes[leader == &nodes[0]];
        }
        lead(leader);
        assert_int_equal(commit(leader, &half), RESULT_OK);
        assert_int_equal(commit(leader, &half), RESULT_ILLEGAL_OPERATION);
        expect_each_delivered_once(leader, term);
    }
    follow(leader);
    expect_each_delivered_once(leader, TERMS);
}

/* Returns the offset that the commit replaces. */
static int64_t exchange_offset(struct node *n, int64_t offset) {
    struct topic_config topic;
    assert_true(topics_find(n->services->topics, SLICE(TOPIC), &topic));
    struct offset_key key = {SLICE("g"), SLICE(TOPIC), topic.generation, QUEUE_PLAIN};
    int64_t earlier = 0;
    crk_error err;
    offsets_find(n->services->offsets, &key, &earlier);
    assert_ok(offsets_commit(n->services->offsets, &key, offset, &err), &err);
    return earlier;
}

TEST(test_offsets_committed_to_either_role_reach_each_next_leader) {
    for (int i = 0; i < 2 * TERMS; i++)
        assert_int_equal(send_to(&nodes[0], QUEUE_PLAIN, ""), RESULT_OK);
    for (int64_t term = 0; term < TERMS; term++) {
        struct node *leader = &nodes[term % 2], *follower = &nodes[1 - term % 2];
        assert_int_equal(exchange_offset(leader, 2 * term + 1), 2 * term);
        follow(leader);
        copy_log(leader, follower);
        assert_int_equal(exchange_offset(follower, 2 * term + 2), 2 * term + 1);
        lead(follower);
    }
}

TEST(test_ordered_batch_stays_out_under_the_next_leader) {
    struct exchange x;
    for (int i = 0; i < 2; i++) assert_int_equal(send_to(&nodes[0], QUEUE_ORDERED, ""), RESULT_OK);
    assert_int_equal(await(begin_pop(&x, &nodes[0], "g", QUEUE_ORDERED, PATIENCE_MS, 0)),
                     RESULT_OK);
    follow(&nodes[0]);
    copy_log(&nodes[0], &nodes[1]);
    lead(&nodes[1]);
    assert_int_equal(await(begin_pop(&x, &nodes[1], "g", QUEUE_ORDERED, PATIENCE_MS, 0)),
                     RESULT_POLLING_TIMEOUT);
    assert_int_equal(await(begin_pop(&x, &nodes[1], "h", QUEUE_ORDERED, PATIENCE_MS, 0)),
                     RESULT_OK);
}

TEST(test_pop_that_waited_through_a_demotion_gets_no_message) {
    struct exchange waiting;
    begin_pop(&waiting, &nodes[0], "g", QUEUE_ORDERED, PATIENCE_MS, PATIENCE_MS / 2);
    assert_int_equal(send_to(&nodes[0], QUEUE_PLAIN, ""), RESULT_OK); /* So the pop is parked. */
    follow(&nodes[0]);
    copy_log(&nodes[0], &nodes[1]);
    lead(&nodes[1]);
    assert_int_equal(send_to(&nodes[1], QUEUE_ORDERED, ""), RESULT_OK);
    follow(&nodes[1]);
    copy_log(&nodes[1], &nodes[0]);
    assert_int_equal(await(&waiting), RESULT_SERVICE_NOT_AVAILABLE);
}

TEST(test_send_that_races_with_a_change_is_stored_or_refused) {
    static struct exchange sends[RACES];
    struct node *n = &nodes[0];
    int64_t acknowledged = 0;
    for (size_t round = 0; round < RACES; round++) {
        for (size_t i = 0; i < RACES; i++) {
            begin_send(&sends[i], n, QUEUE_PLAIN, "");
            if (i == round / 2) follow(n);
            if (i == round) lead(n);
        }
        for (size_t i = 0; i < RACES; i++) {
            if (await(&sends[i]) == RESULT_OK)
                assert_int_equal(sends[i].queue_offset, acknowledged++);
            else
                assert_int_equal(sends[i].result, RESULT_SERVICE_NOT_AVAILABLE);
        }
    }
    assert_true(acknowledged > 0);
    assert_int_equal(length_of(n, TOPIC, QUEUE_PLAIN), acknowledged);
}

TEST(test_masters_beginning_counts_once_the_slave_has_caught_up_with_it) {
    struct role *role = role_create(SLAVE_ID);
    role_set_master_range(role, 100, 500);
    assert_int_equal(role_master_min_offset(role, 499), 0);
    role_set_master_range(role, 100, 900);
    assert_int_equal(role_master_min_offset(role, 500), 100);
    role_set_master_range(role, 50, 900); /* Another master, which has kept more. */
    assert_int_equal(role_master_min_offset(role, 500), 50);
    role_free(role);
}

#define WITH_NODES(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_masters_beginning_counts_once_the_slave_has_caught_up_with_it),
        WITH_NODES(test_each_leader_delivers_once_what_the_last_left_pending),
        WITH_NODES(test_offsets_committed_to_either_role_reach_each_next_leader),
        WITH_NODES(test_ordered_batch_stays_out_under_the_next_leader),
        WITH_NODES(test_pop_that_waited_through_a_demotion_gets_no_message),
        WITH_NODES(test_send_that_races_with_a_change_is_stored_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
