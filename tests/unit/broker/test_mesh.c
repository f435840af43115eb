/* Members' meshes on loopback, each with a loop of its own. */
#include <netinet/in.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "broker/failover/mesh.h"
#include "common/base/clock.h"
#include "unit.h"

enum { COUNT = 3, PATIENCE_MS = 20000 };

#define EVENTUALLY(condition)                                                                      \
    for (uint64_t end_ms = clock_monotonic_ms() + PATIENCE_MS; !(condition); usleep(1000))         \
    assert_true(clock_monotonic_ms() < end_ms)

static struct node {
    struct broker_config *config;
    struct peers peers;
    struct loop *loop;
    struct mesh *mesh;
    int reservation; /* A socket that keeps the port from other tests. */
    atomic_int heard[COUNT][2], lost[COUNT];
    struct task stall;
} nodes[COUNT];

static struct loops *loops;
static sem_t resume;
static crk_error err;

/* A good message consists of its sender's number. */
static int receive(void *context, int from, enum mesh_channel channel, struct slice message,
                   crk_error *failure) {
    for (size_t i = 0; i < message.size; i++)
        if (message.data[i] != from) return crk_fail(failure, CRK_EPROTO, "it is nonsense");
    ((struct node *)context)->heard[from][channel]++;
    return CRK_OK;
}

static void lost(void *context, int member) {
    ((struct node *)context)->lost[member]++;
}

static void say(int from, int to, enum mesh_channel channel, size_t size) {
    uint8_t bytes[MESH_MESSAGE_MAX];
    mesh_send(nodes[from].mesh, to, channel, slice_of(memset(bytes, from, size), size));
}

static void open_on_loop(void *context) {
    struct node *n = context;
    struct mesh_options options = {n->config, &n->peers, receive, lost, n};
    mesh_open(n->loop, &options, &n->mesh, &err);
}

static void close_on_loop(void *context) {
    struct node *n = context;
    mesh_close(n->mesh);
    n->mesh = NULL;
}

static void start(int member) {
    loop_call(nodes[member].loop, open_on_loop, &nodes[member]);
    assert_non_null(nodes[member].mesh);
}

static void stop(int member) {
    loop_call(nodes[member].loop, close_on_loop, &nodes[member]);
}

static bool reaches(int from, int to) {
    return mesh_check(nodes[from].mesh, to, &err) == CRK_OK;
}

static bool fails_for(int from, int to, const char *cause) {
    return !reaches(from, to) && strstr(err.message, cause) != NULL;
}

static void start_all(void) {
    for (int i = 0; i < COUNT; i++) start(i);
    for (int i = 0; i < COUNT; i++)
        EVENTUALLY(reaches(i, (i + 1) % COUNT) && reaches(i, (i + 2) % COUNT));
}

static void set(int member, const char *key, const char *value) {
    const struct setting *s = settings_find(&broker_schema, slice_text(key));
    assert_ok(setting_set(s, nodes[member].config, slice_text(value), &err), &err);
}

static int reserve_port(int *fd) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(*fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    assert_int_equal(getsockname(*fd, (struct sockaddr *)&address, &size), 0);
    return ntohs(address.sin_port);
}

static int set_up(void **state) {
    (void)state;
    struct buf list = {0};
    memset(nodes, 0, sizeof nodes);
    assert_ok(loops_create(COUNT, &loops, &err), &err);
    for (int i = 0; i < COUNT; i++)
        buf_printf(&list, "n%d-127.0.0.1:%d;", i, reserve_port(&nodes[i].reservation));
    for (int i = 0; i < COUNT; i++) {
        nodes[i].config = settings_create(&broker_schema);
        nodes[i].loop = loops_at(loops, (size_t)i);
        assert_ok(peers_parse(buf_slice(&list), &nodes[i].peers, &err), &err);
        nodes[i].peers.self = i;
        set(i, "bindAddress", "127.0.0.1");
        set(i, "dLegerGroup", "g");
        set(i, "haSecret", "shared");
    }
    buf_free(&list);
    loops_start(loops);
    return sem_init(&resume, 0, 0);
}

static int tear_down(void **state) {
    (void)state;
    sem_post(&resume);
    for (int i = 0; i < COUNT; i++) stop(i);
    loops_stop(loops);
    loops_free(loops);
    for (int i = 0; i < COUNT; i++) {
        settings_free(&broker_schema, nodes[i].config);
        close(nodes[i].reservation);
    }
    return sem_destroy(&resume);
}

TEST(test_messages_arrive_with_their_sender_and_channel) {
    start_all();
    for (int i = 0; i < COUNT; i++) {
        say(i, (i + 1) % COUNT, MESH_ELECTION, 1);
        say(i, (i + 2) % COUNT, MESH_CONTROL, MESH_MESSAGE_MAX);
    }
    for (int i = 0; i < COUNT; i++) {
        EVENTUALLY(nodes[(i + 1) % COUNT].heard[i][MESH_ELECTION] == 1);
        EVENTUALLY(nodes[(i + 2) % COUNT].heard[i][MESH_CONTROL] == 1);
    }
}

TEST(test_member_that_stops_is_reported_and_found_again) {
    start_all();
    stop(1);
    EVENTUALLY(nodes[0].lost[1] == 1 && fails_for(0, 1, "no connection to member n1 at 127.0.0.1"));
    say(0, 1, MESH_ELECTION, 1);
    start(1);
    EVENTUALLY(reaches(0, 1));
    say(0, 1, MESH_CONTROL, 1);
    EVENTUALLY(nodes[1].heard[0][MESH_CONTROL] == 1);
    assert_int_equal(nodes[1].heard[0][MESH_ELECTION], 0);
}

static void stall(struct task *task) {
    (void)task;
    while (sem_wait(&resume) != 0) {
    }
}

TEST(test_member_that_hangs_blocks_nobody_and_idle_ones_stay_connected) {
    start_all();
    nodes[1].stall.run = stall;
    loop_post(nodes[1].loop, &nodes[1].stall);
    for (int i = 0; i < 20000; i++) say(0, 1, MESH_CONTROL, MESH_MESSAGE_MAX);
    EVENTUALLY(nodes[0].lost[1] == 1 && fails_for(0, 1, "silent for 3000 ms"));
    sem_post(&resume);
    EVENTUALLY(reaches(0, 1) && reaches(1, 0));
    say(0, 1, MESH_ELECTION, 1);
    EVENTUALLY(nodes[1].heard[0][MESH_ELECTION] == 1);
    assert_true(nodes[1].heard[0][MESH_CONTROL] < 20000);
    assert_int_equal(nodes[0].lost[2] + nodes[2].lost[0], 0);
}

TEST(test_bad_message_closes_the_connection_and_its_sender_learns_why) {
    start_all();
    mesh_send(nodes[0].mesh, 1, MESH_CONTROL, SLICE("?"));
    EVENTUALLY(nodes[1].lost[0] == 1 && fails_for(0, 1, "it is nonsense"));
}

static void expect_refusal(const char *cause) {
    start(0);
    start(1);
    EVENTUALLY(fails_for(1, 0, cause));
    assert_false(reaches(0, 1));
    stop(0);
    stop(1);
}

TEST(test_members_that_disagree_are_told_in_what) {
    set(1, "haSecret", "other");
    expect_refusal("differ in haSecret");
    set(1, "dLegerGroup", "h");
    expect_refusal("dLegerGroup=h");
    set(1, "dLegerGroup", "g");
    strcpy(nodes[1].peers.at[2].id, "n9");
    expect_refusal("dLegerPeers=n0;n1;n9");
}

TEST(test_another_member_at_the_address_is_not_taken_for_the_one_that_was_dialled) {
    nodes[0].peers.at[1].address = nodes[0].peers.at[2].address;
    start(2);
    start(0);
    EVENTUALLY(fails_for(0, 1, "n2 answers there"));
}

#define WITH_NODES(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_NODES(test_messages_arrive_with_their_sender_and_channel),
        WITH_NODES(test_member_that_stops_is_reported_and_found_again),
        WITH_NODES(test_member_that_hangs_blocks_nobody_and_idle_ones_stay_connected),
        WITH_NODES(test_bad_message_closes_the_connection_and_its_sender_learns_why),
        WITH_NODES(test_members_that_disagree_are_told_in_what),
        WITH_NODES(test_another_member_at_the_address_is_not_taken_for_the_one_that_was_dialled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
