/* frame_writer.c: the writing half of frame.h. Lengths are filled in once they are known. */
#include "common/protocol/codes.h"
#include "common/protocol/frame.h"
#include "common/protocol/json_writer.h"
#include "common/protocol/signature.h"

_Static_assert(VERSION_OURS == 513, "begin_json spells the version out");

#define JSON_SENDER ",\"language\":\"OTHER\",\"version\":513,\"extFields\":{"

enum { JSON_NUMBERS_SIZE_MAX = 32 + 3 * DECIMAL_SIZE_MAX };

static void begin_json(struct buf *out, const struct frame_head *head) {
    uint8_t *at = buf_reserve(out, JSON_NUMBERS_SIZE_MAX);
    at = put_decimal(put_bytes(at, SLICE("{\"code\":")), head->code);
    at = put_decimal(put_bytes(at, SLICE(",\"flag\":")), head->flag);
    at = put_decimal(put_bytes(at, SLICE(",\"opaque\":")), head->opaque);
    buf_commit(out, at);
    if (head->remark.size > 0) {
        buf_add(out, SLICE(",\"remark\":"));
        json_quote(out, head->remark);
    }
    buf_add(out, SLICE(JSON_SENDER));
}

static void begin_binary(struct buf *out, const struct frame_head *head) {
    buf_add_be16(out, (uint16_t)head->code);
    buf_add_u8(out, LANGUAGE_OTHER);
    buf_add_be16(out, VERSION_OURS);
    buf_add_be32(out, (uint32_t)head->opaque);
    buf_add_be32(out, (uint32_t)head->flag);
    buf_add_be32(out, (uint32_t)head->remark.size);
    buf_add(out, head->remark);
    buf_add_be32(out, 0);
}

void frame_begin(struct frame_writer *w, struct buf *out, const struct frame_head *head) {
    bool binary = head->binary && head->code <= INT16_MAX; /* POP's codes fit only in JSON. */
    *w = (struct frame_writer){.out = out, .start = out->size, .binary = binary};
    buf_extend(out, FRAME_PREFIX_SIZE);
    if (binary)
        begin_binary(out, head);
    else
        begin_json(out, head);
    w->fields = out->size;
}

void frame_pose_as_java(struct frame_writer *w) {
    CRK_ASSERT(!w->binary && w->out->size == w->fields);
    w->out->size -= SLICE(JSON_SENDER).size;
    buf_add(w->out, SLICE(",\"language\":\"JAVA\",\"serializeTypeCurrentRPC\":\"JSON\","
                          "\"version\":513,\"extFields\":{"));
    w->fields = w->out->size;
}

/* Returns where the value goes, with `room` bytes reserved there. The caller commits. */
static CRK_INLINE uint8_t *put_key(struct frame_writer *w, struct slice key, size_t room) {
    CRK_ASSERT(!w->in_body);
    uint8_t *at = buf_reserve(w->out, key.size + 4 + room);
    if (w->binary) {
        at[0] = (uint8_t)(key.size >> 8);
        at[1] = (uint8_t)key.size;
        return put_few(at + 2, key);
    }
    if (w->out->size > w->fields) *at++ = ',';
    *at++ = '"';
    return put_bytes(put_few(at, key), SLICE("\":"));
}

/* Fills the length word that lies just before `begin` with the size of all that follows it. */
static void fill_length(struct buf *out, size_t begin, size_t more) {
    store_be32(out->data + begin - sizeof(uint32_t), (uint32_t)(out->size - begin + more));
}

void frame_add_field(struct frame_writer *w, struct slice key, struct slice value) {
    buf_commit(w->out, put_key(w, key, 0));
    if (w->binary) {
        buf_add_be32(w->out, (uint32_t)value.size);
        buf_add(w->out, value);
    } else {
        json_quote(w->out, value);
    }
}

void frame_add_number(struct frame_writer *w, struct slice key, int64_t value) {
    uint8_t *at = put_key(w, key, sizeof(uint32_t) + DECIMAL_SIZE_MAX), *end;
    if (w->binary) {
        uint8_t *digits = at + sizeof(uint32_t);
        end = put_decimal(digits, value);
        store_be32(at, (uint32_t)(end - digits));
    } else {
        *at = '"';
        end = put_decimal(at + 1, value);
        *end++ = '"';
    }
    buf_commit(w->out, end);
}

void frame_body(struct frame_writer *w) {
    CRK_ASSERT(!w->in_body);
    if (w->credentials != NULL) signature_reserve(w);
    w->in_body = true;
    if (w->binary)
        fill_length(w->out, w->fields, 0);
    else
        buf_add(w->out, SLICE("}}"));
    /* A header too long for its three bytes makes the frame too long as well, which peers refuse.
     */
    fill_length(w->out, w->start + FRAME_PREFIX_SIZE, 0);
    w->out->data[w->start + FRAME_LENGTH_SIZE] =
        w->binary ? FRAME_ENCODING_BINARY : FRAME_ENCODING_JSON;
}

void frame_end(struct frame_writer *w, size_t trailing_size) {
    if (!w->in_body) frame_body(w);
    fill_length(w->out, w->start + FRAME_LENGTH_SIZE, trailing_size);
    if (w->credentials == NULL) return;
    CRK_ASSERT(trailing_size == 0);
    signature_fill(w);
}
