/* feed.h: reading the log in order, for a copy of it (see copy.h), and comparing two logs.
 * Thread: one for each feed, and no loop: everything here may block. */
#ifndef CROCKET_STORE_FEED_H
#define CROCKET_STORE_FEED_H

#include "common/base/buf.h"
#include "store/store.h"

/* A run of the log within one segment. Borrowed until the feed's next call. */
struct log_extent {
    int64_t offset;
    int64_t next_offset; /* After a blank marker, the next segment's base. */
    struct slice bytes;
    int fd; /* The same bytes, at `file_position`, for sendfile; but -1 may come with damage. */
    int64_t file_position;
    bool damaged; /* No records: pass it to store_copy_damage. */
};

struct store_feed;

struct store_feed *store_feed_create(struct store *store);
void store_feed_free(struct store_feed *feed);    /* Before the store closes. */
void store_feed_release(struct store_feed *feed); /* Lets go of the segment, before a wait. */

/* Whole appended records from `offset`, where one must begin: up to `size_max` bytes and a blank
 * marker, but at least one record. No bytes at the log's end. CRK_ENOTFOUND if retention has passed
 * `offset`. */
int store_feed_records(struct store_feed *feed, int64_t offset, size_t size_max,
                       struct log_extent *extent, crk_error *err);
/* As Apache's stream wants it: from any offset, cut anywhere, and with each segment's padding. */
int store_feed_bytes(struct store_feed *feed, int64_t offset, size_t size_max,
                     struct log_extent *extent, crk_error *err);

/* Appends what store_take_seed needs: the metadata and the queues as of the readable offset. */
void store_make_seed(struct store *store, struct buf *out);
int64_t store_segment_size(struct store *store);

/* Identifies one record. A record holds its offset and the times of its birth and storing, so two
 * logs that only grew by copying and have the same record there are the same up to it. */
struct log_probe {
    int64_t offset; /* -1 for none. */
    uint32_t size;
    uint64_t digest; /* Of all its bytes; the same on every machine. */
};

/* Includes a blank marker that follows the record, so its size may be 8 bytes more. */
int store_probe_last(struct store *store, struct log_probe *probe, crk_error *err);
/* The first good record that begins at `offset` or later, which may be any offset. */
int store_probe_from(struct store *store, int64_t offset, struct log_probe *probe, crk_error *err);

enum probe_verdict { PROBE_SAME, PROBE_DIFFERENT, PROBE_EXPIRED, PROBE_BEYOND_END };

/* A probe of no record is PROBE_SAME. */
int store_probe_compare(struct store *store, const struct log_probe *probe,
                        enum probe_verdict *verdict, crk_error *err);

#endif
