/* users_json.h: ACL 2.0's users and policies in Apache's JSON, and our file of them. Does no I/O.
 * Contract: after an error, the user that was being changed is only fit to be released. */
#ifndef CROCKET_ACCESS_USERS_JSON_H
#define CROCKET_ACCESS_USERS_JSON_H

#include "access/rules.h"
#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

int resource_parse(struct slice text, struct resource *r, crk_error *err);  /* Borrows `text`. */
int policy_type_parse(struct slice text, bool *is_default, crk_error *err); /* Absent is Custom. */

/* These apply what `object` has, and leave the rest. */
int user_read_json(struct user *user, const struct json *object, crk_error *err);
int policies_read_json(struct user *user, const struct json *object, crk_error *err);
/* These write members into an open object. `filter` is a part of the resources to keep. */
void user_write_json(const struct user *user, bool with_secret, struct json_writer *w);
void policies_write_json(const struct user *user, struct slice filter, struct json_writer *w);
bool policies_have(const struct user *user, struct slice filter);
void addresses_write_json(const struct addresses *set, const char *key, struct json_writer *w);

int users_decode(struct slice text, struct rules **rules, crk_error *err);
void users_encode(const struct rules *rules, struct buf *out);

#endif
