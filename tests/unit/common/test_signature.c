#include <stdlib.h>

#include "common/protocol/codes.h"
#include "common/protocol/signature.h"
#include "unit.h"

static void assert_signs(struct slice secret, const char *text, const char *expected) {
    struct signing_key key;
    signing_key_init(&key, secret);
    char signature[SIGNATURE_SIZE];
    signature_of_bytes(&key, slice_text(text), signature);
    assert_slice_is(slice_of(signature, sizeof signature), expected);
}

TEST(test_it_is_the_hmac_of_rfc_2202) {
    assert_signs(SLICE("Jefe"), "what do ya want for nothing?", "7/zfauXrL6LSdBbV8YTfnCWafHk=");
    uint8_t longer_than_a_block[80];
    memset(longer_than_a_block, 0xAA, sizeof longer_than_a_block);
    assert_signs(slice_of(longer_than_a_block, sizeof longer_than_a_block),
                 "Test Using Larger Than Block-Size Key - Hash Key First",
                 "qkrl4VJy0A6VcFY3zoo7Ve1AIRI=");
}

static struct credentials shop(void) {
    struct credentials c;
    crk_error err;
    assert_ok(credentials_init(&c, SLICE("shop"), SLICE("secret"), &err), &err);
    return c;
}

static struct frame *signed_frame(int32_t code, bool binary, struct slice value) {
    struct credentials c = shop();
    struct buf out = {0};
    buf_add(&out, SLICE("earlier output"));
    struct frame_writer w;
    frame_begin(&w, &out, &(struct frame_head){.code = code, .binary = binary});
    frame_sign(&w, &c);
    frame_add(&w, "topic", value);
    frame_add_int(&w, "b", -7);
    frame_body(&w);
    buf_add(&out, SLICE("body"));
    frame_end(&w, 0);
    struct frame f;
    crk_error err;
    assert_ok(frame_parse(out.data + w.start, out.size - w.start, &f, &err), &err);
    struct frame *copy = frame_clone(&f);
    buf_free(&out);
    return copy;
}

TEST(test_values_are_signed_in_the_order_of_their_keys_and_then_the_body) {
    char expected[SIGNATURE_SIZE + 1] = "";
    struct credentials c = shop();
    signature_of_bytes(&c.key, SLICE("shop-7a\"\1body"), expected);
    for (int binary = 0; binary <= 1; binary++) {
        struct frame *f = signed_frame(REQ_SEND_MESSAGE, binary, SLICE("a\"\1"));
        assert_slice_is(frame_field(f, FIELD_SIGNATURE), expected);
        free(f);
    }
}

TEST(test_any_value_verifies_until_something_changes) {
    struct credentials c = shop();
    struct signing_key other;
    signing_key_init(&other, SLICE("secres"));
    uint64_t seed = 1;
    uint8_t value[6000];
    for (int round = 0; round < 200; round++) {
        size_t size = 1 + unit_random_below(&seed, sizeof value);
        for (size_t i = 0; i < size; i++) value[i] = (uint8_t)unit_random(&seed);
        struct frame *f = signed_frame(REQ_SEND_MESSAGE, round % 2, slice_of(value, size));
        assert_true(signature_verify(&c.key, f));
        assert_false(signature_verify(&other, f));
        size_t victim = unit_random_below(&seed, f->field_count + 1);
        (victim < f->field_count ? &f->fields[victim].value : &f->body)->size--;
        assert_false(signature_verify(&c.key, f));
        free(f);
    }
}

static bool may_be_added(int32_t code, const char *key) {
    struct credentials c = shop();
    struct frame *copy = signed_frame(code, false, SLICE("orders"));
    struct frame f = {.code = code, .body = copy->body, .field_count = copy->field_count + 1};
    memcpy(f.fields, copy->fields, copy->field_count * sizeof *f.fields);
    f.fields[copy->field_count] = (struct field){slice_text(key), SLICE("true")};
    bool verified = signature_verify(&c.key, &f);
    free(copy);
    return verified;
}

TEST(test_only_harmless_fields_may_be_unsigned) {
    assert_true(may_be_added(REQ_SEND_MESSAGE, "SecurityToken"));
    assert_true(may_be_added(REQ_SEND_MESSAGE, "__ZONE_NAME"));
    assert_true(may_be_added(REQ_QUERY_MESSAGE, "_UNIQUE_KEY_QUERY"));
    assert_false(may_be_added(REQ_SEND_MESSAGE, "_UNIQUE_KEY_QUERY"));
    assert_false(may_be_added(REQ_REGISTER_BROKER, "__ZONE_NAME"));
    assert_false(may_be_added(REQ_SEND_MESSAGE, "topic"));
    assert_false(may_be_added(REQ_SEND_MESSAGE, "OnsChannel"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_is_the_hmac_of_rfc_2202),
        cmocka_unit_test(test_values_are_signed_in_the_order_of_their_keys_and_then_the_body),
        cmocka_unit_test(test_any_value_verifies_until_something_changes),
        cmocka_unit_test(test_only_harmless_fields_may_be_unsigned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
