#include "common/protocol/frame.h"

#include <inttypes.h>

#include "common/protocol/codes.h"
#include "common/protocol/frame_json.h"

enum { SHOWN_VALUE_MAX = 64 };

const char *language_name(uint8_t language) {
    static const char *const names[] = {"JAVA",   "CPP",  "DOTNET", "PYTHON", "DELPHI",
                                        "ERLANG", "RUBY", "OTHER",  "HTTP",   "GO",
                                        "PHP",    "OMS",  "RUST",   "NODE_JS"};
    return names[language < ARRAY_SIZE(names) ? language : LANGUAGE_OTHER];
}

int frame_measure(struct slice bytes, size_t *size, crk_error *err) {
    *size = 0;
    if (bytes.size < FRAME_LENGTH_SIZE) return CRK_OK;
    uint32_t length = load_be32(bytes.data);
    if (length < FRAME_PREFIX_SIZE - FRAME_LENGTH_SIZE || length > FRAME_SIZE_MAX)
        return crk_fail(err, CRK_EPROTO, "a frame claims %u bytes, outside %d..%d", length,
                        FRAME_PREFIX_SIZE - FRAME_LENGTH_SIZE, FRAME_SIZE_MAX);
    if (bytes.size > FRAME_LENGTH_SIZE && bytes.data[FRAME_LENGTH_SIZE] > FRAME_ENCODING_BINARY)
        return crk_fail(err, CRK_EPROTO, "header encoding %d is neither JSON (0) nor binary (1)",
                        bytes.data[FRAME_LENGTH_SIZE]);
    *size = FRAME_LENGTH_SIZE + (size_t)length;
    return CRK_OK;
}

static int parse_binary_header(struct slice header, struct frame *f, crk_error *err) {
    struct cursor c = {header, false};
    f->code = (int16_t)cursor_be16(&c);
    uint8_t language = cursor_u8(&c);
    if (language <= LANGUAGE_NODE_JS) f->language = language;
    f->version = (int16_t)cursor_be16(&c);
    f->opaque = (int32_t)cursor_be32(&c);
    f->flag = (int32_t)cursor_be32(&c);
    struct slice remark = cursor_take(&c, cursor_be32(&c));
    if (remark.size > 0) f->remark = remark;
    struct cursor fields = {cursor_take(&c, cursor_be32(&c)), false};
    while (fields.rest.size > 0 && !fields.failed) {
        if (f->field_count == FRAME_FIELDS_MAX)
            return crk_fail(err, CRK_EPROTO, "the header has more than %d extFields",
                            FRAME_FIELDS_MAX);
        struct field *field = &f->fields[f->field_count++];
        field->key = cursor_take(&fields, cursor_be16(&fields));
        field->value = cursor_take(&fields, cursor_be32(&fields));
    }
    if (c.failed || fields.failed)
        return crk_fail(err, CRK_EPROTO, "a field runs past the end of the binary header");
    return CRK_OK;
}

int frame_parse(uint8_t *bytes, size_t size, struct frame *f, crk_error *err) {
    size_t stated_size;
    int status = frame_measure(slice_of(bytes, size), &stated_size, err);
    if (status != CRK_OK) return status;
    if (size < FRAME_PREFIX_SIZE || size != stated_size)
        return crk_fail(err, CRK_EPROTO, "%zu bytes are not one whole frame", size);
    size_t header_size = load_be32(bytes + FRAME_LENGTH_SIZE) & FRAME_HEADER_SIZE_MAX;
    if (header_size > size - FRAME_PREFIX_SIZE)
        return crk_fail(err, CRK_EPROTO, "a header of %zu bytes does not fit its frame of %zu",
                        header_size, size);

    uint8_t *header = bytes + FRAME_PREFIX_SIZE;
    memset(f, 0, offsetof(struct frame, fields));
    f->language = LANGUAGE_OTHER;
    f->binary = bytes[FRAME_LENGTH_SIZE] == FRAME_ENCODING_BINARY;
    f->body = slice_of(header + header_size, size - FRAME_PREFIX_SIZE - header_size);
    return f->binary ? parse_binary_header(slice_of(header, header_size), f, err)
                     : frame_json_parse(header, header_size, f, err);
}

struct frame *frame_clone(const struct frame *f) {
    size_t size = sizeof *f + f->remark.size + f->body.size;
    for (size_t i = 0; i < f->field_count; i++)
        size += f->fields[i].key.size + f->fields[i].value.size;
    struct frame *copy = mem_resize(NULL, size, 1);
    memcpy(copy, f, offsetof(struct frame, fields) + f->field_count * sizeof f->fields[0]);
    uint8_t *room = (uint8_t *)(copy + 1);
    slice_relocate(&copy->remark, &room);
    slice_relocate(&copy->body, &room);
    for (size_t i = 0; i < copy->field_count; i++) {
        slice_relocate(&copy->fields[i].key, &room);
        slice_relocate(&copy->fields[i].value, &room);
    }
    return copy;
}

/* Of several fields with one key, Java keeps the last. */
struct slice frame_field(const struct frame *f, const char *key) {
    struct slice name = slice_text(key);
    for (size_t i = f->field_count; i-- > 0;)
        if (slice_equal(f->fields[i].key, name)) return f->fields[i].value;
    return SLICE_NONE;
}

struct slice args_text(struct args *a, const char *key) {
    struct slice value = frame_field(a->frame, key);
    if (value.size == 0 && a->status == CRK_OK)
        a->status = crk_fail(a->err, RESULT_INVALID_PARAMETER, "the field %s is missing", key);
    return value;
}

static int64_t to_int(struct args *a, const char *key, struct slice text, int64_t min,
                      int64_t max) {
    int64_t value;
    if (slice_to_i64(text, &value) && value >= min && value <= max) return value;
    text.size = MIN(text.size, (size_t)SHOWN_VALUE_MAX);
    if (a->status == CRK_OK)
        a->status = crk_fail(a->err, RESULT_INVALID_PARAMETER,
                             "%s: \"%.*s\" is not an integer in %" PRId64 "..%" PRId64, key,
                             SLICE_ARG(text), min, max);
    return min;
}

int64_t args_int(struct args *a, const char *key, int64_t min, int64_t max) {
    return to_int(a, key, args_text(a, key), min, max);
}

int64_t args_int_or(struct args *a, const char *key, int64_t min, int64_t max, int64_t absent) {
    struct slice text = frame_field(a->frame, key);
    return text.size == 0 ? absent : to_int(a, key, text, min, max);
}

bool args_bool_or(struct args *a, const char *key, bool absent) {
    struct slice text = frame_field(a->frame, key);
    return text.size == 0 ? absent : slice_is(text, "1") || slice_is_nocase(text, "true");
}
