#include "client/producer/encoder.h"
#include "common/protocol/properties.h"
#include "fixture.h"

static void test_a_forwarded_message_leaves_its_history_behind(void **state) {
    (void)state;
    struct record record = {.topic = SLICE("T"),
                            .body = SLICE("body"),
                            .properties = SLICE("UNIQ_KEY\1old\2TRAN_MSG\1true\2TAGS\1paid\2")};
    struct message_source source = {.broker_name = SLICE("a"), .body_size_max = MIB};
    crk_error err;
    crk_message *received;
    assert_int_equal(message_from_record(&record, &source, &received, &err), CRK_OK);
    crk_options *options = crk_options_new();
    struct encoder *encoder = encoder_create(options, SLICE("g"));

    struct outgoing *o;
    assert_int_equal(encode_message(encoder, received, &(struct send_extras){0}, &o, &err), CRK_OK);
    assert_int_equal(strlen(o->id), UNIQUE_KEY_SIZE);
    assert_true(slice_is(properties_get(o->header.properties, PROPERTY_UNIQUE_KEY), o->id));
    assert_true(slice_is(properties_get(o->header.properties, PROPERTY_TAGS), "paid"));
    assert_null(properties_get(o->header.properties, SLICE("TRAN_MSG")).data);

    outgoing_free(o);
    encoder_free(encoder);
    crk_options_free(options);
    crk_message_free(received);
}

static void test_null_arguments_are_refused(void **state) {
    (void)state;
    crk_producer *producer;
    assert_int_equal(crk_producer_open("127.0.0.1:1", "bad group", NULL, &producer),
                     CRK_ERR_INVALID);
    assert_null(producer);
    assert_int_equal(crk_producer_send(NULL, NULL, NULL), CRK_ERR_INVALID);
    assert_int_equal(crk_producer_flush(NULL, 0), CRK_ERR_INVALID);
    assert_int_equal(crk_producer_close(NULL, 0), CRK_OK);

    /* It never connects, because nothing here gets as far as a route. */
    assert_int_equal(crk_producer_open("127.0.0.1:1", "g", NULL, &producer), CRK_OK);
    crk_message *bodiless = crk_message_new("T", NULL, 5);
    const crk_message *none = NULL;
    assert_int_equal(crk_producer_send(producer, bodiless, NULL), CRK_ERR_INVALID);
    assert_int_equal(crk_producer_send_async(producer, NULL, NULL, NULL), CRK_ERR_INVALID);
    assert_int_equal(crk_producer_send_batch(producer, &none, 1, NULL), CRK_ERR_INVALID);
    assert_int_equal(crk_producer_close(producer, INT64_MAX), CRK_OK);
    crk_message_free(bodiless);
}

static crk_verdict undecided(void *context, const crk_message *message) {
    (void)context, (void)message;
    return CRK_UNDECIDED;
}

TEST(test_a_reply_cannot_be_a_transaction) {
    crk_producer *producer;
    assert_int_equal(crk_producer_open("127.0.0.1:1", "g", NULL, &producer), CRK_OK);
    crk_message *reply = crk_message_new("c_REPLY_TOPIC", "x", 1);
    message_put_property(reply, SLICE("MSG_TYPE"), SLICE("reply"));
    assert_refused(crk_producer_send_transaction(producer, reply, undecided, NULL, NULL),
                   "a reply cannot be");
    crk_message_free(reply);
    crk_producer_close(producer, 0);
}

TEST(test_a_producer_cannot_be_closed_from_inside_a_call) {
    crk_producer *producer;
    crk_error err;
    assert_int_equal(crk_producer_open("127.0.0.1:1", "g", NULL, &producer), CRK_OK);
    assert_ok(producer_enter(producer, &err), &err); /* As around a selector or `execute`. */
    assert_int_equal(crk_producer_flush(producer, 0), CRK_OK);
    assert_refused(crk_producer_close(producer, 0), "its own producer");
    producer_leave(producer);
    assert_int_equal(crk_producer_close(producer, 0), CRK_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_forwarded_message_leaves_its_history_behind),
        cmocka_unit_test(test_null_arguments_are_refused),
        cmocka_unit_test(test_a_reply_cannot_be_a_transaction),
        cmocka_unit_test(test_a_producer_cannot_be_closed_from_inside_a_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
