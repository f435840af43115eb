/* Sends to and pulls from a whole broker, in this process, whose disk stalls or fails on demand. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "broker/broker.h"
#include "broker/config.h"
#include "broker/readers/readers.h"
#include "broker/send/outbox.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/net/peer.h"
#include "unit.h"

enum { PATIENCE_MS = 60000, NO_STALL = -1, SEGMENT_SIZE = 2 * MIB, LARGE = MIB };
enum { FIRST_PORT = 18000, PORTS = 1000, PORT_TRIES = 20 };
enum { PULL_WAITS_WITH_OWN_FILTER = 6, BACKLOG = 20 };

struct exchange {
    int32_t code;
    const char *properties;
    size_t body_size;
    int64_t pull_offset;
    atomic_bool answered;
    int32_t result;
    int64_t queue_offset; /* -1 if the reply has none. */
    char remark[sizeof(crk_error)];
};

static struct {
    char root[32];
    struct broker_config *config;
    void *broker;
    struct loops *loops;
    struct peer *peer;
} rig;

static atomic_int stalled_op, sync_failure;

static int before_file_call(const struct file_call *call) {
    while ((int)call->op == stalled_op) uv_sleep(1);
    return call->op == FILE_OP_SYNC ? sync_failure : 0;
}

static atomic_bool log_is_cold;
static atomic_int stalled_page_reads;

/* These two replace the C library's, as the log is read through mappings and not by file calls. */
int mincore(void *start, size_t len, unsigned char *vec) {
    int status = (int)syscall(SYS_mincore, start, len, vec);
    if (log_is_cold) memset(vec, 0, (len + (size_t)getpagesize() - 1) / (size_t)getpagesize());
    return status;
}

int madvise(void *addr, size_t len, int advice) {
    if (advice == MADV_POPULATE_READ && log_is_cold) {
        stalled_page_reads++;
        while (log_is_cold) uv_sleep(1);
    }
    return (int)syscall(SYS_madvise, addr, len, advice);
}

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct exchange *x = context;
    x->result = reply != NULL ? reply->code : err->code;
    struct slice remark = reply != NULL ? reply->remark : slice_text(err->message);
    snprintf(x->remark, sizeof x->remark, "%.*s", SLICE_ARG(remark));
    if (reply == NULL || !slice_to_i64(frame_field(reply, "queueOffset"), &x->queue_offset))
        x->queue_offset = -1;
    x->answered = true;
}

static void write_request(void *context) {
    struct exchange *x = context;
    struct frame_writer w;
    peer_call(rig.peer, &w, x->code, PATIENCE_MS, on_reply, x);
    frame_add_text(&w, "topic", "BenchmarkTest");
    frame_add_int(&w, "queueId", 0);
    frame_add_text(&w, "properties", x->properties);
    if (x->code == REQ_PULL_MESSAGE) {
        frame_add_text(&w, "consumerGroup", "g");
        frame_add_int(&w, "queueOffset", x->pull_offset);
        frame_add_int(&w, "maxMsgNums", 1);
        frame_add_int(&w, "sysFlag", PULL_WAITS_WITH_OWN_FILTER);
        frame_add_int(&w, "suspendTimeoutMillis", PATIENCE_MS);
        frame_add_text(&w, "subscription", "*");
    }
    frame_body(&w);
    memset(buf_extend(w.out, x->body_size), 'x', x->body_size);
    frame_end(&w, 0);
}

static struct exchange *begin(struct exchange *x, int32_t code, const char *properties,
                              size_t size) {
    *x = (struct exchange){.code = code, .properties = properties, .body_size = size};
    loop_call(loops_at(rig.loops, 0), write_request, x);
    return x;
}

static struct exchange *begin_send(struct exchange *x, size_t size) {
    return begin(x, REQ_SEND_MESSAGE, "", size);
}

static struct exchange *begin_pull(struct exchange *x, int64_t offset) {
    *x = (struct exchange){.code = REQ_PULL_MESSAGE, .properties = "", .pull_offset = offset};
    loop_call(loops_at(rig.loops, 0), write_request, x);
    return x;
}

static int32_t await(struct exchange *x) {
    while (!x->answered) uv_sleep(1); /* The call has a time-out. */
    return x->result;
}

/* Also shows that the broker has read all that was sent before. */
static void expect_other_requests_served(void) {
    static struct exchange x;
    assert_int_equal(await(begin(&x, REQ_GET_MAX_OFFSET, "", 0)), RESULT_OK);
}

static void set(const char *key, const char *value) {
    crk_error err;
    const struct setting *setting = settings_find(&broker_schema, slice_text(key));
    assert_ok(setting_set(setting, rig.config, slice_text(value), &err), &err);
}

static void start(enum flush_disk_type flush, int64_t sync_timeout_ms) {
    static const struct file_hooks hooks = {.before = before_file_call};
    stalled_op = NO_STALL;
    sync_failure = 0;
    file_set_hooks(&hooks);
    snprintf(rig.root, sizeof rig.root, "/tmp/crocket-disk-XXXXXX");
    assert_non_null(mkdtemp(rig.root));
    rig.config = settings_create(&broker_schema);
    set("storePathRootDir", rig.root);
    set("namesrvAddr", "");
    set("bindAddress", "127.0.0.1");
    set("brokerIP1", "127.0.0.1");
    set("brokerIP2", "127.0.0.1");
    rig.config->segment_size = SEGMENT_SIZE;
    rig.config->flush_disk_type = flush;
    rig.config->sync_flush_timeout_ms = sync_timeout_ms;
    crk_error err;
    uint64_t seed = clock_monotonic_ns();
    int status = CRK_ENET;
    for (int i = 0; i < PORT_TRIES && status == CRK_ENET; i++) {
        rig.config->listen_port = FIRST_PORT + (int64_t)unit_random_below(&seed, PORTS);
        status = broker_daemon.start(rig.config, &rig.broker, &err);
    }
    assert_ok(status, &err);
    assert_ok(loops_create(1, &rig.loops, &err), &err);
    struct address address = {"127.0.0.1", (uint16_t)rig.config->listen_port};
    rig.peer = peer_create(loops_at(rig.loops, 0), &address, NULL);
    loops_start(rig.loops);
}

static int stop(void **state) {
    (void)state;
    stalled_op = NO_STALL;
    log_is_cold = false;
    crk_error err;
    bool failed = broker_daemon.stop(rig.broker, &err) != CRK_OK;
    loops_free(rig.loops);
    peer_free(rig.peer);
    settings_free(&broker_schema, rig.config);
    return file_remove_tree(rig.root, &err) != CRK_OK || failed != (sync_failure != 0);
}

TEST(test_replies_wait_for_the_sync_unless_told_not_to) {
    static struct exchange first, second, hasty;
    start(FLUSH_SYNC, PATIENCE_MS);
    stalled_op = FILE_OP_SYNC;
    begin_send(&first, 1);
    begin_send(&second, 1);
    assert_int_equal(await(begin(&hasty, REQ_SEND_MESSAGE, "WAIT\1false", 1)), RESULT_OK);
    assert_int_equal(hasty.queue_offset, 2);
    expect_other_requests_served();
    assert_false(first.answered || second.answered);
    stalled_op = NO_STALL;
    assert_int_equal(await(&first), RESULT_OK);
    assert_int_equal(await(&second), RESULT_OK);
}

TEST(test_slow_sync_is_a_flush_timeout_that_says_where_the_message_is) {
    static struct exchange x;
    start(FLUSH_SYNC, 20);
    stalled_op = FILE_OP_SYNC;
    assert_int_equal(await(begin_send(&x, 1)), RESULT_FLUSH_DISK_TIMEOUT);
    assert_int_equal(x.queue_offset, 0);
}

TEST(test_failed_sync_is_never_acknowledged) {
    static struct exchange x;
    start(FLUSH_SYNC, PATIENCE_MS);
    sync_failure = EIO;
    for (int i = 0; i < 2; i++) {
        assert_int_equal(await(begin_send(&x, 1)), RESULT_SERVICE_NOT_AVAILABLE);
        assert_contains(x.remark, "Input/output error");
    }
    expect_other_requests_served();
}

/* Begins more sends than the segments that are ready can take. */
static void outrun_the_disk(struct exchange *sends, size_t count) {
    start(FLUSH_ASYNC, PATIENCE_MS);
    assert_int_equal(await(begin_send(&sends[0], 1)), RESULT_OK);
    stalled_op = FILE_OP_RESERVE;
    for (size_t i = 1; i < count; i++) begin_send(&sends[i], LARGE);
    expect_other_requests_served();
}

TEST(test_held_sends_are_stored_in_order_when_the_disk_catches_up) {
    static struct exchange sends[6];
    outrun_the_disk(sends, ARRAY_SIZE(sends));
    assert_false(sends[ARRAY_SIZE(sends) - 1].answered);
    stalled_op = NO_STALL;
    for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
        assert_int_equal(await(&sends[i]), RESULT_OK);
        assert_int_equal(sends[i].queue_offset, i);
    }
}

TEST(test_sends_held_too_long_or_too_many_are_refused_and_never_stored) {
    static struct exchange sends[OUTBOX_HELD_BYTES_MAX / LARGE + 10], after;
    outrun_the_disk(sends, ARRAY_SIZE(sends));
    int64_t stored = 0;
    for (size_t i = 0; i < ARRAY_SIZE(sends); i++) {
        if (await(&sends[i]) == RESULT_OK) {
            assert_int_equal(stored++, i);
            continue;
        }
        assert_int_equal(sends[i].result, RESULT_SERVICE_NOT_AVAILABLE);
        assert_contains(sends[i].remark, "the next log segment is not ready");
    }
    assert_in_range(stored, 1, 5);
    stalled_op = NO_STALL;
    assert_int_equal(await(begin_send(&after, LARGE)), RESULT_OK);
    assert_int_equal(after.queue_offset, stored);
}

TEST(test_cold_replay_holds_up_neither_sends_nor_tailing_pulls_on_its_loop) {
    static struct exchange replays[2 * COLD_THREADS], tail, send;
    start(FLUSH_ASYNC, PATIENCE_MS);
    for (int i = 0; i < BACKLOG; i++) assert_int_equal(await(begin_send(&send, LARGE)), RESULT_OK);
    log_is_cold = true;
    for (size_t i = 0; i < ARRAY_SIZE(replays); i++) begin_pull(&replays[i], 0);
    while (stalled_page_reads < COLD_THREADS && !replays[0].answered) uv_sleep(1);
    for (int64_t offset = BACKLOG; offset < BACKLOG + 3; offset++) {
        begin_pull(&tail, offset);
        assert_int_equal(await(begin_send(&send, 1)), RESULT_OK);
        assert_int_equal(await(&tail), RESULT_OK);
    }
    for (size_t i = 0; i < ARRAY_SIZE(replays); i++) assert_false(replays[i].answered);
    log_is_cold = false;
    /* Those that would overfill the connection are asked to try again. */
    size_t served = 0;
    for (size_t i = 0; i < ARRAY_SIZE(replays); i++) {
        if (await(&replays[i]) == RESULT_OK)
            served++;
        else
            assert_int_equal(replays[i].result, RESULT_PULL_RETRY_IMMEDIATELY);
    }
    assert_true(served > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_replies_wait_for_the_sync_unless_told_not_to, stop),
        cmocka_unit_test_teardown(test_slow_sync_is_a_flush_timeout_that_says_where_the_message_is,
                                  stop),
        cmocka_unit_test_teardown(test_failed_sync_is_never_acknowledged, stop),
        cmocka_unit_test_teardown(test_held_sends_are_stored_in_order_when_the_disk_catches_up,
                                  stop),
        cmocka_unit_test_teardown(test_sends_held_too_long_or_too_many_are_refused_and_never_stored,
                                  stop),
        cmocka_unit_test_teardown(
            test_cold_replay_holds_up_neither_sends_nor_tailing_pulls_on_its_loop, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
