#include "fixture.h"

static char broker_name[] = "broker-a";
static const struct route_broker broker = {.name = broker_name};
const struct route_queue fixture_queue = {&broker, "127.0.0.1:10911", 3};

uint8_t *fixture_mutant(struct slice original, uint64_t *seed, size_t *size) {
    bool cut = unit_random_below(seed, 4) == 0;
    *size = cut ? 1 + unit_random_below(seed, original.size) : original.size;
    uint8_t *copy = memcpy(mem_alloc(*size), original.data, *size);
    for (size_t left = 1 + unit_random_below(seed, 3); left > 0; left--) {
        /* A byte from elsewhere in the text is likelier than noise to get past the first checks. */
        uint8_t byte = left == 2 ? (uint8_t)unit_random(seed)
                                 : original.data[unit_random_below(seed, original.size)];
        copy[unit_random_below(seed, *size)] = byte;
    }
    return copy;
}

const char *fixture_fields(const struct call *call) {
    static struct buf text;
    text.size = 0;
    for (size_t i = 0; i < call->field_count; i++) {
        const struct call_field *field = &call->fields[i];
        if (field->is_number)
            buf_printf(&text, " %s=%jd", field->key, (intmax_t)field->number);
        else if (field->text.data != NULL)
            buf_printf(&text, " %s=%.*s", field->key, SLICE_ARG(field->text));
    }
    return buf_text(&text) + 1;
}

void assert_refused(crk_status status, const char *cause) {
    assert_int_equal(status, CRK_ERR_INVALID);
    assert_contains(crk_last_error(), cause);
}
