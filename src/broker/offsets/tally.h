/* tally.h: all the progress that consumers have made at this slave and that its master's log does
 * not show yet. It keeps the offset table at the master's rows, raised by that progress.
 * The side file, crocket/slave-offsets, is: u8 format (1), i64 the log's end when it was written,
 * the rows as in progress.h, and u32 the CRC-32 of all that.
 * Thread: any. Its lock is taken after the store's, and before the table's. */
#ifndef CROCKET_BROKER_OFFSETS_TALLY_H
#define CROCKET_BROKER_OFFSETS_TALLY_H

#include "broker/offsets/offset_table.h"

struct table;
struct tally;

struct tally *tally_create(const char *root, struct offset_table *table);
void tally_free(struct tally *tally);
bool tally_is_empty(struct tally *tally);

/* As offset_table_commit. Only what lies within `queue_end` is kept for the master, whose later
 * offsets may come to hold other messages. */
enum commit_outcome tally_commit(struct tally *tally, const struct offset_key *key, int64_t offset,
                                 int64_t queue_end, bool group_is_stored);
/* Puts the master's row in the table; SLICE_NONE deletes it. False if it cannot be decoded. */
bool tally_take_row(struct tally *tally, struct slice key, struct slice value);
/* Removes the table's rows that are neither among the keys of `stored` nor have progress here. */
void tally_drop_others(struct tally *tally, const struct table *stored);

/* Appends rows, as in progress.h, until `out` has `size` bytes or more. */
void tally_encode(struct tally *tally, size_t size, struct buf *out);
/* Drops those of these rows' offsets that have not moved since. */
void tally_settle(struct tally *tally, struct slice rows);
void tally_clear(struct tally *tally);

/* These block, and only one thread at a time may call them. */
/* Adds the side file's progress to a table that has the master's rows. A file that is damaged, or
 * was written for a longer log, is dropped with a warning: that only repeats messages. */
int tally_load(struct tally *tally, int64_t log_end, crk_error *err);
/* Brings the file up to date, if it is not. An empty tally has none. */
int tally_save(struct tally *tally, struct store *store, crk_error *err);

#endif
