/* frame_json.c: one pass over a JSON header, with no tree: every stock client's send comes here.
 * A function that reads takes the position and returns the next one, or NULL for bad syntax.
 * Clients write no white space and few escapes, so each step first tries that spelling. The
 * processor can predict such a test, while it has to wait for the result of a search. */
#include "common/protocol/frame_json.h"

#include "common/protocol/codes.h"
#include "common/protocol/json.h"
#include "common/protocol/json_scan.h"

/* What follows `c`, if only white space comes before it. */
static CRK_INLINE const uint8_t *after(const uint8_t *at, const uint8_t *end, uint8_t c) {
    if (at < end && *at == c) return at + 1;
    at = json_skip_space(at, end);
    return at < end && *at == c ? at + 1 : NULL;
}

static CRK_INLINE bool comes_next(const uint8_t *at, const uint8_t *end, struct slice text) {
    return (size_t)(end - at) >= text.size && memcmp(at, text.data, text.size) == 0;
}

static CRK_INLINE bool is_plain(uint8_t c) {
    return c != '"' && c != '\\';
}

/* `at` follows the opening quote. */
static CRK_INLINE const uint8_t *read_string(const uint8_t *at, const uint8_t *end,
                                             struct slice *text) {
    if (end - at >= 2 && at[1] == '"' && is_plain(at[0])) {
        *text = slice_of(at, 1);
        return at + 2;
    }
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
static CRK_INLINE const uint8_t *read_value(const uint8_t *at, const uint8_t *end,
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

static CRK_INLINE const uint8_t *read_key(const uint8_t *at, const uint8_t *end,
                                          struct slice *key) {
    at = after(at, end, '"');
    if (at != NULL) at = read_string(at, end, key);
    return at != NULL ? after(at, end, ':') : NULL;
}

/* The fields of a send are strings, and their keys single letters. */
static CRK_INLINE const uint8_t *read_field(const uint8_t *at, const uint8_t *end,
                                            struct field *field) {
    if (end - at >= 5 && at[0] == '"' && is_plain(at[1]) && memcmp(at + 2, "\":\"", 3) == 0) {
        field->key = slice_of(at + 1, 1);
        return read_string(at + 5, end, &field->value);
    }
    at = read_key(at, end, &field->key);
    return at != NULL ? read_value(at, end, &field->value) : NULL;
}

/* `at` follows the opening brace. Counts one field past the limit, and then stops. */
static const uint8_t *read_fields(const uint8_t *at, const uint8_t *end, struct frame *f) {
    const uint8_t *next = after(at, end, '}');
    if (next != NULL) return next;
    for (;; at = next) {
        struct field field;
        at = read_field(at, end, &field);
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

static CRK_INLINE const uint8_t *read_usual_number(const uint8_t *at, const uint8_t *end,
                                                   struct slice key, int32_t *member) {
    if (!comes_next(at, end, key)) return NULL;
    at += key.size;
    int64_t number;
    size_t size = slice_read_digits(slice_of(at, (size_t)(end - at)), &number);
    at += size;
    if (size == 0 || number > INT32_MAX || at == end || (*at != ',' && *at != '}')) return NULL;
    *member = (int32_t)number;
    return at;
}

/* NULL, with nothing changed, unless the member is spelled as clients spell it. */
static const uint8_t *read_usual_member(const uint8_t *at, const uint8_t *end, struct frame *f) {
    const struct slice java = SLICE("\"language\":\"JAVA\"");
    const struct slice encoding = SLICE("\"serializeTypeCurrentRPC\":\"JSON\"");
    switch (end - at > 1 ? at[1] : 0) {
    case 'c': return read_usual_number(at, end, SLICE("\"code\":"), &f->code);
    case 'f': return read_usual_number(at, end, SLICE("\"flag\":"), &f->flag);
    case 'o': return read_usual_number(at, end, SLICE("\"opaque\":"), &f->opaque);
    case 'v': return read_usual_number(at, end, SLICE("\"version\":"), &f->version);
    case 's': return comes_next(at, end, encoding) ? at + encoding.size : NULL;
    case 'l':
        if (!comes_next(at, end, java)) return NULL;
        f->language = LANGUAGE_JAVA;
        return at + java.size;
    default: return NULL;
    }
}

static const uint8_t *read_member(const uint8_t *at, const uint8_t *end, struct frame *f) {
    const uint8_t *next = read_usual_member(at, end, f);
    if (next != NULL) return next;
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
