/* message_json.h: a stored message as JSON. Thread: any. */
#ifndef CROCKET_ADMIN_MESSAGE_JSON_H
#define CROCKET_ADMIN_MESSAGE_JSON_H

#include "common/protocol/json_writer.h"
#include "common/protocol/record.h"

#define MESSAGE_WHOLE_BODY SIZE_MAX

struct slice message_offset_id(const struct record *record, char room[MESSAGE_ID_SIZE_MAX]);
/* The id that users know: the unique key, or else the offset id, which is written to `room`. */
struct slice message_user_id(const struct record *record, char room[MESSAGE_ID_SIZE_MAX]);
/* The topic that a retry or a dead letter was first sent to; for others, their own. */
struct slice message_origin_topic(const struct record *record);

/* One object: msgId, offsetMsgId, topic, originTopic, brokerName, queueId, queueOffset,
 * commitLogOffset, tags, keys (an array), flag, sysFlag, reconsumeTimes, bornTimestamp, bornHost,
 * storeTimestamp, storeHost, storeSize, properties (an object), and then for the unpacked body:
 *   bodySize and body, if it is UTF-8; bodySize and bodyBase64, if not; or bodyError and the stored
 *   bytes as storedBodyBase64, if it cannot be unpacked.
 * A body is cut to `body_max` bytes, with "bodyTruncated":true. With 0 it is left out. A property
 * that is not UTF-8 has U+FFFD in place of the bad bytes. */
void message_write_json(struct json_writer *w, const char *key, const char *broker,
                        const struct record *record, size_t body_max);
/* The same, into the open object. */
void message_write_json_fields(struct json_writer *w, const char *broker,
                               const struct record *record, size_t body_max);
void message_keys_write_json(struct json_writer *w, struct slice keys); /* Adds "keys". */

#endif
