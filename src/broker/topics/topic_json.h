/* topic_json.h: a topic's config in Apache's JSON. Does no I/O. */
#ifndef CROCKET_BROKER_TOPICS_TOPIC_JSON_H
#define CROCKET_BROKER_TOPICS_TOPIC_JSON_H

#include "broker/catalog/attributes.h"
#include "broker/topics/topics.h"

#define MESSAGE_TYPE_ATTRIBUTE "message.type"

enum { TOPIC_QUEUES_DEFAULT = 16, TOPIC_PERM_MAX = 15 };

extern const struct attribute_rule topic_attribute_rules[];

/* Fills what the JSON says, with Apache's defaults for the rest. CRK_EINVAL names a bad member. */
int topic_json_read(const struct json *json, struct topic_config *config, crk_error *err);
int topic_filter_type_read(struct slice text, bool *multi_tag, crk_error *err);

/* Begins the object and writes the members that `config` holds. */
void topic_json_begin(struct json_writer *w, struct slice name, const struct topic_config *config);
/* The whole object, for a topic that has no attributes. */
void topic_json_write(struct buf *out, struct slice name, const struct topic_config *config);

#endif
