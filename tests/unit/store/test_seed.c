#include <errno.h>
#include <stdlib.h>

#include "apache_store.h"
#include "pair.h"
#include "store/check/check.h"

static struct queue *queue_of(struct fixture *f, const char *topic) {
    return store_find_queue(f->store, slice_text(topic), 0);
}

static void assert_same_meta(struct fixture *f, struct fixture *c, enum meta_kind kind,
                             const char *key) {
    assert_string_equal(meta_of(c, kind, key), meta_of(f, kind, key));
}

static void put_local(struct fixture *f, enum meta_op op, enum meta_kind kind, const char *key) {
    struct meta_batch batch = {0};
    meta_batch_add(&batch, op, kind, slice_text(key), SLICE("local"));
    MUST(store_put_local_meta(f->store, &batch, &err));
}

/* Leaves "Quiet" with nothing but its next offset, 5, and the group "Old" without its record. */
static void age(struct fixture *f) {
    change_meta(f, META_PUT, META_GROUP, "Old", "kept");
    send_range(f, "Quiet", 0, 5);
    send_range(f, "T", 0, 320);
    expire_all(f);
    assert_int_equal(store_min_offset(f->store), 2 * TEST_SEGMENT_SIZE);
}

PAIR_TEST(test_seed_supplies_what_has_expired) {
    age(f);
    assert_true(store_is_empty(c->store));
    seed_from(f, c);
    assert_false(store_is_empty(c->store) || store_has_reached_seed(c->store));
    assert_int_equal(store_appended_offset(c->store), store_min_offset(f->store));
    copy_all(f, c);
    assert_true(store_has_reached_seed(c->store));
    fixture_close(c);
    c->options.copying = false;
    fixture_open(c);
    assert_string_equal(meta_of(c, META_GROUP, "Old"), "kept@0");
    assert_int_equal(store_lineage(c->store), store_lineage(f->store));
    assert_int_equal(queue_min_offset(queue_of(c, "T")), queue_min_offset(queue_of(f, "T")));
    assert_contains(read_all(c, "T"), "-319");
    assert_int_equal(send_range(c, "Quiet", 5, 6).queue_offset, 5);
    assert_string_equal(read_all(c, "Quiet"), "5-5");
}

PAIR_TEST(test_seeding_resumes_after_a_stop_and_never_shows_the_past) {
    age(f);
    change_meta(f, META_PUT, META_GROUP, "G", "first");
    send_range(f, "Gone", 0, 20);
    int64_t midway = send_range(f, "Again", 0, 20).log_offset;
    change_meta(f, META_DELETE, META_TOPIC, "Gone", "");
    change_meta(f, META_DELETE, META_TOPIC, "Again", "");
    change_meta(f, META_PUT, META_TOPIC, "Again", "");
    send_range(f, "Again", 100, 130);
    change_meta(f, META_PUT, META_GROUP, "G", "second");
    seed_from(f, c);
    change_meta(f, META_PUT, META_GROUP, "Later", "");
    fixture_close(c);
    fixture_open(c);
    copy_until(f, c, midway - 3000);
    fixture_kill(c);
    fixture_open(c);
    assert_false(store_has_reached_seed(c->store));
    assert_same_meta(f, c, META_GROUP, "G");
    assert_int_equal(queue_max_offset(queue_of(c, "Gone")), 0);
    assert_int_equal(queue_max_offset(queue_of(c, "Again")), 0);
    copy_all(f, c);
    assert_string_equal(read_all(c, "Again"), "100-129");
    assert_same_meta(f, c, META_TOPIC, "Again");
    assert_same_meta(f, c, META_GROUP, "Later");
}

PAIR_TEST(test_writing_before_the_seed_is_reached_begins_a_lineage) {
    send_range(f, "T", 0, 100);
    seed_from(f, c);
    copy_until(f, c, 1);
    MUST(store_begin_writing(c->store, &err));
    assert_int_not_equal(store_lineage(c->store), store_lineage(f->store));
    change_meta(c, META_PUT, META_GROUP, "G", "own");
    send_range(c, "New", 0, 3);
    fixture_kill(c);
    fixture_open(c);
    assert_contains(meta_of(c, META_GROUP, "G"), "own@");
    assert_string_equal(read_all(c, "New"), "0-2");
}

PAIR_TEST(test_no_record_is_copied_until_the_seed_is_on_disk) {
    age(f);
    struct buf seed = {0};
    store_make_seed(f->store, &seed);
    start_failing(FILE_OP_RENAME, c->directory, EIO);
    assert_int_equal(store_take_seed(c->store, buf_slice(&seed), &(crk_error){0}), CRK_EIO);
    stop_failing();
    buf_free(&seed);
    copy_all(f, c);
    fixture_kill(c);
    fixture_open(c);
    assert_string_equal(meta_of(c, META_GROUP, "Old"), "kept@0");
}

PAIR_TEST(test_malformed_and_outdated_seeds_are_refused) {
    age(f);
    struct buf seed = {0};
    crk_error cause;
    store_make_seed(f->store, &seed);
    for (size_t size = 0; size < seed.size; size++)
        assert_int_equal(store_take_seed(c->store, slice_of(seed.data, size), &cause), CRK_EPROTO);
    uint8_t *name = memmem(seed.data, seed.size, "Quiet", 5);
    name[1] = '/';
    assert_int_equal(store_take_seed(c->store, buf_slice(&seed), &cause), CRK_EPROTO);
    name[1] = 'u';
    assert_true(store_is_empty(c->store));
    send_range(f, "T", 320, 321);
    seed_from(f, c);
    copy_all(f, c);
    assert_int_equal(store_take_seed(c->store, buf_slice(&seed), &cause), CRK_EINVAL);
    /* Only those that it refuses: each one taken would cost two checkpoints. */
    uint64_t random = 3;
    for (int i = 0; i < 2000; i++) {
        size_t size;
        uint8_t *bytes = unit_mutate(&random, buf_slice(&seed), &size);
        if (size < 25 || memcmp(bytes + 17, seed.data + 17, 8) == 0)
            assert_int_not_equal(store_take_seed(c->store, slice_of(bytes, size), &cause), CRK_OK);
        free(bytes);
    }
    buf_free(&seed);
}

static void adopt_apaches(struct fixture *f, int64_t count) {
    struct apache a = apache_begin(f);
    apache_send(&a, "T", 0, count);
    fixture_open(f);
}

PAIR_TEST(test_copy_of_apaches_log_keeps_local_metadata_and_can_be_promoted) {
    adopt_apaches(f, 400);
    assert_int_equal(store_follow_apache(c->store, 5, &(crk_error){0}), CRK_EINVAL);
    MUST(store_follow_apache(c->store, TEST_SEGMENT_SIZE, &err));
    copy_all(f, c);
    fixture_kill(c);
    fixture_open(c);
    assert_contains(read_all(c, "T"), "-399");
    put_local(c, META_PUT, META_GROUP, "G");
    char *first = mem_strdup(meta_of(c, META_GROUP, "G"));
    put_local(c, META_DELETE, META_GROUP, "G");
    put_local(c, META_PUT, META_GROUP, "G");
    assert_string_not_equal(meta_of(c, META_GROUP, "G"), first);
    free(first);
    fixture_close(c);
    c->options.copying = false;
    fixture_open(c);
    assert_false(store_needs_import(c->store));
    assert_int_equal(store_lineage(c->store), store_appended_offset(f->store));
    change_meta(c, META_PUT, META_GROUP, "Own", "logged");
    assert_int_equal(send_range(c, "T", 400, 401).queue_offset, 400);
    fixture_kill(c);
    fixture_open(c);
    assert_contains(meta_of(c, META_GROUP, "G"), "local@");
    assert_contains(meta_of(c, META_GROUP, "Own"), "logged@");
}

PAIR_TEST(test_apaches_slave_is_adopted_without_a_record_and_follows_a_new_lineage) {
    adopt_apaches(f, 200);
    change_meta(f, META_PUT, META_TOPIC, "T", "imported");
    send_range(f, "T", 200, 210);
    adopt_apaches(c, 100);
    int64_t end = store_appended_offset(c->store);
    assert_true(store_needs_import(c->store));
    put_local(c, META_PUT, META_TOPIC, "T");
    put_local(c, META_PUT, META_GROUP, "Stale");
    MUST(store_finish_import(c->store, &err));
    fixture_kill(c);
    fixture_open(c);
    assert_int_equal(store_appended_offset(c->store), end);
    assert_int_equal(store_lineage(c->store), INT64_MAX);
    assert_contains(meta_of(c, META_GROUP, "Stale"), "local@");

    seed_from(f, c);
    copy_all(f, c);
    assert_int_equal(store_lineage(c->store), store_lineage(f->store));
    assert_string_equal(meta_of(c, META_GROUP, "Stale"), "none");
    assert_same_meta(f, c, META_TOPIC, "T");
    assert_string_equal(read_all(c, "T"), "0-209");
}

PAIR_TEST(test_seeded_copy_passes_the_offline_check) {
    fixture_close(c);
    c->options.index_slots = 50;
    c->options.index_entries = 200;
    fixture_open(c);
    age(f);
    seed_from(f, c);
    copy_all(f, c);
    fixture_close(c);
    struct check_report report;
    MUST(store_check(&c->options, &(struct check_progress){0}, &report, &err));
    if (report.count > 0) fail_msg("%s", report.findings[0].text);
    check_report_free(&report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PAIR(test_seed_supplies_what_has_expired),
        WITH_PAIR(test_seeding_resumes_after_a_stop_and_never_shows_the_past),
        WITH_PAIR(test_writing_before_the_seed_is_reached_begins_a_lineage),
        WITH_PAIR(test_no_record_is_copied_until_the_seed_is_on_disk),
        WITH_PAIR(test_malformed_and_outdated_seeds_are_refused),
        WITH_PAIR(test_copy_of_apaches_log_keeps_local_metadata_and_can_be_promoted),
        WITH_PAIR(test_apaches_slave_is_adopted_without_a_record_and_follows_a_new_lineage),
        WITH_PAIR(test_seeded_copy_passes_the_offline_check),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
