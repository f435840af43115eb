/* The bell, as the means by which a fence ends a stream. */
#include <poll.h>
#include <sched.h>

#include "broker/replication/bell.h"
#include "unit.h"

struct fencer {
    struct bell bell;
    atomic_bool returned;
};

static void *fence(void *context) {
    struct fencer *f = context;
    bell_fence(&f->bell);
    f->returned = true;
    return NULL;
}

TEST(test_fence_waits_for_the_holder_and_lets_no_other_in) {
    struct fencer f = {0};
    pthread_t thread;
    crk_error err;
    assert_ok(bell_open(&f.bell, &err), &err);
    assert_ok(bell_hold(&f.bell, &err), &err);
    assert_int_equal(pthread_create(&thread, NULL, fence, &f), 0);
    while (!bell_is_cancelled(&f.bell)) sched_yield();
    poll(NULL, 0, 10); /* A fence that did not wait would have returned by now. */
    assert_false(f.returned);
    bell_release(&f.bell);
    pthread_join(thread, NULL);
    assert_int_equal(bell_hold(&f.bell, &err), CRK_ENET);
    bell_close(&f.bell);
}

TEST(test_reset_bell_is_as_new) {
    struct bell bell;
    crk_error err;
    assert_ok(bell_open(&bell, &err), &err);
    bell_fence(&bell);
    bell_reset(&bell);
    assert_int_equal(poll(&(struct pollfd){.fd = bell.fd, .events = POLLIN}, 1, 0), 0);
    assert_ok(bell_hold(&bell, &err), &err);
    bell_release(&bell);
    bell_close(&bell);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fence_waits_for_the_holder_and_lets_no_other_in),
        cmocka_unit_test(test_reset_bell_is_as_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
