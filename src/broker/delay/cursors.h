/* cursors.h: for each queue of the schedule topic, the first offset that is not yet delivered, as
 * the store's metadata has it; and the same as Apache's delayOffset.json.
 * Thread: any, apart from create and free. */
#ifndef CROCKET_BROKER_DELAY_CURSORS_H
#define CROCKET_BROKER_DELAY_CURSORS_H

#include "common/protocol/json.h"
#include "store/meta.h"

struct delay_cursors;

struct delay_cursors *delay_cursors_create(struct store *store);
void delay_cursors_free(struct delay_cursors *cursors); /* Before the store closes. */

/* Queue ids are below DELAY_LEVELS_MAX. A queue without a cursor is at 0. */
int64_t delay_cursors_get(const struct delay_cursors *cursors, int32_t queue_id);
void delay_cursors_put(struct meta_batch *changes, int32_t queue_id, int64_t offset);

uint64_t delay_cursors_version(const struct delay_cursors *cursors); /* Grows with each change. */
void delay_cursors_write_json(const struct delay_cursors *cursors, struct buf *out);
/* Adds the changes that make the cursors what the file says. */
int delay_cursors_import(const struct delay_cursors *cursors, const struct json *root,
                         struct meta_batch *changes, crk_error *err);

#endif
