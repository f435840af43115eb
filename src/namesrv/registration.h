/* registration.h: what a broker says about itself, decoded from either form of the request's body.
 * Does no I/O. Ownership: borrows the frame's bytes, and owns the rest until registration_free. */
#ifndef CROCKET_NAMESRV_REGISTRATION_H
#define CROCKET_NAMESRV_REGISTRATION_H

#include "common/base/table.h"
#include "common/protocol/frame.h"
#include "common/protocol/json.h"

enum {
    MASTER_ID = 0,
    BROKER_TIMEOUT_DEFAULT_MS = 120000,
    REGISTERED_NAME_MAX = 512, /* Of any name or address. */
    REGISTRATION_INFLATED_MAX = 64 * MIB,
    /* And no more than this many times the body's size, beyond the first REGISTRATION_PIECE_MAX. */
    REGISTRATION_INFLATION_MAX = 128,
    REGISTRATION_PIECE_MAX = MIB, /* Of a static topic's mapping, and any JSON in a zlib body. */
    REGISTRATION_TOPICS_MAX = 1000000,
    REGISTRATION_MAPPINGS_MAX = 100000,
    REGISTRATION_FILTER_SERVERS_MAX = 64,
};

struct data_version {
    int64_t state_version, timestamp, counter;
};

struct queue_config {
    int32_t read_count, write_count, perm, sys_flag;
};

struct registered_topic {
    struct slice name;
    struct queue_config config;
};

struct registration {
    struct slice cluster, name, address, ha_address, zone;
    int64_t id;
    uint64_t timeout_ms;
    bool knows_acting_master; /* Sent the field at all, as only 5.x brokers do. */
    bool acting_master;
    struct data_version version;
    struct registered_topic *topics;
    size_t topic_count, topic_capacity;
    struct buf filter_servers; /* A JSON array, or empty if there are none. */
    struct table mappings;     /* A static topic's name to its mapping, as JSON text. */
    size_t mapping_bytes;      /* At most what routes would keep of them. */
    struct json *tree;
    struct buf inflated;
};

/* Call registration_free whatever the result. */
int registration_decode(const struct frame *frame, struct registration *r, crk_error *err);
void registration_free(struct registration *r);

int registered_name_check(const char *what, struct slice name, crk_error *err);
struct data_version data_version_read(const struct json *value);
bool data_version_equal(const struct data_version *a, const struct data_version *b);
/* From a TopicConfig or a QueueData. */
struct queue_config queue_config_read(const struct json *value);

#endif
