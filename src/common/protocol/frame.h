/* frame.h: RocketMQ's frames, with JSON and binary headers. Does no I/O.
 * Ownership: a parsed frame borrows the bytes that it was parsed from, and allocates nothing. */
#ifndef CROCKET_COMMON_PROTOCOL_FRAME_H
#define CROCKET_COMMON_PROTOCOL_FRAME_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum {
    FRAME_SIZE_MAX = 16 * MIB, /* Of the length word, as in Apache. */
    FRAME_LENGTH_SIZE = 4,
    FRAME_PREFIX_SIZE = 8, /* The length word, the encoding and the header's length. */
    FRAME_HEADER_SIZE_MAX = 0xFFFFFF,
    FRAME_ENCODING_JSON = 0,
    FRAME_ENCODING_BINARY = 1,
    FRAME_FIELDS_MAX = 64,
    FRAME_FLAG_RESPONSE = 1,
    FRAME_FLAG_ONEWAY = 2,
};

struct field {
    struct slice key, value;
};

struct frame {
    int32_t code, version, opaque, flag;
    uint8_t language; /* An `enum language`; LANGUAGE_OTHER for a name that we do not know. */
    bool binary;      /* The header's encoding. */
    struct slice remark, body;
    size_t field_count;
    /* Every extField in the order received. A bare number or boolean keeps its text, and a null
     * is left out. Entries past `field_count` are not initialised. */
    struct field fields[FRAME_FIELDS_MAX];
};

const char *language_name(uint8_t language); /* As Java's enum spells it. */

/* Sets `size` to that of the frame which `bytes` begins, length word included, or to 0 if fewer
 * than four bytes are there. CRK_EPROTO for an impossible length or an unknown encoding. */
int frame_measure(struct slice bytes, size_t *size, crk_error *err);

/* Parses one whole frame. JSON escapes are undone in place, so the bytes cannot be parsed twice. */
int frame_parse(uint8_t *bytes, size_t size, struct frame *f, crk_error *err);

/* A copy that owns its bytes, in one block that the caller frees with free(). */
struct frame *frame_clone(const struct frame *f);

struct slice frame_field(const struct frame *f, const char *key); /* SLICE_NONE if absent. */

/* Reads a handler's arguments. The first failure sticks, with RESULT_INVALID_PARAMETER and a cause
 * that names the field: read them all, then check `status` once. An empty value counts as absent,
 * as the C++ client sends unused fields that way.
 *     struct args a = {request->frame, err, CRK_OK}; */
struct args {
    const struct frame *frame;
    crk_error *err;
    int status;
};

struct slice args_text(struct args *a, const char *key);                     /* Required. */
int64_t args_int(struct args *a, const char *key, int64_t min, int64_t max); /* Required. */
int64_t args_int_or(struct args *a, const char *key, int64_t min, int64_t max, int64_t absent);
bool args_bool_or(struct args *a, const char *key, bool absent); /* "true" in any case, or "1". */

/* Writes one frame at the end of a buffer: begin, any fields, frame_body, anything appended to
 * `out` as the body, frame_end. frame_body may be left out when there is no body. */
struct frame_head {
    int32_t code, opaque, flag;
    bool binary;
    struct slice remark;
};

struct credentials;

struct frame_writer {
    struct buf *out;
    size_t start;  /* Where the frame begins in `out`. */
    size_t fields; /* Where its extFields begin. */
    bool binary, in_body;
    const struct credentials *credentials; /* See frame_sign in signature.h. */
    size_t signature;                      /* Where it goes in `out`. */
};

void frame_begin(struct frame_writer *w, struct buf *out, const struct frame_head *head);
/* Gives a JSON header the Java client's keys, so that it costs as much to read. Before any field.
 */
void frame_pose_as_java(struct frame_writer *w);
/* Keys are our own words, which need no escapes. */
void frame_add_field(struct frame_writer *w, struct slice key, struct slice value);
void frame_add_number(struct frame_writer *w, struct slice key, int64_t value); /* As a string. */
void frame_body(struct frame_writer *w);
/* `trailing_size` counts body bytes that the caller will send after `out`'s, without copying. */
void frame_end(struct frame_writer *w, size_t trailing_size);

/* These are inline so that the compiler measures a literal key. */
static inline void frame_add(struct frame_writer *w, const char *key, struct slice value) {
    frame_add_field(w, slice_text(key), value);
}

static inline void frame_add_text(struct frame_writer *w, const char *key, const char *value) {
    frame_add_field(w, slice_text(key), slice_text(value));
}

static inline void frame_add_int(struct frame_writer *w, const char *key, int64_t value) {
    frame_add_number(w, slice_text(key), value);
}

#endif
