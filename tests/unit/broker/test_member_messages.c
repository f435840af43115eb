#include "unit.h"

#include <stdlib.h>

#include "broker/failover/messages.h"

enum { ROUNDS = 2000 };

static int64_t any_number(uint64_t *seed) {
    return (int64_t)(unit_random(seed) >> (3 + unit_random_below(seed, 60)));
}

static bool any_flag(uint64_t *seed) {
    return unit_random_below(seed, 2) == 0;
}

static struct nonce any_nonce(uint64_t *seed) {
    uint64_t incarnation = unit_random(seed) | 1;
    return (struct nonce){incarnation, unit_random(seed)};
}

static void any_address(uint64_t *seed, char address[ADDRESS_TEXT_SIZE]) {
    size_t size = any_flag(seed) ? ADDRESS_TEXT_SIZE - 1 : unit_random_below(seed, 20);
    for (size_t i = 0; i < size; i++) address[i] = (char)('!' + unit_random_below(seed, 94));
    address[size] = '\0';
}

static struct epochs any_epochs(uint64_t *seed) {
    struct epochs table = {0};
    struct epoch_entry entry = {0};
    for (size_t left = 1 + unit_random_below(seed, 6); left > 0; left--) {
        entry.epoch += 1 + (int64_t)unit_random_below(seed, 100000);
        entry.start += (int64_t)unit_random_below(seed, 3) * 1000;
        epochs_add(&table, entry);
    }
    return table;
}

static void any_status(uint64_t *seed, struct member_status *s) {
    memset(s, 0, sizeof *s);
    s->nonce = any_nonce(seed);
    s->echo = any_nonce(seed);
    s->sequence = unit_random(seed);
    s->term = any_number(seed);
    s->state = (enum member_state)unit_random_below(seed, MEMBER_FAILED + 1);
    s->position.epoch = any_number(seed);
    s->position.end = any_number(seed);
    s->confirm = any_number(seed);
    s->promise = s->position.epoch + any_number(seed);
    bool *flags[] = {&s->suspect, &s->damaged, &s->streaming, &s->hears_master, &s->opening};
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) *flags[i] = any_flag(seed);
    s->resignations = (uint8_t)unit_random(seed);
    s->successor = (int)unit_random_below(seed, MEMBERS_MAX + 1) - 1;
    s->fenced_by = unit_random(seed);
    s->appointee = unit_random(seed);
    any_address(seed, s->addresses.rpc);
    any_address(seed, s->addresses.replication);
}

static void assert_same_epochs(const struct epochs *a, const struct epochs *b) {
    assert_int_equal(a->count, b->count);
    assert_memory_equal(a->entries, b->entries, a->count * sizeof *a->entries);
}

static void assert_in_order(const struct epochs *table) {
    for (size_t i = 1; i < table->count; i++) {
        assert_true(table->entries[i].epoch > table->entries[i - 1].epoch);
        assert_true(table->entries[i].start >= table->entries[i - 1].start);
    }
}

/* How many kinds of message these bytes pass for. */
static int decode_as_all(struct slice bytes) {
    crk_error err;
    struct member_status status;
    struct member_hello hello;
    struct member_greeting greeting = {0};
    struct member_record record = {0};
    int kinds = (member_status_decode(bytes, &status, &err) == CRK_OK) +
                (member_hello_decode(bytes, &hello, &err) == CRK_OK) +
                (member_greeting_decode(bytes, &greeting, &err) == CRK_OK) +
                (member_record_decode(bytes, &record, &err) == CRK_OK);
    assert_in_order(&greeting.epochs);
    assert_in_order(&record.epochs);
    epochs_free(&greeting.epochs);
    epochs_free(&record.epochs);
    return kinds;
}

/* No part of a message passes for one, more may follow it, and damage does no harm. Frees it. */
static void check_framing(uint64_t *seed, struct buf *message) {
    assert_int_equal(decode_as_all(slice_of(message->data, message->size - 1)), 0);
    assert_int_equal(decode_as_all(slice_of(message->data, unit_random_below(seed, message->size))),
                     0);
    size_t size;
    uint8_t *mutated = unit_mutate(seed, buf_slice(message), &size);
    assert_true(decode_as_all(slice_of(mutated, size)) <= 1);
    free(mutated);
    buf_add_be64(message, unit_random(seed));
    assert_int_equal(decode_as_all(buf_slice(message)), 1);
    buf_free(message);
}

TEST(test_statuses_survive_encoding) {
    crk_error err;
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        struct member_status sent, got;
        memset(&got, 0, sizeof got);
        any_status(&seed, &sent);
        struct buf out = {0};
        member_status_encode(&sent, &out);
        assert_true(out.size <= MEMBER_STATUS_SIZE_MAX);
        assert_ok(member_status_decode(buf_slice(&out), &got, &err), &err);
        assert_memory_equal(&sent, &got, sizeof got);
        check_framing(&seed, &out);
    }
}

TEST(test_hellos_survive_encoding) {
    crk_error err;
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        struct member_hello sent = {.from = (int)(round % MEMBERS_MAX)}, got;
        sent.promise = any_number(&seed);
        sent.nonce = any_nonce(&seed);
        struct buf out = {0};
        member_hello_encode(&sent, &out);
        assert_true(out.size <= MEMBER_HELLO_SIZE_MAX);
        assert_ok(member_hello_decode(buf_slice(&out), &got, &err), &err);
        assert_true(got.from == sent.from && got.promise == sent.promise);
        assert_true(nonce_equal(got.nonce, sent.nonce));
        check_framing(&seed, &out);
    }
}

TEST(test_greetings_survive_encoding) {
    crk_error err;
    struct member_greeting got = {0};
    for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
        struct member_greeting sent = {.echo = any_nonce(&seed)};
        sent.epochs = any_epochs(&seed);
        sent.end = epochs_last(&sent.epochs).start + any_number(&seed);
        struct buf out = {0};
        member_greeting_encode(&sent, &out);
        assert_ok(member_greeting_decode(buf_slice(&out), &got, &err), &err);
        assert_true(nonce_equal(got.echo, sent.echo) && got.end == sent.end);
        assert_same_epochs(&got.epochs, &sent.epochs);
        check_framing(&seed, &out);
        epochs_free(&sent.epochs);
    }
    epochs_free(&got.epochs);
}

TEST(test_records_survive_encoding) {
    crk_error err;
    struct member_record got = {0};
    for (uint64_t round = 0, seed = 4; round < ROUNDS; round++) {
        struct member_record sent = {.suspect = (round & 1) != 0, .damaged = (round & 2) != 0};
        sent.epochs = any_epochs(&seed);
        sent.promise = epochs_last(&sent.epochs).epoch + any_number(&seed);
        sent.spent_term = any_number(&seed);
        struct buf out = {0};
        member_record_encode(&sent, &out);
        assert_ok(member_record_decode(buf_slice(&out), &got, &err), &err);
        assert_true(got.promise == sent.promise && got.spent_term == sent.spent_term);
        assert_true(got.suspect == sent.suspect && got.damaged == sent.damaged);
        assert_same_epochs(&got.epochs, &sent.epochs);
        check_framing(&seed, &out);
        epochs_free(&sent.epochs);
    }
    epochs_free(&got.epochs);
}

TEST(test_record_keeps_its_format) {
    crk_error err;
    struct member_record record = {0};
    struct slice saved = SLICE("\4"
                               "\0\0\0\0\0\2\0\1"
                               "\0\0\0\0\0\0\0\2"
                               "\0\1"
                               "\0\0\0\1"
                               "\0\0\0\0\0\1\0\1"
                               "\0\0\0\0\0\0\1\0");
    assert_ok(member_record_decode(saved, &record, &err), &err);
    assert_true(record.promise == 131073 && record.spent_term == 2);
    assert_true(record.suspect && !record.damaged && record.epochs.count == 1);
    assert_true(record.epochs.entries[0].epoch == 65537 && record.epochs.entries[0].start == 256);
    epochs_free(&record.epochs);
}

TEST(test_impossible_statuses_are_refused) {
    const struct member_status bad[] = {
        {.nonce = {0, 0}},
        {.nonce = {1, 0}, .term = -1},
        {.nonce = {1, 0}, .promise = INT64_MAX},
        {.nonce = {1, 0}, .promise = 1, .position = {2, 0}},
        {.nonce = {1, 0}, .successor = MEMBERS_MAX},
        {.nonce = {1, 0}, .addresses.rpc = "host:1\nforged line"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        struct buf out = {0};
        member_status_encode(&bad[i], &out);
        assert_int_equal(decode_as_all(buf_slice(&out)), 0);
        buf_free(&out);
    }
}

TEST(test_tables_share_up_to_the_newest_common_entry) {
    struct epoch_entry ours[] = {{1, 0}, {3, 50}, {4, 50}, {6, 90}};
    struct epoch_entry theirs[] = {{1, 0}, {3, 50}, {5, 70}, {6, 80}};
    struct epochs own = {ours, 4, 4}, other = {theirs, 4, 4}, none = {0};
    assert_int_equal(epochs_shared(&own, &other), 2);
    assert_int_equal(epochs_shared(&own, &none), 0);
    assert_int_equal(epochs_end_of(&own, 0), 0);
    assert_int_equal(epochs_end_of(&own, 3), 50);
    assert_int_equal(epochs_end_of(&other, 3), 70);
    assert_int_equal(epochs_end_of(&own, 6), INT64_MAX);
    assert_int_equal(epochs_reached(&own, 49), 1);
    assert_int_equal(epochs_reached(&own, 50), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_statuses_survive_encoding),
        cmocka_unit_test(test_hellos_survive_encoding),
        cmocka_unit_test(test_greetings_survive_encoding),
        cmocka_unit_test(test_records_survive_encoding),
        cmocka_unit_test(test_record_keeps_its_format),
        cmocka_unit_test(test_impossible_statuses_are_refused),
        cmocka_unit_test(test_tables_share_up_to_the_newest_common_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
