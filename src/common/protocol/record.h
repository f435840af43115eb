/* record.h: a stored message, as it lies in the CommitLog and travels in a pull's reply.
 * Does no I/O. Ownership: a decoded record borrows its bytes. */
#ifndef CROCKET_COMMON_PROTOCOL_RECORD_H
#define CROCKET_COMMON_PROTOCOL_RECORD_H

#include "common/base/buf.h"
#include "common/base/error.h"

#define RECORD_MAGIC 0xDAA320A7U
#define RECORD_MAGIC_LONG_TOPIC 0xDAA320ABU
#define RECORD_MAGIC_BLANK 0xCBD43194U /* Fills the end of a segment. */

enum {
    RECORD_SIZE_MIN = 91,
    RECORD_TOPIC_MAX = 255,
    RECORD_PROPERTIES_MAX = 32767, /* The trailer included. */
    RECORD_TRAILER_SIZE = 20,
    RECORD_LOG_OFFSET_AT = 28, /* Where a record states its own place in the log. */
    MESSAGE_ID_SIZE_MAX = 56,
};

enum {
    SYS_FLAG_COMPRESSED = 0x1,
    SYS_FLAG_MULTI_TAGS = 0x2,
    SYS_FLAG_PREPARED = 0x4,
    SYS_FLAG_COMMIT = 0x8,
    SYS_FLAG_ROLLBACK = 0xC,
    SYS_FLAG_TRANSACTION_MASK = 0xC,
    SYS_FLAG_BORN_HOST_V6 = 0x10,
    SYS_FLAG_STORE_HOST_V6 = 0x20,
    SYS_FLAG_NEEDS_UNWRAP = 0x40,
    SYS_FLAG_INNER_BATCH = 0x80,
    SYS_FLAG_CODEC_MASK = 0x700,
    SYS_FLAG_CODEC_SHIFT = 8,
};

struct host {
    uint8_t ip[16]; /* IPv4 uses the first four. */
    uint16_t port;
    bool v6;
};

struct record {
    struct slice bytes; /* The whole record. Set by decoding only, like `body_crc`. */
    uint32_t body_crc;
    int32_t queue_id, flag, sys_flag, reconsume_times;
    int64_t queue_offset, log_offset, prepared_offset;
    int64_t born_ms, store_ms;
    struct host born_host, store_host;
    struct slice body, topic, properties;
};

/* Decodes the record that `bytes` begins with, checking its magic and that its lengths add up, but
 * no checksum. CRK_ECORRUPT otherwise. `properties` includes any trailer. */
int record_decode(struct slice bytes, struct record *r, crk_error *err);

bool record_body_is_intact(const struct record *r);
/* Whether it ends in a `__CRC32#` trailer that matches all earlier bytes. */
bool record_is_sealed(const struct record *r);

/* Appends `r` to `out`. Its properties are `r->properties` and then `more_properties`, each given a
 * final separator if it lacks one, and then a trailer that record_seal completes; the caller has
 * removed any older trailer. Computes the body's CRC, and sets the IPv6 flags from the hosts.
 * CRK_ELIMIT, with `out` unchanged, if the topic or the properties are too long. */
int record_encode(struct buf *out, const struct record *r, struct slice more_properties,
                  crk_error *err);

/* Gives the bytes made by record_encode their place and time, and their whole-record CRC. */
void record_seal(uint8_t *bytes, int64_t queue_offset, int64_t log_offset, int64_t store_ms);

/* Writes the id that names a record by its place, in upper-case hex, and returns its length. */
size_t message_id_format(char id[MESSAGE_ID_SIZE_MAX], const struct host *store_host,
                         int64_t log_offset);
bool message_id_parse(struct slice id, struct host *store_host, int64_t *log_offset);

/* One message in the body of a batch send. */
struct batch_entry {
    int32_t flag;
    struct slice body, properties;
};

/* Takes the next entry from `rest`, which is not empty. CRK_EPROTO if it is malformed. */
int batch_entry_decode(struct slice *rest, struct batch_entry *entry, crk_error *err);
void batch_entry_encode(struct buf *out, const struct batch_entry *entry);

#endif
