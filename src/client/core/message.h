/* message.h: a message, built or received, and lists of them.
 * Ownership: a message owns all that it points to, as a rule in its own one allocation. Release it
 * with crk_message_free. Thread: many may read one, or one may change it. */
#ifndef CROCKET_CLIENT_CORE_MESSAGE_H
#define CROCKET_CLIENT_CORE_MESSAGE_H

#include "client/core/queue.h"
#include "common/protocol/record.h"

struct crk_message {
    struct slice topic;      /* As the user sees it. A NUL follows it, and the body. */
    struct slice body;       /* Not compressed. Absent if the caller gave a size but no bytes. */
    struct slice properties; /* As they travel, tag, keys and delay too, with a final separator. */
    bool has_order_key;
    int32_t order_hash; /* Java's hashCode of that key. */

    /* Of a received message. Otherwise the texts are absent, and `offset`, the times and `retries`
     * are -1. Whoever holds the message may change the numbers. */
    struct slice stored_topic; /* As the broker has it: namespaced, and perhaps a retry topic. */
    struct crk_queue queue;    /* Its topic is the stored one, without the namespace. */
    int64_t offset, log_offset, born_ms, store_ms;
    int32_t retries, flag, sys_flag;
    struct host born_host, store_host;
    char *pop_handle; /* NULL, or from malloc. Freed and copied with the message. */

    /* Private. */
    const char *place_id;   /* The id of a received message that has no UNIQ_KEY. */
    size_t properties_room; /* That far behind the properties is a copy with NULs for separators. */
    uint8_t *spilled;       /* Holds both once they have outgrown the message's allocation. */
};

/* Sets any property, RocketMQ's own too; an empty value removes it. Neither text holds a separator.
 * Texts that were borrowed from the properties, the id among them, are no longer valid. */
void message_put_property(crk_message *m, struct slice name, struct slice value);

/* Where records came from. */
struct message_source {
    struct slice name_space; /* Empty for none. */
    struct slice broker_name;
    size_t body_size_max; /* The option maxDecompressedSize. */
};

/* Decompresses the body, takes the topic of a message in a retry topic from RETRY_TOPIC, and drops
 * the namespace. Fails as body_unpack does, with a cause that names the message's place. */
int message_from_record(const struct record *record, const struct message_source *source,
                        crk_message **out, crk_error *err);

/* One that is lent to a callback may lie anywhere, and borrow its array. */
struct crk_messages {
    crk_message **items;
    size_t count, capacity;
};

/* A list that owns its messages, for crk_messages_free. It grows past `capacity` if need be. */
crk_messages *messages_new(size_t capacity);
void messages_add(crk_messages *messages, crk_message *message);

#endif
