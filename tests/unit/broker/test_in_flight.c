/* Which popped messages are in flight, and when each is due, given the revive queues' records. */
#include "broker/pop/in_flight.h"
#include "unit.h"

enum { POPPED = 1000, DEADLINE = 5000 };

static struct note note_of(enum note_type type, int64_t start, int64_t first, size_t count) {
    struct note note = {.type = type,
                        .group = SLICE("g"),
                        .topic = SLICE("t"),
                        .start = start,
                        .pop_ms = POPPED,
                        .deadline_ms = DEADLINE};
    for (; note.count < count; note.count++) note.offsets[note.count] = first + (int64_t)note.count;
    return note;
}

static void apply(struct in_flight *set, struct note note, int64_t offset) {
    in_flight_apply(set, &note, offset, offset, POPPED);
}

TEST(test_ack_that_precedes_its_checkpoint_counts_and_holds_the_cursor) {
    struct in_flight set;
    in_flight_init(&set);
    apply(&set, note_of(NOTE_ACK, 7, 8, 1), 0);
    apply(&set, note_of(NOTE_CHECKPOINT, 7, 7, 2), 1);
    apply(&set, note_of(NOTE_CHECKPOINT, 7, 7, 2), 2);
    assert_int_equal(set.count, 1);
    assert_int_equal(in_flight_oldest(&set, 0)->revive_offset, 0);
    assert_int_equal(in_flight_next_due(&set)->note.acked, 2);
    apply(&set, note_of(NOTE_ACK, 7, 7, 1), 3);
    assert_null(in_flight_next_due(&set));
    in_flight_clear(&set);
}

TEST(test_ack_without_a_checkpoint_is_dropped_in_time_whatever_its_receipt_says) {
    struct in_flight set;
    in_flight_init(&set);
    struct note ack = note_of(NOTE_ACK, 7, 7, 1);
    ack.deadline_ms = INT64_C(1) << 42;
    apply(&set, ack, 0);
    assert_int_equal(in_flight_next_due(&set)->due_ms,
                     POPPED + EARLY_ACK_KEPT_MS_MAX + EARLY_ACK_WAIT_MS);
    in_flight_clear(&set);
}

TEST(test_overdue_checkpoint_of_apache_waits_for_its_ack) {
    struct in_flight set;
    in_flight_init(&set);
    struct record record = {
        .properties = SLICE("TAGS\001ck\002"),
        .body =
            SLICE("{\"so\":4,\"pt\":1,\"it\":2,\"bm\":1,\"n\":3,\"q\":0,\"t\":\"t\",\"c\":\"g\"}")};
    struct note note;
    struct json *json;
    crk_error err;
    assert_int_equal(note_parse(&record, &note, &json, &err), CRK_OK);
    apply(&set, note, 0);
    json_free(json);
    const struct flight *flight = in_flight_next_due(&set);
    assert_int_equal(flight->due_ms, POPPED + APACHE_ACK_GRACE_MS);
    assert_int_equal(flight->note.offsets[2], 6);
    assert_int_equal(flight->note.acked, 1);
    in_flight_clear(&set);
}

TEST(test_checkpoints_fall_due_in_order_whichever_are_acked) {
    enum { COUNT = 999, STRIDE = 617 };
    struct in_flight set;
    in_flight_init(&set);
    for (int64_t i = 0; i < COUNT; i++) {
        struct note note = note_of(NOTE_CHECKPOINT, i, i, 1);
        note.deadline_ms += i * STRIDE % COUNT;
        apply(&set, note, i);
    }
    for (int64_t i = 0; i < COUNT; i += 3) apply(&set, note_of(NOTE_ACK, i, i, 1), COUNT + i);
    assert_int_equal(set.checkpoints, COUNT - COUNT / 3);
    int64_t last_ms = 0;
    for (struct flight *flight; (flight = in_flight_next_due(&set)) != NULL;) {
        assert_true(flight->due_ms > last_ms && flight->note.start % 3 != 0);
        last_ms = flight->due_ms;
        in_flight_remove(&set, flight);
    }
    in_flight_clear(&set);
}

TEST(test_damaged_record_is_refused_or_read_within_bounds) {
    static const char body[] =
        "{\"so\":4,\"pt\":1,\"n\":33,\"d\":[0,2],\"q\":0,\"t\":\"t\",\"c\":\"g\"}";
    for (size_t at = 0; at < sizeof body - 1; at++) {
        for (const char *junk = "-9\"x[,"; *junk != '\0'; junk++) {
            char text[sizeof body];
            memcpy(text, body, sizeof body);
            text[at] = *junk;
            struct record record = {.properties = SLICE("TAGS\001ck"), .body = slice_text(text)};
            struct note note;
            struct json *json;
            crk_error err;
            if (note_parse(&record, &note, &json, &err) == CRK_OK)
                assert_true(note.count <= POP_COUNT_MAX && note.start >= 0 && note.queue_id >= 0);
            json_free(json);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ack_that_precedes_its_checkpoint_counts_and_holds_the_cursor),
        cmocka_unit_test(
            test_ack_without_a_checkpoint_is_dropped_in_time_whatever_its_receipt_says),
        cmocka_unit_test(test_overdue_checkpoint_of_apache_waits_for_its_ack),
        cmocka_unit_test(test_checkpoints_fall_due_in_order_whichever_are_acked),
        cmocka_unit_test(test_damaged_record_is_refused_or_read_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
