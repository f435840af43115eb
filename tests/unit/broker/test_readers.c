#include "broker/readers/readers.h"
#include "node.h"

enum { RESULTS_MAX = COLD_THREADS * COLD_RESULTS_PER_THREAD_MAX, READS = 20 * RESULTS_MAX };

static struct node node;
static struct readers *readers;
static struct cold_read reads[READS];
static atomic_int begun, done, refused, excess;

static void on_read(struct cold_read *cold, struct store_reader *reader) {
    (void)cold;
    (void)reader;
    int count = ++begun;
    excess += count - done > RESULTS_MAX;
}

static void on_done(struct cold_read *cold) {
    (void)cold;
    done++;
}

/* Keeps the loop from taking any result until the threads have had their chance. */
static void submit_all(void *loop) {
    for (size_t i = 0; i < READS; i++) {
        reads[i] = (struct cold_read){.read = on_read, .done = on_done};
        refused += readers_submit(readers, loop, &reads[i], &(crk_error){0}) != CRK_OK;
    }
    while (refused == 0 && begun < RESULTS_MAX) uv_sleep(1);
}

static int start(void **state) {
    (void)state;
    begun = done = refused = excess = 0;
    open_store(&node, false);
    if (loops_create(1, &node.loops, &(crk_error){0}) != CRK_OK) return 1;
    readers = readers_create(node.store, node.loops);
    readers_start(readers);
    return 0;
}

static int stop(void **state) {
    (void)state;
    crk_error err;
    loops_free(node.loops);
    readers_free(readers);
    bool failed = store_close(node.store, &err) != CRK_OK;
    settings_free(&broker_schema, node.config);
    return file_remove_tree(node.root, &err) != CRK_OK || failed || done != READS;
}

TEST(test_threads_do_not_pile_up_results_for_a_busy_loop) {
    loops_start(node.loops);
    loop_call(loops_at(node.loops, 0), submit_all, loops_at(node.loops, 0));
    assert_int_equal(refused, 0);
    while (done < READS) uv_sleep(1);
    assert_int_equal(excess, 0);
}

TEST(test_stopping_finishes_the_reads_although_no_loop_takes_results) {
    submit_all(loops_at(node.loops, 0));
    readers_stop(readers);
    assert_int_equal(begun, READS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_threads_do_not_pile_up_results_for_a_busy_loop, start,
                                        stop),
        cmocka_unit_test_setup_teardown(
            test_stopping_finishes_the_reads_although_no_loop_takes_results, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
