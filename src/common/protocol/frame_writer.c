/* frame_writer.c: the writing half of frame.h. Lengths are filled in once they are known. */
#include "common/protocol/codes.h"
#include "common/protocol/frame.h"
#include "common/protocol/json_writer.h"
#include "common/protocol/signature.h"

_Static_assert(VERSION_OURS == 513, "begin_json spells the version out");

#define JSON_SENDER ",\"language\":\"OTHER\",\"version\":513,\"extFields\":{"

static void begin_json(struct buf *out, const struct frame_head *head) {
    buf_add(out, SLICE("{\"code\":"));
    buf_add_decimal(out, head->code);
    buf_add(out, SLICE(",\"flag\":"));
    buf_add_decimal(out, head->flag);
    buf_add(out, SLICE(",\"opaque\":"));
    buf_add_decimal(out, head->opaque);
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

static void add_key(struct frame_writer *w, const char *key) {
    CRK_ASSERT(!w->in_body);
    struct slice name = slice_text(key);
    if (w->binary) {
        buf_add_be16(w->out, (uint16_t)name.size);
        buf_add(w->out, name);
        return;
    }
    if (w->out->size > w->fields) buf_add_u8(w->out, ',');
    uint8_t *at = buf_extend(w->out, name.size + 3);
    at[0] = at[name.size + 1] = '"';
    if (name.size > 0) memcpy(at + 1, name.data, name.size);
    at[name.size + 2] = ':';
}

/* Fills the length word that lies just before `begin` with the size of all that follows it. */
static void fill_length(struct buf *out, size_t begin, size_t more) {
    store_be32(out->data + begin - sizeof(uint32_t), (uint32_t)(out->size - begin + more));
}

void frame_add(struct frame_writer *w, const char *key, struct slice value) {
    add_key(w, key);
    if (w->binary) {
        buf_add_be32(w->out, (uint32_t)value.size);
        buf_add(w->out, value);
    } else {
        json_quote(w->out, value);
    }
}

void frame_add_text(struct frame_writer *w, const char *key, const char *value) {
    frame_add(w, key, slice_text(value));
}

void frame_add_int(struct frame_writer *w, const char *key, int64_t value) {
    add_key(w, key);
    if (w->binary) {
        buf_add_be32(w->out, 0);
        size_t digits = w->out->size;
        buf_add_decimal(w->out, value);
        fill_length(w->out, digits, 0);
    } else {
        buf_add_u8(w->out, '"');
        buf_add_decimal(w->out, value);
        buf_add_u8(w->out, '"');
    }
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
