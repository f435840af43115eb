/* properties.h: a message's properties: key 0x01 value 0x02, repeated; the last 0x02 may be
 * missing. A piece without 0x01, a key or a value is passed over, as in Java. */
#ifndef CROCKET_COMMON_PROTOCOL_PROPERTIES_H
#define CROCKET_COMMON_PROTOCOL_PROPERTIES_H

#include "common/base/buf.h"

enum { PROPERTY_KEY_END = 0x01, PROPERTY_END = 0x02 };

#define PROPERTY_TAGS SLICE("TAGS")
#define PROPERTY_KEYS SLICE("KEYS")
#define PROPERTY_UNIQUE_KEY SLICE("UNIQ_KEY")
#define PROPERTY_WAIT SLICE("WAIT")
#define PROPERTY_RETRY_TOPIC SLICE("RETRY_TOPIC")
#define PROPERTY_TRAILER SLICE("__CRC32#")

/* Takes the next property from `rest`. False at the end. */
bool properties_next(struct slice *rest, struct slice *key, struct slice *value);
/* SLICE_NONE if absent. Of several, the last, which is the one that Java's map keeps. */
struct slice properties_get(struct slice properties, struct slice key);
/* Appends one property, with its final separator. */
void properties_add(struct buf *out, struct slice key, struct slice value);
/* Appends all of `properties` whose keys are not among `keys`. */
void properties_add_except(struct buf *out, struct slice properties, const struct slice *keys,
                           size_t key_count);

/* Java's String.hashCode of UTF-8 text, over its UTF-16 units, continued from `hash` (0 to begin).
 * Queues hold it for a message's tag, and the key index for its keys. */
int32_t java_hash(int32_t hash, struct slice text);

#endif
