#include <stdlib.h>
#include <zlib.h>

#include "namesrv/registration.h"
#include "unit.h"

static crk_error err;

/* Returns the number of topics, or a failure's code. */
static int decode(struct slice content, bool compressed) {
    struct frame frame = {
        .field_count = compressed ? 5 : 4,
        .fields = {{SLICE("clusterName"), SLICE("c")},
                   {SLICE("brokerName"), SLICE("b")},
                   {SLICE("brokerAddr"), SLICE("b:1")},
                   {SLICE("brokerId"), SLICE("0")},
                   {SLICE("compressed"), SLICE("true")}},
        .body = content,
    };
    uLongf size = compressBound(content.size);
    uint8_t *packed = mem_alloc(size);
    if (compressed) {
        assert_int_equal(compress2(packed, &size, content.data, content.size, Z_BEST_SPEED), Z_OK);
        frame.body = slice_of(packed, size);
    }
    struct registration r;
    int status = registration_decode(&frame, &r, &err);
    if (status == CRK_OK) status = (int)r.topic_count;
    registration_free(&r);
    free(packed);
    return status;
}

#define PIECES_OF_4_9 "\0\0\0\2{}\0\0\0\1\0\0\0\23t 4 4 6 SINGLE_TAG \0\0\0\5[\"f\"]"
#define PIECES_OF_5 PIECES_OF_4_9 "\0\0\0\1\0\0\0\15{\"topic\":\"t\"}"
#define JSON_BODY                                                                                  \
    "{\"filterServerList\":[\"f\"],\"topicConfigSerializeWrapper\":{\"dataVersion\":{\"counter\":" \
    "1},"                                                                                          \
    "\"topicConfigTable\":{\"t\":{\"perm\":6}},\"topicQueueMappingInfoMap\":{\"t\":{0:0}}}}"

TEST(test_each_form_of_the_body_is_decoded) {
    assert_int_equal(decode(SLICE(PIECES_OF_4_9), true), 1);
    assert_int_equal(decode(SLICE(PIECES_OF_5), true), 1);
    assert_int_equal(decode(SLICE(JSON_BODY), false), 1);
}

TEST(test_body_that_inflates_past_the_limit_is_refused) {
    uint8_t *zeros = mem_alloc(REGISTRATION_INFLATED_MAX + 1);
    assert_int_equal(decode(slice_of(zeros, REGISTRATION_INFLATED_MAX + 1), true), CRK_ELIMIT);
    free(zeros);
}

TEST(test_mutated_bodies_are_refused_or_gain_no_topics) {
    uint64_t seed = 1;
    for (int round = 0; round < 6000; round++) {
        bool compressed = round % 4 == 0;
        size_t size;
        uint8_t *mutant =
            unit_mutate(&seed, compressed ? SLICE(PIECES_OF_5) : SLICE(JSON_BODY), &size);
        assert_true(decode(slice_of(mutant, size), compressed) <= 1);
        free(mutant);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_form_of_the_body_is_decoded),
        cmocka_unit_test(test_body_that_inflates_past_the_limit_is_refused),
        cmocka_unit_test(test_mutated_bodies_are_refused_or_gain_no_topics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
