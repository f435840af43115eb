#include <stdlib.h>

#include "client/pop/handle.h"
#include "unit.h"

static void assert_formats_as(const struct pop_handle *h, const char *expected) {
    char *text = pop_handle_format(h);
    assert_string_equal(text, expected);
    free(text);
}

static void test_a_broker_name_may_have_spaces(void **state) {
    (void)state;
    struct pop_handle h;
    assert_true(pop_handle_parse(SLICE("1 2 3 4 2 my broker 5 6 7"), &h));
    assert_true(slice_is(h.broker_name, "my broker 5"));
    assert_formats_as(&h, "1 2 3 4 2 my broker 5 6 7");
    assert_false(pop_handle_parse(SLICE("1 2 3 4 3 b 6 7"), &h));
    assert_false(pop_handle_parse(SLICE_NONE, &h));
}

static void test_a_record_gets_the_start_of_its_own_queue(void **state) {
    (void)state;
    struct frame reply = {.field_count = 1,
                          .fields = {{SLICE("startOffsetInfo"), SLICE("0 1 10;1 2 20;0 2 30")}}};
    struct pop_handle h = {.pop_ms = 99, .invisible_ms = 5, .broker_name = SLICE("b")};
    struct record record = {.topic = SLICE("T"), .queue_id = 2, .queue_offset = 31};
    crk_error err;
    record.properties = SLICE("POP_CK\0017 98 5 0 1 b 0 7\002"); /* Of another pop. */
    assert_int_equal(pop_handle_locate(&h, &reply, SLICE("T"), &record, &err), CRK_OK);
    assert_formats_as(&h, "30 99 5 0 0 b 2 31");
    record.topic = SLICE("%RETRY%G_T");
    assert_int_equal(pop_handle_locate(&h, &reply, SLICE("T"), &record, &err), CRK_OK);
    assert_formats_as(&h, "20 99 5 0 1 b 2 31");
    record.queue_id = 3;
    assert_int_equal(pop_handle_locate(&h, &reply, SLICE("T"), &record, &err), CRK_EPROTO);
}

/* Acks rely on it: a handle is kept as text, and parsed again. */
static void test_whatever_parses_does_so_again_once_formatted(void **state) {
    (void)state;
    unsigned seed = 1, parsed = 0;
    for (int round = 0; round < 20000; round++) {
        char text[] = "11 22 33 4 1 name 55 66";
        for (int i = 0; i < 2; i++) text[rand_r(&seed) % 23] = " -+09x"[rand_r(&seed) % 6];
        struct pop_handle first, second;
        if (!pop_handle_parse(slice_of(text, 23 - (size_t)rand_r(&seed) % 8), &first)) continue;
        char *formatted = pop_handle_format(&first);
        assert_true(pop_handle_parse(slice_text(formatted), &second));
        assert_formats_as(&second, formatted);
        free(formatted);
        parsed++;
    }
    assert_true(parsed > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_broker_name_may_have_spaces),
        cmocka_unit_test(test_a_record_gets_the_start_of_its_own_queue),
        cmocka_unit_test(test_whatever_parses_does_so_again_once_formatted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
