/* message_queue.h: one queue of one broker, as request and reply bodies name it:
 * {"brokerName":"b","queueId":0,"topic":"t"}. Ownership: the slices are borrowed. */
#ifndef CROCKET_COMMON_PROTOCOL_MESSAGE_QUEUE_H
#define CROCKET_COMMON_PROTOCOL_MESSAGE_QUEUE_H

#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

struct message_queue {
    struct slice topic, broker_name;
    int32_t queue_id;
};

/* CRK_EINVAL without a topic or a 32-bit queueId. A missing brokerName is SLICE_NONE. */
int message_queue_read(const struct json *value, struct message_queue *queue, crk_error *err);
void message_queue_write(struct json_writer *w, const char *key, const struct message_queue *queue);
/* As the key of an object's member, whose value the caller writes next. */
void message_queue_write_key(struct json_writer *w, const struct message_queue *queue);

#endif
