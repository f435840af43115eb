/* A frame, with either kind of header, borrows only its own bytes and survives being rewritten. */
#include "common/protocol/codes.h"
#include "common/protocol/frame.h"
#include "fuzz.h"

static void check_bounds(const struct frame *f, struct slice bytes) {
    CRK_ASSERT(f->field_count <= FRAME_FIELDS_MAX && language_name(f->language) != NULL);
    CRK_ASSERT(fuzz_within(f->remark, bytes) && fuzz_within(f->body, bytes));
    for (size_t i = 0; i < f->field_count; i++)
        CRK_ASSERT(fuzz_within(f->fields[i].key, bytes) && fuzz_within(f->fields[i].value, bytes));
}

static void check_arguments(const struct frame *f) {
    crk_error err;
    struct args a = {f, &err, CRK_OK};
    int64_t id = args_int_or(&a, "queueId", -1, 1024, 0);
    CRK_ASSERT(a.status != CRK_OK || (id >= -1 && id <= 1024));
    args_bool_or(&a, "batch", false);
    struct slice topic = args_text(&a, "topic");
    CRK_ASSERT(!fuzz_ok(a.status, &err) || topic.size > 0);
}

/* JSON replaces bytes that are not UTF-8. */
static void check_text(struct slice before, struct slice after, bool binary) {
    CRK_ASSERT(slice_equal(before, after) || (!binary && !fuzz_is_utf8(before)));
}

static void check_rewriting(const struct frame *f, bool binary) {
    struct buf out = {0};
    struct frame_writer w;
    int32_t code = binary ? f->code & INT16_MAX : f->code;
    frame_begin(&w, &out,
                &(struct frame_head){.code = code,
                                     .opaque = f->opaque,
                                     .flag = f->flag,
                                     .binary = binary,
                                     .remark = f->remark});
    for (size_t i = 0; i < f->field_count; i++) frame_add(&w, "key", f->fields[i].value);
    frame_body(&w);
    buf_add(&out, f->body);
    frame_end(&w, 0);

    struct frame g;
    crk_error err;
    CRK_ASSERT(frame_parse(out.data, out.size, &g, &err) == CRK_OK);
    CRK_ASSERT(g.code == code && g.opaque == f->opaque && g.flag == f->flag && g.binary == binary);
    CRK_ASSERT(g.field_count == f->field_count && slice_equal(g.body, f->body));
    check_text(f->remark, g.remark, binary);
    for (size_t i = 0; i < f->field_count; i++)
        check_text(f->fields[i].value, g.fields[i].value, binary);
    buf_free(&out);
}

static void check_frame(struct slice input) {
    size_t size;
    crk_error err;
    if (!fuzz_ok(frame_measure(input, &size, &err), &err) || size == 0 || size > input.size) return;
    uint8_t *bytes = fuzz_copy(slice_of(input.data, size));
    struct frame f, *clone = NULL;
    if (fuzz_ok(frame_parse(bytes, size, &f, &err), &err)) {
        check_bounds(&f, slice_of(bytes, size));
        clone = frame_clone(&f);
    }
    free(bytes);
    if (clone == NULL) return;
    check_arguments(clone);
    check_rewriting(clone, false);
    check_rewriting(clone, true);
    free(clone);
}

void fuzz_one(struct slice input) {
    check_frame(input);
    if (input.size < FRAME_PREFIX_SIZE) return;
    /* Again as one header whose lengths are right, which few mutations leave them. */
    uint8_t *bytes = fuzz_copy(input);
    store_be32(bytes, (uint32_t)(input.size - FRAME_LENGTH_SIZE));
    store_be32(bytes + FRAME_LENGTH_SIZE, (uint32_t)(input.size - FRAME_PREFIX_SIZE));
    bytes[FRAME_LENGTH_SIZE] = input.data[FRAME_LENGTH_SIZE] & 1;
    check_frame(slice_of(bytes, input.size));
    free(bytes);
}

static void seed_written(bool binary, size_t field_count, struct slice body) {
    struct buf out = {0};
    struct frame_writer w;
    frame_begin(&w, &out,
                &(struct frame_head){.code = REQ_PULL_MESSAGE,
                                     .opaque = 7,
                                     .binary = binary,
                                     .remark = SLICE("caf\xC3\xA9\n")});
    frame_add_text(&w, "topic", "orders");
    frame_add_text(&w, "batch", "true");
    for (size_t i = 2; i < field_count; i++) frame_add_int(&w, "queueId", (int64_t)i);
    frame_body(&w);
    buf_add(&out, body);
    frame_end(&w, 0);
    fuzz_seed_buf(&out);
}

void fuzz_seeds(void) {
    for (int binary = 0; binary <= 1; binary++) {
        seed_written(binary, 3, SLICE("body"));
        seed_written(binary, FRAME_FIELDS_MAX, SLICE_NONE);
    }
    fuzz_seed(SLICE("\0\0\0\0\0\0\0\0{ \"code\": 310, \"language\": \"JAVA\", \"remark\": null, "
                    "\"other\": [{\"a\": \"}\"}, 1.5e3], \"extFields\": {\"a\": 1, \"b\": true, "
                    "\"c\": null, \"i\": \"TAGS\\u0001\\ud83d\\ude00\\/\"}}"));
}
