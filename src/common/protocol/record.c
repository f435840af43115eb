#include "common/protocol/record.h"

#include "common/base/checksum.h"
#include "common/base/scan.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

enum {
    QUEUE_OFFSET_AT = 20,
    SYS_FLAG_AT = 36,
    STORE_TIME_AT = 56, /* After an IPv4 born host. */
    IPV4_SIZE = 4,
    IPV6_SIZE = 16,
    IPV6_EXTRA = IPV6_SIZE - IPV4_SIZE,
    HOST_FLAGS = SYS_FLAG_BORN_HOST_V6 | SYS_FLAG_STORE_HOST_V6,
    TRAILER_DIGITS_AT = 9,
    TRAILER_DIGITS = 10,
    BATCH_ENTRY_SIZE_MIN = 22,
    ID_TAIL_SIZE = 12, /* The port and the log offset. */
};

static const uint8_t blank_trailer[RECORD_TRAILER_SIZE] = "__CRC32#\1"
                                                          "0000000000\2";

static size_t ip_size(bool v6) {
    return v6 ? IPV6_SIZE : IPV4_SIZE;
}

static CRK_INLINE void take_host(struct cursor *c, bool v6, struct host *host) {
    *host = (struct host){.v6 = v6};
    struct slice ip = cursor_take(c, ip_size(v6));
    host->port = (uint16_t)cursor_be32(c);
    if (c->failed) return;
    memcpy(host->ip, ip.data, IPV4_SIZE);
    if (v6) memcpy(host->ip, ip.data, IPV6_SIZE);
}

int record_decode(struct slice bytes, struct record *r, crk_error *err) {
    if (bytes.size < RECORD_SIZE_MIN)
        return crk_fail(err, CRK_ECORRUPT, "%zu bytes are too few for a record", bytes.size);
    uint32_t size = load_be32(bytes.data), magic = load_be32(bytes.data + 4);
    if (magic != RECORD_MAGIC && magic != RECORD_MAGIC_LONG_TOPIC)
        return crk_fail(err, CRK_ECORRUPT, "0x%08X is not a record's magic number", magic);
    if (size < RECORD_SIZE_MIN || size > bytes.size)
        return crk_fail(err, CRK_ECORRUPT, "a record claims %u bytes, where %d to %zu are possible",
                        size, RECORD_SIZE_MIN, bytes.size);

    r->bytes = slice_of(bytes.data, size);
    struct cursor c = {slice_skip(r->bytes, 8), false};
    r->body_crc = cursor_be32(&c);
    r->queue_id = (int32_t)cursor_be32(&c);
    r->flag = (int32_t)cursor_be32(&c);
    r->queue_offset = (int64_t)cursor_be64(&c);
    r->log_offset = (int64_t)cursor_be64(&c);
    r->sys_flag = (int32_t)cursor_be32(&c);
    r->born_ms = (int64_t)cursor_be64(&c);
    take_host(&c, r->sys_flag & SYS_FLAG_BORN_HOST_V6, &r->born_host);
    r->store_ms = (int64_t)cursor_be64(&c);
    take_host(&c, r->sys_flag & SYS_FLAG_STORE_HOST_V6, &r->store_host);
    r->reconsume_times = (int32_t)cursor_be32(&c);
    r->prepared_offset = (int64_t)cursor_be64(&c);
    r->body = cursor_take(&c, cursor_be32(&c));
    r->topic = cursor_take(&c, magic == RECORD_MAGIC ? cursor_u8(&c) : cursor_be16(&c));
    r->properties = cursor_take(&c, cursor_be16(&c));
    if (c.failed || c.rest.size > 0)
        return crk_fail(err, CRK_ECORRUPT, "a record's parts do not add up to its %u bytes", size);
    return CRK_OK;
}

bool record_body_is_intact(const struct record *r) {
    return checksum_masked(r->body) == r->body_crc;
}

/* Apache writes the digits least significant first. */
static void fill_trailer(uint8_t *trailer, struct slice covered) {
    uint32_t crc = checksum_masked(covered);
    uint8_t *digits = trailer + TRAILER_DIGITS_AT;
    /* In two halves, whose divisions do not wait for each other. */
    uint32_t low = crc % 100000, high = crc / 100000;
#pragma GCC unroll 5
    for (size_t i = 0; i < TRAILER_DIGITS / 2; i++, low /= 10, high /= 10) {
        digits[i] = (uint8_t)('0' + low % 10);
        digits[i + TRAILER_DIGITS / 2] = (uint8_t)('0' + high % 10);
    }
}

bool record_is_sealed(const struct record *r) {
    if (r->properties.size < RECORD_TRAILER_SIZE) return false;
    struct slice covered = slice_of(r->bytes.data, r->bytes.size - RECORD_TRAILER_SIZE);
    const uint8_t *found = covered.data + covered.size;
    if (memcmp(found, blank_trailer, TRAILER_DIGITS_AT) != 0) return false;
    uint8_t expected[RECORD_TRAILER_SIZE];
    memcpy(expected, blank_trailer, sizeof expected);
    fill_trailer(expected, covered);
    return memcmp(found, expected, sizeof expected) == 0;
}

/* These write into room that the caller has measured, and return the end of what they wrote. */
static uint8_t *put_be16(uint8_t *at, size_t value) {
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
    return at + 2;
}

static uint8_t *put_be32(uint8_t *at, uint32_t value) {
    store_be32(at, value);
    return at + 4;
}

static uint8_t *put_be64(uint8_t *at, int64_t value) {
    store_be64(at, (uint64_t)value);
    return at + 8;
}

static uint8_t *put_host(uint8_t *at, const struct host *host) {
    at = host->v6 ? mempcpy(at, host->ip, IPV6_SIZE) : mempcpy(at, host->ip, IPV4_SIZE);
    return put_be32(at, host->port);
}

static bool lacks_separator(struct slice properties) {
    return properties.size > 0 && properties.data[properties.size - 1] != PROPERTY_END;
}

static uint8_t *put_properties(uint8_t *at, struct slice properties) {
    at = put_bytes(at, properties);
    if (lacks_separator(properties)) *at++ = PROPERTY_END;
    return at;
}

/* From the body's CRC to the body's length. */
static uint8_t *put_fixed_fields(uint8_t *at, const struct record *r) {
    int32_t sys_flag = (r->sys_flag & ~HOST_FLAGS) | (r->born_host.v6 ? SYS_FLAG_BORN_HOST_V6 : 0) |
                       (r->store_host.v6 ? SYS_FLAG_STORE_HOST_V6 : 0);
    at = put_be32(at, checksum_masked(r->body));
    at = put_be32(at, (uint32_t)r->queue_id);
    at = put_be32(at, (uint32_t)r->flag);
    at = put_be64(at, r->queue_offset);
    at = put_be64(at, r->log_offset);
    at = put_be32(at, (uint32_t)sys_flag);
    at = put_be64(at, r->born_ms);
    at = put_host(at, &r->born_host);
    at = put_be64(at, r->store_ms);
    at = put_host(at, &r->store_host);
    at = put_be32(at, (uint32_t)r->reconsume_times);
    at = put_be64(at, r->prepared_offset);
    return put_be32(at, (uint32_t)r->body.size);
}

int record_encode(struct buf *out, const struct record *r, struct slice more_properties,
                  crk_error *err) {
    size_t properties_size = r->properties.size + lacks_separator(r->properties) +
                             more_properties.size + lacks_separator(more_properties) +
                             RECORD_TRAILER_SIZE;
    if (r->topic.size > RECORD_TOPIC_MAX)
        return crk_fail(err, CRK_ELIMIT, "the topic is %zu bytes long; the limit is %d",
                        r->topic.size, RECORD_TOPIC_MAX);
    if (properties_size > RECORD_PROPERTIES_MAX)
        return crk_fail(err, CRK_ELIMIT,
                        "the properties are %zu bytes long with the broker's own; the limit is %d",
                        properties_size, RECORD_PROPERTIES_MAX);
    bool long_topic = r->topic.size > TOPIC_NAME_MAX;
    size_t size = RECORD_SIZE_MIN + r->body.size + long_topic + r->topic.size + properties_size +
                  (r->born_host.v6 ? IPV6_EXTRA : 0) + (r->store_host.v6 ? IPV6_EXTRA : 0);
    if (size > INT32_MAX) return crk_fail(err, CRK_ELIMIT, "a record cannot hold %zu bytes", size);

    uint8_t *at = put_be32(buf_extend(out, size), (uint32_t)size);
    at = put_be32(at, long_topic ? RECORD_MAGIC_LONG_TOPIC : RECORD_MAGIC);
    at = put_bytes(put_fixed_fields(at, r), r->body);
    if (long_topic)
        at = put_be16(at, r->topic.size);
    else
        *at++ = (uint8_t)r->topic.size;
    at = put_be16(put_bytes(at, r->topic), properties_size);
    at = put_properties(put_properties(at, r->properties), more_properties);
    memcpy(at, blank_trailer, sizeof blank_trailer);
    return CRK_OK;
}

void record_seal(uint8_t *bytes, int64_t queue_offset, int64_t log_offset, int64_t store_ms) {
    bool born_v6 = load_be32(bytes + SYS_FLAG_AT) & SYS_FLAG_BORN_HOST_V6;
    put_be64(bytes + QUEUE_OFFSET_AT, queue_offset);
    put_be64(bytes + RECORD_LOG_OFFSET_AT, log_offset);
    put_be64(bytes + STORE_TIME_AT + (born_v6 ? IPV6_EXTRA : 0), store_ms);
    size_t covered = load_be32(bytes) - RECORD_TRAILER_SIZE;
    fill_trailer(bytes + covered, slice_of(bytes, covered));
}

/* Spreads the eight digits over the bytes of a word, and turns them all into text at once. */
static CRK_INLINE uint8_t *put_hex32(uint8_t *at, uint32_t value) {
    uint64_t digits = value;
    digits = (digits | digits << 16) & 0x0000FFFF0000FFFFU;
    digits = (digits | digits << 8) & 0x00FF00FF00FF00FFU;
    digits = (digits | digits << 4) & EACH_BYTE(0x0F);
    uint64_t letters = (digits + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);
    store_be64(at, digits + EACH_BYTE('0') + letters * ('A' - '9' - 1));
    return at + 8;
}

size_t message_id_format(char id[MESSAGE_ID_SIZE_MAX], const struct host *store_host,
                         int64_t log_offset) {
    uint8_t *at = (uint8_t *)id;
    for (size_t i = 0, size = ip_size(store_host->v6); i < size; i += 4)
        at = put_hex32(at, load_be32(store_host->ip + i));
    at = put_hex32(at, store_host->port);
    at = put_hex32(at, (uint32_t)((uint64_t)log_offset >> 32));
    return (size_t)(put_hex32(at, (uint32_t)log_offset) - (uint8_t *)id);
}

bool message_id_parse(struct slice id, struct host *store_host, int64_t *log_offset) {
    bool v6 = id.size == MESSAGE_ID_SIZE_MAX;
    size_t size = ip_size(v6) + ID_TAIL_SIZE;
    if (id.size != 2 * size) return false;
    uint8_t bytes[MESSAGE_ID_SIZE_MAX / 2];
    for (size_t i = 0; i < size; i++) {
        int high = hex_digit_value(id.data[2 * i]), low = hex_digit_value(id.data[2 * i + 1]);
        if (high < 0 || low < 0) return false;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    if (load_be32(bytes + ip_size(v6)) > UINT16_MAX) return false;
    struct cursor c = {slice_of(bytes, size), false};
    take_host(&c, v6, store_host);
    *log_offset = (int64_t)cursor_be64(&c);
    return true;
}

int batch_entry_decode(struct slice *rest, struct batch_entry *entry, crk_error *err) {
    struct cursor c = {*rest, false};
    /* The stated size, magic and CRC. Apache walks the fields without trusting these, so a client
     * that gets them wrong works there. */
    cursor_take(&c, 3 * sizeof(uint32_t));
    entry->flag = (int32_t)cursor_be32(&c);
    entry->body = cursor_take(&c, cursor_be32(&c));
    entry->properties = cursor_take(&c, cursor_be16(&c));
    if (c.failed) return crk_fail(err, CRK_EPROTO, "a message runs past the end of its batch");
    *rest = c.rest;
    return CRK_OK;
}

void batch_entry_encode(struct buf *out, const struct batch_entry *entry) {
    CRK_ASSERT(entry->properties.size <= UINT16_MAX);
    size_t size = BATCH_ENTRY_SIZE_MIN + entry->body.size + entry->properties.size;
    uint8_t *at = put_be32(buf_extend(out, size), (uint32_t)size);
    at = put_be64(at, 0); /* The broker supplies the magic and the CRC. */
    at = put_be32(at, (uint32_t)entry->flag);
    at = put_bytes(put_be32(at, (uint32_t)entry->body.size), entry->body);
    put_bytes(put_be16(at, entry->properties.size), entry->properties);
}
