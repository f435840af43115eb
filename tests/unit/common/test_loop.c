#include <pthread.h>

#include "net_fixture.h"

enum { TIMERS = 500, POSTERS = 4, POSTS = 5000 };

static struct loops *loops;
static struct loop *loop;
static atomic_int done, faults;

static int set_up(void **state) {
    (void)state;
    crk_error err;
    done = faults = 0;
    assert_ok(loops_create(1, &loops, &err), &err);
    loop = loops_at(loops, 0);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    loops_free(loops);
    loops = NULL;
    return faults;
}

static void check_order(struct timer *timer) {
    static uint64_t last_due_ms;
    if (timer->due_ms < last_due_ms || clock_monotonic_ms() < timer->due_ms) faults++;
    last_due_ms = timer->due_ms;
    done++;
}

static void must_not_fire(struct timer *timer) {
    (void)timer;
    faults++;
}

TEST(test_timers_fire_in_order_and_never_early_or_once_stopped) {
    static struct timer timers[2 * TIMERS];
    uint64_t seed = 7;
    for (size_t i = 0; i < 2 * ARRAY_SIZE(timers); i++) { /* Each is started twice. */
        struct timer *timer = &timers[i % ARRAY_SIZE(timers)];
        timer->fire = i % 2 == 0 ? check_order : must_not_fire;
        timer_start(timer, loop, unit_random_below(&seed, 40));
    }
    for (size_t i = 1; i < ARRAY_SIZE(timers); i += 2) timer_stop(&timers[i]);
    loops_start(loops);
    WAIT_UNTIL(done == TIMERS);
}

static void count_task(struct task *task) {
    (void)task;
    done++;
}

static void post_another(struct task *task) {
    task->run = count_task;
    loop_post(loop, task);
}

static void defer_from_timer(struct timer *timer) {
    static struct task task = {.run = post_another};
    (void)timer;
    loop_defer(loop, &task);
}

TEST(test_work_begun_by_a_timer_needs_no_other_event) {
    static struct timer timer = {.fire = defer_from_timer};
    timer_start(&timer, loop, 5);
    loops_start(loops);
    WAIT_UNTIL(done == 1);
}

static void repost(struct task *task) {
    if (!loop_is_stopping(loop)) loop_post(loop, task);
}

static void restart(struct timer *timer) {
    timer_start(timer, loop, 0);
}

TEST(test_endless_tasks_and_timers_starve_nothing) {
    static struct task endless = {.run = repost}, other = {.run = count_task};
    static struct timer timer = {.fire = restart};
    restart(&timer);
    loop_post(loop, &endless);
    loops_start(loops);
    for (int i = 1; i <= 3; i++) {
        loop_post(loop, &other);
        WAIT_UNTIL(done == i);
    }
}

struct poster {
    struct numbered {
        struct task task;
        struct poster *poster;
    } tasks[POSTS];
    size_t next;
};

static void check_sequence(struct task *task) {
    struct poster *poster = CONTAINER_OF(task, struct numbered, task)->poster;
    if (task != &poster->tasks[poster->next++].task) faults++;
    done++;
}

static void *post_all(void *argument) {
    struct poster *poster = argument;
    for (size_t i = 0; i < POSTS; i++) {
        poster->tasks[i] = (struct numbered){{.run = check_sequence}, poster};
        loop_post(loop, &poster->tasks[i].task);
    }
    return NULL;
}

TEST(test_tasks_of_each_thread_run_in_order) {
    static struct poster posters[POSTERS];
    pthread_t threads[POSTERS];
    loops_start(loops);
    for (size_t i = 0; i < POSTERS; i++) pthread_create(&threads[i], NULL, post_all, &posters[i]);
    for (size_t i = 0; i < POSTERS; i++) pthread_join(threads[i], NULL);
    WAIT_UNTIL(done == POSTERS * POSTS);
}

static void count_hook(struct stop_hook *hook) {
    (void)hook;
    done++;
}

TEST(test_stopping_runs_hooks_stops_timers_and_loses_no_task) {
    struct task before = {.run = count_task}, after = {.run = count_task};
    struct stop_hook hook = {.run = count_hook}, cancelled = {.run = count_hook};
    struct timer timer = {.fire = must_not_fire};
    loop_on_stop(loop, &hook);
    loop_on_stop(loop, &cancelled);
    stop_hook_cancel(&cancelled);
    timer_start(&timer, loop, UINT64_MAX);
    loops_start(loops);
    loop_post(loop, &before);
    loops_stop(loops);
    assert_int_equal(done, 2);
    assert_null(timer.loop);
    loop_post(loop, &after);
    tear_down(NULL);
    assert_int_equal(done, 3);
}

TEST(test_default_count_is_within_the_machine) {
    assert_in_range(loops_default_count(), 1, uv_available_parallelism());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_timers_fire_in_order_and_never_early_or_once_stopped,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_work_begun_by_a_timer_needs_no_other_event, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_endless_tasks_and_timers_starve_nothing, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_tasks_of_each_thread_run_in_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_stopping_runs_hooks_stops_timers_and_loses_no_task,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_default_count_is_within_the_machine, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
