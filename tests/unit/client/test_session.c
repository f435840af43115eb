#include <stdlib.h>
#include <unistd.h>

#include "client/core/session.h"
#include "common/base/log.h"
#include "fixture.h"

static const struct session_role consumer = {.kind = SESSION_CONSUMER};

TEST(test_a_namespace_wraps_and_strips_as_in_java) {
    static const char *const names[][2] = {
        {"Orders", "ns%Orders"},
        {"nsOrders", "ns%nsOrders"},
        {"other%T", "ns%other%T"},
        {"%RETRY%g", "%RETRY%ns%g"},
        {"%DLQ%g", "%DLQ%ns%g"},
        {"TBW102", "TBW102"},
        {"rmq_sys_any", "rmq_sys_any"},
        {"ns", "ns%ns"},
        {"", ""},
    };
    char room[NAMESPACE_NAME_SIZE];
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct slice bare = slice_text(names[i][0]), wrapped = slice_text(names[i][1]);
        assert_slice_is(namespace_wrap(SLICE("ns"), bare, room), names[i][1]);
        assert_slice_is(namespace_wrap(SLICE("ns"), wrapped, room), names[i][1]);
        assert_slice_is(namespace_wrap(SLICE(""), bare, room), names[i][0]);
        assert_slice_is(namespace_strip(SLICE("ns"), wrapped, room), names[i][0]);
        assert_slice_is(namespace_strip(SLICE("ns"), bare, room), names[i][0]);
    }
    char huge[2 * NAMESPACE_NAME_SIZE];
    struct slice name = slice_of(memset(huge, 'x', sizeof huge), sizeof huge);
    assert_int_equal(namespace_wrap(SLICE("ns"), name, room).size, NAMESPACE_NAME_SIZE - 1);
}

TEST(test_each_status_has_a_name_and_says_whether_to_retry) {
    for (crk_status status = CRK_ERR_INVALID; status <= CRK_ERR_IO; status++) {
        assert_contains(crk_status_name(status), "CRK_ERR_");
        assert_string_not_equal(crk_status_name(status), crk_status_name(-1));
        bool passes = status >= CRK_ERR_NO_ROUTE && status <= CRK_ERR_BUFFER_FULL;
        assert_int_equal(crk_is_retriable(status), passes);
    }
    assert_string_equal(crk_status_name(CRK_OK), "CRK_OK");
    assert_string_equal(crk_status_name(CRK_ERR_IO + 1), "CRK_ERR_UNKNOWN");
    assert_false(crk_is_retriable(-1) || crk_is_retriable(CRK_OK) || crk_is_retriable(1000));
    assert_int_equal(status_of(RESULT_FLOW_CONTROL), CRK_ERR_BUSY);
    assert_int_equal(status_of(RESULT_NO_PERMISSION), CRK_ERR_DENIED);
    assert_int_equal(status_of(RESULT_MESSAGE_ILLEGAL), CRK_ERR_REFUSED);
}

static void *fail_elsewhere(void *was_empty) {
    *(bool *)was_empty = crk_last_error()[0] == '\0';
    status_invalid("theirs");
    return NULL;
}

TEST(test_the_last_error_belongs_to_its_thread_and_outlasts_successes) {
    assert_int_equal(status_invalid("mine"), CRK_ERR_INVALID);
    pthread_t thread;
    crk_error err;
    bool was_empty = false;
    assert_ok(threads_start(&thread, "other", fail_elsewhere, &was_empty, &err), &err);
    pthread_join(thread, NULL);
    assert_int_equal(status_report(CRK_OK, &err), CRK_OK);
    assert_true(was_empty);
    assert_string_equal(crk_last_error(), "mine");
}

TEST(test_the_last_error_is_utf8_whatever_a_server_said) {
    status_invalid("caf\xc3\xa9 \xff cut \xe2\x82");
    assert_string_equal(crk_last_error(), "caf\xc3\xa9 ? cut ?");
}

TEST(test_logging_to_a_pipe_that_nobody_reads_raises_no_signal) {
    int ends[2], saved = dup(STDERR_FILENO);
    assert_int_equal(pipe(ends), 0);
    signal(SIGPIPE, SIG_DFL);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    crk_set_log(CRK_LOG_WARN, NULL, NULL);
    log_error("into the void");
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(ends[1]);
    sigset_t pending;
    sigpending(&pending);
    assert_false(sigismember(&pending, SIGPIPE));
}

static void expect_refusal(const char *name_servers, const char *group, const char *cause) {
    struct session *s;
    crk_error err;
    assert_int_equal(session_open(name_servers, group, NULL, &consumer, &s, &err), CRK_EINVAL);
    assert_contains(err.message, cause);
    assert_null(s);
}

TEST(test_a_session_needs_a_good_group_and_name_servers) {
    unsetenv("NAMESRV_ADDR");
    expect_refusal(NULL, "g", "NAMESRV_ADDR");
    expect_refusal("", "g", "no NameServer");
    expect_refusal("127.0.0.1:x", "g", "NameServer address");
    expect_refusal("127.0.0.1:9876", NULL, "group name is empty");
    expect_refusal("127.0.0.1:9876", "a b", "illegal characters");
}

TEST(test_a_stopped_session_refuses_to_block) {
    struct session *s;
    const struct topic_route *route;
    crk_error err;
    assert_ok(session_open("127.0.0.1:9876", "g", NULL, &consumer, &s, &err), &err);
    session_stop(s);
    assert_int_equal(routes_get(session_routes(s), SLICE("T"), UINT64_MAX, &route, &err),
                     CRK_ECLOSED);
    assert_int_equal(session_heartbeat_wait(s, &err), CRK_ECLOSED);
    session_leave(s, UINT64_MAX);
    session_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_namespace_wraps_and_strips_as_in_java),
        cmocka_unit_test(test_each_status_has_a_name_and_says_whether_to_retry),
        cmocka_unit_test(test_the_last_error_belongs_to_its_thread_and_outlasts_successes),
        cmocka_unit_test(test_the_last_error_is_utf8_whatever_a_server_said),
        cmocka_unit_test(test_logging_to_a_pipe_that_nobody_reads_raises_no_signal),
        cmocka_unit_test(test_a_session_needs_a_good_group_and_name_servers),
        cmocka_unit_test(test_a_stopped_session_refuses_to_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
