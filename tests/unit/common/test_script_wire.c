#include <stdlib.h>

#include "common/protocol/script_wire.h"
#include "unit.h"

static struct record sample(struct slice body) {
    return (struct record){
        .sys_flag = 1, .topic = SLICE("orders"), .properties = SLICE("a\1b\2"), .body = body};
}

/* The frame borrows from `out`. */
static void write_run(struct buf *out, struct frame *frame) {
    struct script_batch batch = {0};
    struct record first = sample(SLICE("paid")), second = sample(SLICE(""));
    assert_true(script_batch_add(&batch, &first) && script_batch_add(&batch, &second));
    struct frame_writer w;
    frame_begin(&w, out, &(struct frame_head){.code = SCRIPT_REQ_RUN});
    script_request_write(
        &w, &(struct script_request){SLICE("large"), SLICE("return f"), buf_slice(&batch.bytes)});
    buf_free(&batch.bytes);
    crk_error err;
    assert_ok(frame_parse(out->data, out->size, frame, &err), &err);
}

TEST(test_a_request_reads_as_it_was_written) {
    struct buf out = {0};
    struct frame frame;
    write_run(&out, &frame);
    struct script_request request;
    struct record record;
    size_t count;
    crk_error err;
    assert_ok(script_request_read(&frame, &request, &count, &err), &err);
    assert_int_equal(count, 2);
    assert_slice_is(request.name, "large");
    assert_slice_is(request.source, "return f");
    assert_true(script_batch_next(&request.batch, &record));
    assert_int_equal(record.sys_flag, 1);
    assert_slice_is(record.topic, "orders");
    assert_slice_is(record.properties, "a\1b\2");
    assert_slice_is(record.body, "paid");
    assert_true(script_batch_next(&request.batch, &record));
    assert_non_null(record.body.data); /* Empty, and not left out. */
    buf_free(&out);
}

TEST(test_a_damaged_request_is_refused_or_whole) {
    struct buf out = {0};
    struct frame frame;
    write_run(&out, &frame);
    struct slice body = frame.body;
    for (uint64_t round = 0, seed = 1; round < 5000; round++) {
        size_t size, count;
        uint8_t *bytes = unit_mutate(&seed, body, &size);
        frame.body = slice_of(bytes, size);
        struct script_request request;
        struct record record;
        crk_error err;
        if (script_request_read(&frame, &request, &count, &err) == CRK_OK) {
            while (count-- > 0) assert_true(script_batch_next(&request.batch, &record));
            assert_int_equal(request.batch.size, 0);
        }
        free(bytes);
    }
    buf_free(&out);
}

TEST(test_a_batch_is_bounded_but_takes_any_first_record) {
    uint8_t *zeros = mem_alloc(SCRIPT_BODY_SIZE_MAX + 1);
    struct record small = sample(SLICE("x")), read;
    struct record large = sample(slice_of(zeros, SCRIPT_BATCH_SIZE_MAX));
    struct record huge = sample(slice_of(zeros, SCRIPT_BODY_SIZE_MAX + 1));
    struct script_batch batches[3] = {0};
    while (script_batch_add(&batches[0], &small)) continue;
    assert_int_equal(batches[0].count, SCRIPT_BATCH_COUNT_MAX);
    assert_true(script_batch_add(&batches[1], &large));
    assert_false(script_batch_add(&batches[1], &small));
    assert_true(script_batch_add(&batches[2], &huge));
    struct slice rest = buf_slice(&batches[2].bytes);
    assert_true(script_batch_next(&rest, &read));
    assert_null(read.body.data);
    for (size_t i = 0; i < ARRAY_SIZE(batches); i++) buf_free(&batches[i].bytes);
    free(zeros);
}

static bool answers(int32_t code, struct slice verdicts, size_t count) {
    struct script_answer answer;
    crk_error err;
    return script_answer_read(&(struct frame){.code = code, .body = verdicts}, count, &answer,
                              &err) == CRK_OK;
}

TEST(test_an_answer_must_fit_its_batch) {
    assert_true(answers(SCRIPT_ANSWERED, SLICE("\1\0"), 2));
    assert_true(answers(SCRIPT_ANSWERED, SLICE("\1"), 2));
    assert_true(answers(SCRIPT_FAILED, SLICE("\1"), 2));
    assert_true(answers(SCRIPT_INVALID, SLICE(""), 0));
    assert_false(answers(SCRIPT_ANSWERED, SLICE(""), 2));
    assert_false(answers(SCRIPT_ANSWERED, SLICE("\1\1\1"), 2));
    assert_false(answers(SCRIPT_ANSWERED, SLICE("\2"), 2));
    assert_false(answers(SCRIPT_FAILED, SLICE("\1\1"), 2));
    assert_false(answers(3, SLICE(""), 2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_request_reads_as_it_was_written),
        cmocka_unit_test(test_a_damaged_request_is_refused_or_whole),
        cmocka_unit_test(test_a_batch_is_bounded_but_takes_any_first_record),
        cmocka_unit_test(test_an_answer_must_fit_its_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
