#include "common/base/config_file.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/base/utf8.h"

#define UTF8_MARK "\xEF\xBB\xBF"
#define UTF16_LITTLE_MARK "\xFF\xFE"
#define UTF16_BIG_MARK "\xFE\xFF"

enum { ESCAPE_DIGITS = 4 };

struct reader {
    struct slice rest;
    size_t line; /* The number of the last line taken. */
    struct buf joined, key, value;
};

static bool is_high_surrogate(uint32_t unit) {
    return unit >> 10 == UTF16_HIGH_FIRST >> 10;
}

static bool is_low_surrogate(uint32_t unit) {
    return unit >> 10 == UTF16_LOW_FIRST >> 10;
}

static uint32_t surrogates_join(uint32_t high, uint32_t low) {
    return UTF16_PAIRED_FIRST + ((high - UTF16_HIGH_FIRST) << 10 | (low - UTF16_LOW_FIRST));
}

static void add_code_point(struct buf *out, uint32_t point) {
    uint8_t *room = buf_reserve(out, UTF8_SIZE_MAX);
    out->size += (size_t)(utf8_put(room, point) - room);
}

static bool is_blank(uint8_t c) {
    return c == ' ' || c == '\t' || c == '\f';
}

static struct slice skip_blanks(struct slice s) {
    while (s.size > 0 && is_blank(s.data[0])) s = slice_skip(s, 1);
    return s;
}

/* A line ends at LF, CR or CRLF. Files that were joined with cat have marks in the middle. */
static struct slice take_line(struct reader *r) {
    struct slice line = slice_of(r->rest.data, 0);
    while (line.size < r->rest.size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    r->rest = slice_skip(r->rest, line.size);
    size_t ending = slice_starts_with(r->rest, SLICE("\r\n")) ? 2 : MIN(r->rest.size, 1);
    r->rest = slice_skip(r->rest, ending);
    r->line++;
    if (slice_starts_with(line, SLICE(UTF8_MARK))) line = slice_skip(line, strlen(UTF8_MARK));
    return skip_blanks(line);
}

static bool ends_in_open_escape(struct slice s) {
    size_t count = 0;
    while (count < s.size && s.data[s.size - 1 - count] == '\\') count++;
    return count % 2 == 1;
}

/* Joins `line` and its continuations. Unseen blanks after the backslash do not cancel it. */
static struct slice join_lines(struct reader *r, struct slice line) {
    r->joined.size = 0;
    for (;;) {
        while (line.size > 0 && is_blank(line.data[line.size - 1])) line.size--;
        bool continues = ends_in_open_escape(line);
        buf_add(&r->joined, slice_of(line.data, line.size - (continues ? 1 : 0)));
        if (!continues || r->rest.size == 0) return buf_slice(&r->joined);
        line = take_line(r);
    }
}

/* Takes "\uXXXX" if `rest` begins with it. */
static bool take_unit(struct slice *rest, uint32_t *unit) {
    if (!slice_starts_with(*rest, SLICE("\\u")) || rest->size < 2 + ESCAPE_DIGITS) return false;
    char digits[ESCAPE_DIGITS + 1] = "";
    memcpy(digits, rest->data + 2, ESCAPE_DIGITS);
    for (size_t i = 0; i < ESCAPE_DIGITS; i++)
        if (!isxdigit((uint8_t)digits[i])) return false;
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    *rest = slice_skip(*rest, 2 + ESCAPE_DIGITS);
    return true;
}

static int take_unicode_escape(struct slice *rest, struct buf *out, crk_error *err) {
    uint32_t point, low;
    if (!take_unit(rest, &point))
        return crk_fail(err, CRK_EINVAL, "\\u needs four hex digits; write \\\\ for a backslash");
    if (is_high_surrogate(point) && take_unit(rest, &low) && is_low_surrogate(low))
        point = surrogates_join(point, low);
    if (point == 0 || is_high_surrogate(point) || is_low_surrogate(point))
        return crk_fail(err, CRK_EINVAL, "\\u%04X is not a character that a setting can hold",
                        point);
    add_code_point(out, point);
    return CRK_OK;
}

static uint8_t unescaped(uint8_t c) {
    switch (c) {
    case 't': return '\t';
    case 'n': return '\n';
    case 'r': return '\r';
    case 'f': return '\f';
    default: return c;
    }
}

static bool is_separator(uint8_t c) {
    return c == '=' || c == ':';
}

/* Takes a key, or the rest as a value, without the blanks at its end. */
static int take_text(struct slice *rest, bool is_key, struct buf *out, crk_error *err) {
    size_t kept = out->size = 0;
    buf_reserve(out, 1);
    while (rest->size > 0) {
        uint8_t c = rest->data[0];
        if (is_key && (is_blank(c) || is_separator(c))) break;
        if (slice_starts_with(*rest, SLICE("\\u"))) {
            if (take_unicode_escape(rest, out, err) != CRK_OK) return err->code;
        } else {
            bool escaped = c == '\\' && rest->size > 1;
            buf_add_u8(out, escaped ? unescaped(rest->data[1]) : c);
            *rest = slice_skip(*rest, escaped ? 2 : 1);
        }
        if (!is_blank(c)) kept = out->size;
    }
    out->size = kept;
    return CRK_OK;
}

static int split_entry(struct reader *r, struct slice text, struct config_entry *entry,
                       crk_error *err) {
    if (take_text(&text, true, &r->key, err) != CRK_OK) return err->code;
    text = skip_blanks(text);
    if (text.size > 0 && is_separator(text.data[0])) text = skip_blanks(slice_skip(text, 1));
    if (take_text(&text, false, &r->value, err) != CRK_OK) return err->code;
    entry->key = buf_slice(&r->key);
    entry->value = buf_slice(&r->value);
    return CRK_OK;
}

/* Comments count too: in UTF-16 without a mark, the first line is the one to complain of. */
static int check_is_text(struct slice text, const char *name, crk_error *err) {
    for (struct reader r = {.rest = text}; r.rest.size > 0;) {
        struct slice line = take_line(&r);
        if (memchr(line.data, '\0', line.size) != NULL)
            return crk_fail(err, CRK_EINVAL,
                            "%s:%zu: this is not text (it has a NUL byte); save it as UTF-8", name,
                            r.line);
    }
    return CRK_OK;
}

static int read_entries(struct reader *r, const char *name, config_visitor *visit, void *context,
                        crk_error *err) {
    while (r->rest.size > 0) {
        struct slice line = take_line(r);
        if (line.size == 0 || line.data[0] == '#' || line.data[0] == '!') continue;
        struct config_entry entry = {.line = r->line};
        struct slice text = join_lines(r, line);
        if (text.size == 0) continue;
        if (split_entry(r, text, &entry, err) != CRK_OK || visit(context, &entry, err) != CRK_OK)
            return error_wrap(err, "%s:%zu", name, entry.line);
    }
    return CRK_OK;
}

static uint32_t take_utf16_unit(struct cursor *c, bool little_endian) {
    uint16_t unit = cursor_be16(c);
    return little_endian ? __builtin_bswap16(unit) : unit;
}

static bool convert_utf16(struct slice text, bool little_endian, struct buf *out) {
    struct cursor c = {.rest = text};
    while (c.rest.size > 0) {
        uint32_t point = take_utf16_unit(&c, little_endian);
        if (is_high_surrogate(point)) {
            uint32_t low = take_utf16_unit(&c, little_endian);
            if (!is_low_surrogate(low)) return false;
            point = surrogates_join(point, low);
        }
        if (c.failed || is_low_surrogate(point)) return false;
        add_code_point(out, point);
    }
    return true;
}

int config_file_parse(struct slice text, const char *name, config_visitor *visit, void *context,
                      crk_error *err) {
    struct buf converted = {0};
    bool little_endian = slice_starts_with(text, SLICE(UTF16_LITTLE_MARK));
    if (little_endian || slice_starts_with(text, SLICE(UTF16_BIG_MARK))) {
        if (!convert_utf16(text, little_endian, &converted)) {
            buf_free(&converted);
            return crk_fail(err, CRK_EINVAL, "%s: its UTF-16 is damaged; save it as UTF-8", name);
        }
        text = buf_slice(&converted);
    }
    struct reader r = {.rest = text};
    int status = check_is_text(text, name, err);
    if (status == CRK_OK) status = read_entries(&r, name, visit, context, err);
    buf_free(&r.joined);
    buf_free(&r.key);
    buf_free(&r.value);
    buf_free(&converted);
    return status;
}

static void add_escaped(struct buf *out, struct slice text, bool is_key) {
    /* At the start of a line, the reader would drop it. */
    if (is_key && slice_starts_with(text, SLICE(UTF8_MARK))) buf_add_u8(out, '\\');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        bool at_edge = i == 0 || i == text.size - 1;
        if (c < ' ' || (c == ' ' && (is_key || at_edge))) {
            buf_printf(out, "\\u%04x", c);
            continue;
        }
        if (c == '\\' || (is_key && (is_separator(c) || c == '#' || c == '!')))
            buf_add_u8(out, '\\');
        buf_add_u8(out, c);
    }
}

void config_file_add(struct buf *out, struct slice key, struct slice value) {
    add_escaped(out, key, true);
    buf_add_u8(out, '=');
    add_escaped(out, value, false);
    buf_add_u8(out, '\n');
}
