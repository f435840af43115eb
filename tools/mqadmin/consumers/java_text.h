/* java_text.h: values as Apache's mqadmin prints them, since scripts parse that. */
#ifndef CROCKET_MQADMIN_CONSUMERS_JAVA_TEXT_H
#define CROCKET_MQADMIN_CONSUMERS_JAVA_TEXT_H

#include "../output.h"
#include "common/protocol/json.h"

/* A list as [a, b], a map as {k=v, l=w}, and NULL as null. */
void java_add_value(struct buf *out, const struct json *value);

/* A SubscriptionGroupConfig: on one line, and with a line for each field. */
void java_add_group(struct buf *out, const struct json *config);
void java_add_group_lines(struct buf *out, const struct json *config);

struct time_text java_time_digits(int64_t time_ms); /* 20240501134500123 */

#endif
