#include "broker/replication/wire.h"

#include "common/base/checksum.h"

enum { CHECKSUM_POSITION = 8 };

static uint32_t checksum_of(const uint8_t *header, struct slice fields, struct slice bulk) {
    uint32_t crc = checksum_crc32(slice_of(header, CHECKSUM_POSITION));
    return checksum_extend(checksum_extend(crc, fields), bulk);
}

int wire_parse(struct slice input, size_t size_max, struct wire_frame *frame, size_t *size,
               crk_error *err) {
    struct cursor c = {.rest = input};
    uint16_t type = cursor_be16(&c), fields_size = cursor_be16(&c);
    uint32_t bulk_size = cursor_be32(&c), crc = cursor_be32(&c);
    *frame = (struct wire_frame){.type = WIRE_NONE};
    *size = 0;
    if (c.failed) return CRK_OK;
    uint64_t whole = (uint64_t)WIRE_HEADER_SIZE + fields_size + bulk_size;
    if (type == WIRE_NONE) return crk_fail(err, CRK_EPROTO, "a frame has no type");
    if (whole > size_max)
        return crk_fail(err, CRK_EPROTO, "a frame of %ju bytes is over the limit of %zu",
                        (uintmax_t)whole, size_max);
    *size = (size_t)whole;
    struct slice fields = cursor_take(&c, fields_size), bulk = cursor_take(&c, bulk_size);
    if (c.failed) return CRK_OK;
    if (crc != checksum_of(input.data, fields, bulk))
        return crk_fail(err, CRK_EPROTO, "a frame does not match its checksum");
    *frame = (struct wire_frame){type, fields, bulk};
    return CRK_OK;
}

size_t wire_begin(struct buf *out, uint16_t type) {
    size_t begin = out->size;
    store_be32(buf_extend(out, WIRE_HEADER_SIZE), (uint32_t)type << 16);
    return begin;
}

void wire_end(struct buf *out, size_t begin, struct slice bulk) {
    uint8_t *header = out->data + begin;
    struct slice fields = slice_skip(buf_slice(out), begin + WIRE_HEADER_SIZE);
    CRK_ASSERT(fields.size <= UINT16_MAX && bulk.size <= UINT32_MAX);
    store_be32(header, load_be32(header) | (uint32_t)fields.size);
    store_be32(header + 4, (uint32_t)bulk.size);
    store_be32(header + CHECKSUM_POSITION, checksum_of(header, fields, bulk));
}

void wire_add_text(struct buf *out, const char *text) {
    size_t size = strlen(text);
    CRK_ASSERT(size <= UINT16_MAX);
    buf_add_be16(out, (uint16_t)size);
    buf_add(out, slice_of(text, size));
}

struct slice wire_take_text(struct cursor *fields) {
    return cursor_take(fields, cursor_be16(fields));
}

static void add_number(struct buf *out, int64_t number) {
    buf_add_be64(out, (uint64_t)number);
}

static int64_t take_within(struct cursor *c, int64_t min, int64_t max) {
    int64_t number = (int64_t)cursor_be64(c);
    if (number < min || number > max) c->failed = true;
    return c->failed ? 0 : number;
}

/* The ceiling is far beyond any log, and lets sizes be added to an offset. */
static int64_t take_offset(struct cursor *c, int64_t min) {
    return take_within(c, min, INT64_MAX / 2);
}

static uint8_t take_choice(struct cursor *c, uint8_t last) {
    uint8_t choice = cursor_u8(c);
    if (choice > last) c->failed = true;
    return c->failed ? 0 : choice;
}

static int conclude(const struct wire_frame *frame, enum wire_type type, const struct cursor *c,
                    crk_error *err) {
    if (frame->type != type)
        return crk_fail(err, CRK_EPROTO, "a frame of type %d came in place of type %d", frame->type,
                        (int)type);
    if (c->failed) return crk_fail(err, CRK_EPROTO, "a frame of type %d is malformed", frame->type);
    return CRK_OK;
}

void wire_add_number(struct buf *out, enum wire_type type, int64_t number, struct slice bulk) {
    size_t begin = wire_begin(out, (uint16_t)type);
    add_number(out, number);
    wire_end(out, begin, bulk);
}

int wire_read_number(const struct wire_frame *frame, enum wire_type type, int64_t *number,
                     crk_error *err) {
    struct cursor c = {.rest = frame->fields};
    *number = take_offset(&c, 0);
    return conclude(frame, type, &c, err);
}

void wire_add_member_ack(struct buf *out, int64_t offset, int64_t epoch) {
    size_t begin = wire_begin(out, WIRE_ACK);
    add_number(out, offset);
    add_number(out, epoch);
    wire_end(out, begin, SLICE_NONE);
}

int wire_read_member_ack(const struct wire_frame *frame, int64_t *offset, int64_t *epoch,
                         crk_error *err) {
    struct cursor c = {.rest = frame->fields};
    *offset = take_offset(&c, 0);
    *epoch = take_within(&c, 0, INT64_MAX);
    return conclude(frame, WIRE_ACK, &c, err);
}

static void add_probe(struct buf *out, const struct log_probe *probe) {
    add_number(out, probe->offset);
    buf_add_be32(out, probe->size);
    buf_add_be64(out, probe->digest);
}

static void take_probe(struct cursor *c, int64_t offset_min, struct log_probe *probe) {
    probe->offset = take_offset(c, offset_min);
    probe->size = cursor_be32(c);
    probe->digest = cursor_be64(c);
}

void wire_add_probe(struct buf *out, const struct log_probe *probe) {
    size_t begin = wire_begin(out, WIRE_PROBE);
    add_probe(out, probe);
    wire_end(out, begin, SLICE_NONE);
}

int wire_read_probe(const struct wire_frame *frame, struct log_probe *probe, crk_error *err) {
    struct cursor c = {.rest = frame->fields};
    take_probe(&c, 0, probe);
    return conclude(frame, WIRE_PROBE, &c, err);
}

void wire_add_hello(struct buf *out, const struct wire_hello *hello) {
    size_t begin = wire_begin(out, WIRE_HELLO);
    buf_add_u8(out, (uint8_t)hello->intent);
    buf_add_u8(out, hello->empty);
    add_number(out, hello->min);
    add_number(out, hello->end);
    add_number(out, hello->lineage);
    add_probe(out, &hello->last);
    buf_add_be32(out, hello->heartbeat_ms);
    wire_end(out, begin, SLICE_NONE);
}

int wire_read_hello(const struct wire_frame *frame, struct wire_hello *hello, crk_error *err) {
    struct cursor c = {.rest = frame->fields};
    hello->intent = (enum intent)take_choice(&c, INTENT_INSPECT);
    hello->empty = take_choice(&c, true) != 0;
    hello->min = take_offset(&c, 0);
    hello->end = take_offset(&c, hello->min);
    hello->lineage = (int64_t)cursor_be64(&c);
    take_probe(&c, -1, &hello->last);
    hello->heartbeat_ms = cursor_be32(&c);
    if (hello->last.offset >= 0 && hello->last.offset + hello->last.size > hello->end)
        c.failed = true;
    return conclude(frame, WIRE_HELLO, &c, err);
}

void wire_add_verdict(struct buf *out, const struct wire_verdict *verdict) {
    size_t begin = wire_begin(out, WIRE_VERDICT);
    buf_add_u8(out, (uint8_t)verdict->verdict);
    buf_add_u8(out, verdict->seeding);
    buf_add_u8(out, verdict->writing);
    buf_add_u8(out, verdict->complete);
    add_number(out, verdict->min);
    add_number(out, verdict->end);
    add_number(out, verdict->lineage);
    wire_end(out, begin, SLICE_NONE);
}

int wire_read_verdict(const struct wire_frame *frame, struct wire_verdict *verdict,
                      crk_error *err) {
    struct cursor c = {.rest = frame->fields};
    verdict->verdict = (enum verdict)take_choice(&c, VERDICT_AHEAD);
    verdict->seeding = take_choice(&c, true) != 0;
    verdict->writing = take_choice(&c, true) != 0;
    verdict->complete = take_choice(&c, true) != 0;
    verdict->min = take_offset(&c, 0);
    verdict->end = take_offset(&c, verdict->min);
    verdict->lineage = (int64_t)cursor_be64(&c);
    return conclude(frame, WIRE_VERDICT, &c, err);
}

void wire_add_heartbeat(struct buf *out, const struct wire_heartbeat *heartbeat) {
    size_t begin = wire_begin(out, WIRE_HEARTBEAT);
    add_number(out, heartbeat->min);
    add_number(out, heartbeat->end);
    wire_end(out, begin, SLICE_NONE);
}

int wire_read_heartbeat(const struct wire_frame *frame, struct wire_heartbeat *heartbeat,
                        crk_error *err) {
    struct cursor c = {.rest = frame->fields};
    heartbeat->min = take_offset(&c, 0);
    heartbeat->end = take_offset(&c, heartbeat->min);
    return conclude(frame, WIRE_HEARTBEAT, &c, err);
}

void wire_add_refusal(struct buf *out, const char *cause) {
    size_t begin = wire_begin(out, WIRE_REFUSAL);
    wire_add_text(out, cause);
    wire_end(out, begin, SLICE_NONE);
}

int wire_read_refusal(const struct wire_frame *frame, crk_error *err) {
    struct cursor c = {.rest = frame->fields};
    struct slice cause = wire_take_text(&c);
    return crk_fail(err, CRK_EINVAL, "the other side refuses: %.*s", SLICE_ARG(cause));
}
