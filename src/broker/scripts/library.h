/* library.h: the filter scripts that the broker holds. Each is one entry of the store's metadata,
 * keyed by name, whose value is {"source","updateTimestamp"}.
 * Thread: any, apart from create and free. */
#ifndef CROCKET_BROKER_SCRIPTS_LIBRARY_H
#define CROCKET_BROKER_SCRIPTS_LIBRARY_H

#include "broker/scripts/script.h"
#include "common/protocol/json.h"
#include "store/meta.h"

enum { SCRIPTS_MAX = 256 };

struct library;

struct library *library_create(struct store *store);
void library_free(struct library *library); /* Before the store closes. */

/* A reference to the current version, or RESULT_QUERY_NOT_FOUND. */
int library_find(struct library *library, struct slice name, struct script **script,
                 crk_error *err);
/* As script_verdict. A script that does not exist is pending. */
enum sql_result library_verdict(struct library *library, struct slice name, int64_t log_offset);
/* The body of the reply to REQ_LIST_FILTER_SCRIPTS. An empty `name` lists them all. */
int library_list(struct library *library, struct slice name, struct buf *out, crk_error *err);

/* `end` is as for store_append_meta. */
int library_put(struct library *library, struct slice name, struct slice source, int64_t *end,
                crk_error *err);
int library_delete(struct library *library, struct slice name, int64_t *end, crk_error *err);

/* config/filterScripts.json, as offsets.h has them for its file. */
uint64_t library_version(struct library *library);
void library_write_json(struct library *library, struct buf *out);
int library_import(struct library *library, const struct json *root, struct meta_batch *changes,
                   crk_error *err);

#endif
