/* plain_json.h: passing a value from a reply on as standard JSON, which the reply may not be. */
#ifndef CROCKET_ADMIN_PLAIN_JSON_H
#define CROCKET_ADMIN_PLAIN_JSON_H

#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

/* A key that is no string becomes its source text. NULL is written as null. */
void json_add_value(struct json_writer *w, const char *key, const struct json *value);

#endif
