/* payload.h: the content of mqbench's messages. Each has a number, which is its key and decides its
 * body, so a reader can verify it with nothing from the run that wrote it. At a fixed rate the
 * number is the time at which the send was due, by payload_clock_ns. */
#ifndef CROCKET_MQBENCH_PAYLOAD_H
#define CROCKET_MQBENCH_PAYLOAD_H

#include "client/route.h"

enum { PAYLOAD_KEY_SIZE = 16 };

/* A timer's time once more, in a property that no broker changes. */
#define PAYLOAD_PROPERTY_DUE SLICE("MQBENCH_DUE_MS")

#define PAYLOAD_PROPERTY_MARKED SLICE("marked")

int64_t payload_clock_ns(void); /* The wall clock, which other processes and hosts share. */

/* A window on a fixed stream of noise, which `noise` caches. It lasts until the next call. */
struct slice payload_body(struct buf *noise, uint64_t number, size_t size);

/* True for about so many in a hundred, in no pattern that follows the queues. */
bool payload_is_marked(uint64_t number, int64_t percent);

struct slice payload_key(uint64_t number, char key[PAYLOAD_KEY_SIZE]);
bool payload_parse_key(struct slice key, uint64_t *number);

/* A hash of which message lies where. Summed over the sends that were acknowledged, and over the
 * messages that were read, it differs if any was lost, repeated, moved or cut short. */
uint64_t payload_digest(uint64_t number, size_t size, const struct route_broker *broker,
                        int32_t queue_id, int64_t queue_offset);

#endif
