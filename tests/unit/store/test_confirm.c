#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "apache_store.h"
#include "pair.h"
#include "store/confirm.h"
#include "store/office.h"

static void join(struct fixture *f) {
    if (f->store != NULL) fixture_close(f);
    f->options.confirming = true;
    fixture_open(f);
}

static int64_t end_of(struct fixture *f) {
    return store_appended_offset(f->store);
}

static void lead(struct fixture *f) {
    MUST(store_claim_log(f->store, &err));
    store_confirm(f->store, end_of(f));
    MUST(store_begin_writing(f->store, &err));
}

/* Leaves messages 0-9 of "T" confirmed, and a tail up to `count`. Returns where that begins. */
static int64_t lead_with_tail(struct fixture *f, int64_t count) {
    join(f);
    lead(f);
    send_range(f, "T", 0, 10);
    int64_t confirmed = end_of(f);
    store_confirm(f->store, confirmed);
    send_range(f, "T", 10, count);
    return confirmed;
}

static void flush_and_kill(struct fixture *f) {
    MUST(store_flush(f->store, &err));
    fixture_kill(f);
}

static void reboot(struct fixture *f) {
    overwrite_file(fixture_path(f, "commitlog/crocket.open"), 0, 36, 'x');
}

STORE_TEST(test_only_whole_confirmed_records_are_readable) {
    int64_t confirmed = lead_with_tail(f, 400);
    change_meta(f, META_PUT, META_GROUP, "G", "new");
    MUST(store_flush(f->store, &err));
    store_confirm(f->store, confirmed + 100);
    store_confirm(f->store, 0);
    assert_int_equal(store_readable_offset(f->store), confirmed);
    assert_string_equal(read_all(f, "T"), "0-9");
    assert_string_equal(meta_of(f, META_GROUP, "G"), "none");
    store_confirm(f->store, TEST_SEGMENT_SIZE - 1);
    assert_true(store_readable_offset(f->store) < TEST_SEGMENT_SIZE - 1);
    store_confirm(f->store, end_of(f));
    assert_string_equal(read_all(f, "T"), "0-399");
    assert_contains(meta_of(f, META_GROUP, "G"), "new");
}

static void count_call(void *count) {
    ++*(_Atomic int *)count;
}

STORE_TEST(test_sync_flush_holds_only_what_is_synced) {
    _Atomic int syncs = 0;
    f->options.sync_flush = true;
    join(f);
    lead(f);
    store_observe_syncs(f->store, count_call, &syncs);
    send_range(f, "T", 0, 1);
    WAIT_UNTIL(syncs > 0);
    store_observe_syncs(f->store, NULL, NULL);
    assert_int_equal(store_held_offset(f->store), end_of(f));
    assert_string_equal(read_all(f, "T"), "");
    store_confirm(f->store, INT64_MAX);
    uint64_t office = store_office(f->store);
    start_failing(FILE_OP_SYNC, "commitlog/0", EIO);
    send_range(f, "T", 1, 2);
    assert_int_equal(
        store_await_readable(f->store, office, end_of(f), STORE_WAIT_FOREVER, &(crk_error){0}),
        CRK_EIO);
    assert_true(store_held_offset(f->store) < end_of(f));
    assert_string_equal(read_all(f, "T"), "0-0");
}

STORE_TEST(test_a_cut_frees_offsets_and_undoes_a_deletion) {
    lead_with_tail(f, 10);
    change_meta(f, META_PUT, META_TOPIC, "T", "");
    int64_t confirmed = end_of(f);
    store_confirm(f->store, confirmed);
    send_range(f, "T", 10, 700);
    change_meta(f, META_DELETE, META_TOPIC, "T", "");
    crk_error refusal;
    assert_int_equal(store_cut(f->store, confirmed, &refusal), CRK_EINVAL);
    store_stop_writing(f->store);
    assert_int_equal(store_begin_writing(f->store, &refusal), CRK_EBUSY);
    assert_int_equal(store_cut(f->store, confirmed + 1, &refusal), CRK_EINVAL);
    assert_int_equal(store_cut(f->store, end_of(f) + 1, &refusal), CRK_EINVAL);
    assert_int_equal(store_cut(f->store, 0, &refusal), CRK_ECORRUPT);
    assert_contains(refusal.message, "it is confirmed up to");
    MUST(store_cut(f->store, confirmed, &err));
    lead(f);
    assert_int_equal(send_range(f, "T", 1000, 1001).queue_offset, 10);
    store_confirm(f->store, end_of(f));
    fixture_close(f);
    assert_false(file_exists(fixture_path(f, "commitlog/%020d", 2 * TEST_SEGMENT_SIZE)));
    fixture_open(f);
    assert_string_equal(read_all(f, "T"), "0-9,1000-1000");
    assert_false(store_may_have_lost_held(f->store));
}

STORE_TEST(test_a_start_finishes_an_interrupted_cut) {
    int64_t confirmed = lead_with_tail(f, 400);
    store_stop_writing(f->store);
    start_failing(FILE_OP_ZERO, "65536", EIO);
    assert_int_equal(store_cut(f->store, confirmed, &(crk_error){0}), CRK_EIO);
    fixture_kill(f);
    fixture_open(f);
    assert_int_equal(end_of(f), confirmed);
    assert_false(store_found_damage(f->store));
}

STORE_TEST(test_a_tail_survives_unreadable_and_keeps_apache_out) {
    lead_with_tail(f, 300);
    int64_t end = end_of(f);
    flush_and_kill(f);
    fixture_open(f);
    assert_int_equal(end_of(f), end);
    assert_string_equal(read_all(f, "T"), "0-9");
    fixture_close(f);
    assert_true(file_exists(fixture_path(f, "commitlog/crocket.open")));
    reboot(f);
    fixture_open(f);
    assert_false(store_may_have_lost_held(f->store));
    assert_string_equal(read_all(f, "T"), "0-9");
    store_confirm(f->store, end);
    assert_string_equal(read_all(f, "T"), "0-299");
    fixture_close(f);
    assert_false(file_exists(fixture_path(f, "commitlog/crocket.open")));
}

STORE_TEST(test_a_power_cut_is_remembered_until_it_is_noted) {
    lead_with_tail(f, 20);
    flush_and_kill(f);
    reboot(f);
    f->options.sync_flush = true; /* What counts is the setting at the time. */
    fixture_open(f);
    fixture_kill(f);
    fixture_open(f);
    assert_true(store_may_have_lost_held(f->store));
    MUST(store_forget_loss(f->store, &err));
    fixture_kill(f);
    reboot(f);
    fixture_open(f);
    assert_false(store_may_have_lost_held(f->store));
}

STORE_TEST(test_lost_records_are_noticed) {
    lead_with_tail(f, 20);
    int64_t last = send_range(f, "T", 20, 21).log_offset;
    flush_and_kill(f);
    overwrite_log(f, last + 200, 1, 0);
    fixture_open(f);
    assert_int_equal(end_of(f), last);
    assert_true(store_may_have_lost_held(f->store));
    MUST(store_forget_loss(f->store, &err));
    fixture_kill(f);
    remove_name(f, "commitlog");
    fixture_open(f);
    assert_true(store_may_have_lost_held(f->store));
}

PAIR_TEST(test_damage_in_a_tail_is_passed_over_and_only_ones_own_counts) {
    int64_t confirmed = lead_with_tail(f, 20);
    flush_and_kill(f);
    overwrite_log(f, confirmed + 200, 1, 0);
    fixture_open(f);
    assert_true(store_may_have_lost_held(f->store) && store_found_damage(f->store));
    c->options.sync_flush = true;
    join(c);
    copy_all(f, c);
    assert_string_equal(read_all(c, "T"), "");
    store_confirm(c->store, end_of(c));
    assert_string_equal(read_all(c, "T"), "0-9,11-19");
    assert_false(store_found_damage(c->store));
}

PAIR_TEST(test_a_copy_follows_a_confirm_that_is_ahead_of_it) {
    int64_t confirmed = lead_with_tail(f, 300);
    join(c);
    store_confirm(c->store, confirmed);
    copy_all(f, c);
    assert_string_equal(read_all(c, "T"), "0-9");
    seed_from(f, c); /* Its tail is ahead of the seed, which is as of the confirm. */
    struct log_probe ours, theirs;
    MUST(store_probe_last(c->store, &ours, &err));
    store_confirm(f->store, end_of(f));
    MUST(store_probe_last(f->store, &theirs, &err));
    assert_true(ours.offset > confirmed && ours.offset == theirs.offset &&
                ours.digest == theirs.digest);
}

PAIR_TEST(test_a_copy_short_of_its_seed_is_incomplete_and_leads_under_a_new_lineage) {
    send_range(f, "Gone", 0, 100);
    change_meta(f, META_DELETE, META_TOPIC, "Gone", "");
    join(c);
    seed_from(f, c);
    copy_until(f, c, 10000);
    assert_false(store_holds_seed(c->store));
    MUST(store_claim_log(c->store, &err));
    assert_int_equal(store_lineage(c->store), end_of(c));
    assert_true(store_holds_seed(c->store));
    lead(c);
    assert_string_equal(read_all(c, "Gone"), "");
}

STORE_TEST(test_retention_stops_at_the_confirm) {
    lead_with_tail(f, 500);
    expire_all(f);
    assert_int_equal(store_min_offset(f->store), 0);
    store_confirm(f->store, end_of(f));
    expire_all(f);
    assert_int_equal(store_min_offset(f->store), 3 * TEST_SEGMENT_SIZE);
}

STORE_TEST(test_a_controller_mode_store_joins_with_its_undispatched_end) {
    struct apache a = apache_begin(f);
    apache_send(&a, "T", 0, 10);
    a.lagging = true;
    apache_send(&a, "T", 10, 15);
    apache_checkpoint(&a);
    put_text(f, "epochFileCheckpoint", "1\n0\n1-0\n");
    put_text(f, "brokerIdentity", "DefaultCluster#broker-a#1");
    join(f);
    assert_string_equal(read_all(f, "T"), "0-14");
    MUST(store_claim_log(f->store, &err));
    assert_int_equal(store_lineage(f->store), a.end);
}

STORE_TEST(test_a_wait_ends_with_its_office_though_the_offset_is_used_again) {
    int64_t confirmed = lead_with_tail(f, 11), end = end_of(f);
    uint64_t office = store_office(f->store);
    crk_error why;
    assert_int_equal(store_check_readable(f->store, office, end, &why), CRK_EBUSY);
    assert_int_equal(store_await_appended(f->store, 1, &why), CRK_ETIMEOUT);
    store_stop_writing(f->store);
    assert_int_equal(store_await_appended(f->store, STORE_WAIT_FOREVER, &why), CRK_EREADONLY);
    MUST(store_cut(f->store, confirmed, &err));
    lead(f);
    send_range(f, "T", 100, 102);
    store_confirm(f->store, end_of(f));
    assert_int_equal(store_check_readable(f->store, office, end, &why), CRK_EREADONLY);
    MUST(store_check_readable(f->store, office, confirmed, &err));
    MUST(store_await_appended(f->store, 0, &err));
}

struct writer {
    struct fixture *f;
    _Atomic int64_t confirmed_count;
    int status;
};

static void *write_until_deposed(void *context) {
    struct writer *w = context;
    struct append_batch batch = {0};
    for (crk_error err; w->status == CRK_OK; append_batch_truncate(&batch, 0)) {
        add_message(w->f, &batch, "T", 0, w->confirmed_count, false);
        if ((w->status = store_append(w->f->store, &batch)) != CRK_OK) break;
        int64_t end = batch.items[0].log_offset + batch.items[0].size;
        w->status = store_await_readable(w->f->store, batch.office, end, STORE_WAIT_FOREVER, &err);
        w->confirmed_count += w->status == CRK_OK;
    }
    append_batch_free(&batch);
    return NULL;
}

STORE_TEST(test_a_waiting_thread_wakes_for_confirms_and_for_the_fence) {
    join(f);
    lead(f);
    struct writer w = {.f = f};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write_until_deposed, &w), 0);
    for (int count = 0;; count++) {
        WAIT_UNTIL(end_of(f) > store_readable_offset(f->store));
        if (count == 20) break;
        store_confirm(f->store, end_of(f));
    }
    store_stop_writing(f->store);
    pthread_join(thread, NULL);
    assert_int_equal(w.status, CRK_EREADONLY);
    assert_int_equal(w.confirmed_count, 20);
    assert_string_equal(read_all(f, "T"), "0-19");
}

STORE_TEST(test_a_long_tail_holds_sends_back) {
    fixture_close(f);
    MUST(store_wipe(&f->options, &err));
    f->options.segment_size = 3 * STORE_TAIL_MAX;
    join(f);
    lead(f);
    struct record draft = {.topic = SLICE("T"), .body = {mem_alloc(MIB), MIB}};
    struct append_batch batch = {0};
    for (; end_of(f) <= STORE_TAIL_MAX; append_batch_truncate(&batch, 0)) {
        MUST(append_batch_add(&batch, f->store, &draft, SLICE_NONE, false, &err));
        assert_ok(store_append(f->store, &batch), &batch.error);
    }
    append_batch_free(&batch);
    free((void *)draft.body.data);
    MUST(store_flush(f->store, &err));
    crk_error why;
    assert_int_equal(store_pressure(f->store, 1, &why), CRK_EBUSY);
    assert_contains(why.message, "await a majority");
    store_confirm(f->store, end_of(f));
    assert_int_equal(store_readable_offset(f->store), end_of(f));
    MUST(store_pressure(f->store, 1, &err));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_only_whole_confirmed_records_are_readable),
        WITH_STORE(test_sync_flush_holds_only_what_is_synced),
        WITH_STORE(test_a_cut_frees_offsets_and_undoes_a_deletion),
        WITH_STORE(test_a_start_finishes_an_interrupted_cut),
        WITH_STORE(test_a_tail_survives_unreadable_and_keeps_apache_out),
        WITH_STORE(test_a_power_cut_is_remembered_until_it_is_noted),
        WITH_STORE(test_lost_records_are_noticed),
        WITH_PAIR(test_damage_in_a_tail_is_passed_over_and_only_ones_own_counts),
        WITH_PAIR(test_a_copy_follows_a_confirm_that_is_ahead_of_it),
        WITH_PAIR(test_a_copy_short_of_its_seed_is_incomplete_and_leads_under_a_new_lineage),
        WITH_STORE(test_retention_stops_at_the_confirm),
        WITH_STORE(test_a_controller_mode_store_joins_with_its_undispatched_end),
        WITH_STORE(test_a_wait_ends_with_its_office_though_the_offset_is_used_again),
        WITH_STORE(test_a_waiting_thread_wakes_for_confirms_and_for_the_fence),
        WITH_STORE(test_a_long_tail_holds_sends_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
