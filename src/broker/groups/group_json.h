/* group_json.h: a group's config in Apache's JSON. Does no I/O. */
#ifndef CROCKET_BROKER_GROUPS_GROUP_JSON_H
#define CROCKET_BROKER_GROUPS_GROUP_JSON_H

#include "broker/groups/groups.h"
#include "common/protocol/json.h"

/* Fills what the JSON says, with Apache's defaults for the rest, so NULL gives just those.
 * CRK_EINVAL names a bad member. */
int group_json_read(const struct json *json, struct group_config *config, crk_error *err);

/* Writes into an empty `out` what to store when a request sends `json` for a group whose config is
 * `stored`. Either may be NULL. The request's attributes are edits; all else replaces. */
int group_json_write(struct buf *out, struct slice name, const struct json *json,
                     const struct json *stored, crk_error *err);
/* Likewise for a whole config from a file, whose attributes are values. */
int group_json_copy(struct buf *out, struct slice name, const struct json *json, crk_error *err);

#endif
