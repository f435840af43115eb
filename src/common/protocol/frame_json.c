/* frame_json.c: one pass over a JSON header, with no tree: every stock client's send comes here.
 * A function that reads takes the position and returns the next one, or NULL for bad syntax. */
#include "common/protocol/frame_json.h"

#include "common/protocol/codes.h"
#include "common/protocol/json.h"
#include "common/protocol/json_scan.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* What follows `c`, if only white space comes before it. */
static ALWAYS_INLINE const uint8_t *after(const uint8_t *at, const uint8_t *end, uint8_t c) {
    if (at < end && *at == c) return at + 1;
    at = json_skip_space(at, end);
    return at < end && *at == c ? at + 1 : NULL;
}

/* `at` follows the opening quote. */
static ALWAYS_INLINE const uint8_t *read_string(const uint8_t *at, const uint8_t *end,
                                                struct slice *text) {
    const uint8_t *stop = json_skip_plain(at, end);
    if (stop < end && *stop == '"') {
        *text = slice_of(at, (size_t)(stop - at));
        return stop + 1;
    }
    uint8_t *decoded_end = (uint8_t *)stop; /* frame_json_parse was given these bytes to change. */
    stop = json_unescape(stop, end, &decoded_end);
    *text = slice_of(at, (size_t)(decoded_end - at));
    return stop;
}

/* No known member holds an array or an object, so it is enough to find where one ends. */
static const uint8_t *skip_container(const uint8_t *at, const uint8_t *end) {
    bool in_string = false;
    for (int depth = 0; at < end && depth <= JSON_DEPTH_MAX; at++) {
        if (*at == '"') in_string = !in_string;
        if (in_string) {
            if (*at == '\\' && at + 1 < end) at++;
            continue;
        }
        if (*at == '{' || *at == '[') depth++;
        if ((*at == '}' || *at == ']') && --depth == 0) return at + 1;
    }
    return NULL;
}

/* A string's bytes, SLICE_NONE for a null, and the source text of anything else. */
static ALWAYS_INLINE const uint8_t *read_value(const uint8_t *at, const uint8_t *end,
                                               struct slice *text) {
    at = json_skip_space(at, end);
    if (at == end) return NULL;
    if (*at == '"') return read_string(at + 1, end, text);
    const uint8_t *stop =
        *at == '{' || *at == '[' ? skip_container(at, end) : json_skip_word(at, end);
    if (stop == NULL || stop == at) return NULL;
    *text = slice_of(at, (size_t)(stop - at));
    if (slice_equal(*text, SLICE("null"))) *text = SLICE_NONE;
    return stop;
}

static ALWAYS_INLINE const uint8_t *read_key(const uint8_t *at, const uint8_t *end,
                                             struct slice *key) {
    at = after(at, end, '"');
    if (at != NULL) at = read_string(at, end, key);
    return at != NULL ? after(at, end, ':') : NULL;
}

/* `at` follows the opening brace. Counts one field past the limit, and then stops. */
static const uint8_t *read_fields(const uint8_t *at, const uint8_t *end, struct frame *f) {
    const uint8_t *next = after(at, end, '}');
    if (next != NULL) return next;
    for (;; at = next) {
        struct field field;
        at = read_key(at, end, &field.key);
        if (at != NULL) at = read_value(at, end, &field.value);
        if (at == NULL) return NULL;
        if (field.value.data != NULL) {
            if (f->field_count++ == FRAME_FIELDS_MAX) return NULL;
            f->fields[f->field_count - 1] = field;
        }
        next = after(at, end, ',');
        if (next == NULL) return after(at, end, '}');
    }
}

static uint8_t language_of(struct slice text) {
    if (slice_equal(text, SLICE("JAVA"))) return LANGUAGE_JAVA;
    for (int language = 0; language <= LANGUAGE_NODE_JS; language++)
        if (slice_is(text, language_name((uint8_t)language))) return (uint8_t)language;
    int64_t ordinal;
    bool known = slice_to_i64(text, &ordinal) && ordinal >= 0 && ordinal <= LANGUAGE_NODE_JS;
    return known ? (uint8_t)ordinal : LANGUAGE_OTHER;
}

static bool set_number(int32_t *member, struct slice text) {
    int64_t number;
    if (!slice_to_i64(text, &number) || number < INT32_MIN || number > INT32_MAX) return false;
    *member = (int32_t)number;
    return true;
}

static bool set_member(struct frame *f, struct slice key, struct slice value) {
    if (value.data == NULL) return true;
    if (slice_equal(key, SLICE("code"))) return set_number(&f->code, value);
    if (slice_equal(key, SLICE("flag"))) return set_number(&f->flag, value);
    if (slice_equal(key, SLICE("opaque"))) return set_number(&f->opaque, value);
    if (slice_equal(key, SLICE("version"))) return set_number(&f->version, value);
    if (slice_equal(key, SLICE("language"))) f->language = language_of(value);
    if (slice_equal(key, SLICE("remark"))) f->remark = value;
    return !slice_equal(key, SLICE("extFields")); /* An object does not come here. */
}

static const uint8_t *read_member(const uint8_t *at, const uint8_t *end, struct frame *f) {
    struct slice key, value;
    at = read_key(at, end, &key);
    if (at == NULL) return NULL;
    const uint8_t *fields = slice_equal(key, SLICE("extFields")) ? after(at, end, '{') : NULL;
    if (fields != NULL) return read_fields(fields, end, f);
    at = read_value(at, end, &value);
    return at != NULL && set_member(f, key, value) ? at : NULL;
}

int frame_json_parse(uint8_t *header, size_t size, struct frame *f, crk_error *err) {
    const uint8_t *end = header + size, *member = header;
    for (const uint8_t *next = after(header, end, '{'); next != NULL;) {
        member = next;
        const uint8_t *at = read_member(member, end, f);
        if (at == NULL) break;
        next = after(at, end, ',');
        if (next != NULL) continue;
        at = after(at, end, '}');
        if (at != NULL && json_skip_space(at, end) == end) return CRK_OK;
    }
    if (f->field_count > FRAME_FIELDS_MAX)
        return crk_fail(err, CRK_EPROTO, "the header has more than %d extFields", FRAME_FIELDS_MAX);
    return crk_fail(err, CRK_EPROTO, "the JSON header is malformed in the member at byte %td",
                    member - header);
}
