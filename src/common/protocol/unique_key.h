/* unique_key.h: the ids of messages, from our client or, failing one, the broker. They have the
 * layout of the Java client's, because admin tools read from an id when to start looking for its
 * message.
 * Thread: a source belongs to one thread. Zeroed is ready. */
#ifndef CROCKET_COMMON_PROTOCOL_UNIQUE_KEY_H
#define CROCKET_COMMON_PROTOCOL_UNIQUE_KEY_H

#include "common/protocol/record.h"

enum { UNIQUE_KEY_SIZE = 32 };

struct unique_keys {
    uint64_t sequence; /* Starts at random. */
    int64_t month_begin_ms, month_end_ms;
};

void unique_key_next(struct unique_keys *keys, const struct host *host, int64_t wall_ms,
                     char key[UNIQUE_KEY_SIZE]);

#endif
