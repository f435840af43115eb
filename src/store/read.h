/* read.h: reading messages. Takes no append lock, and never returns a damaged record.
 * Thread: each thread has its own reader. */
#ifndef CROCKET_STORE_READ_H
#define CROCKET_STORE_READ_H

#include "common/protocol/record.h"
#include "store/store.h"

enum { READ_COUNT_MAX = 1024 };

struct store_reader;

/* A reader for a loop has `may_block` false: instead of waiting for the disk its calls fail with
 * CRK_EBUSY, and the caller repeats them on a worker. Free readers before closing the store. */
struct store_reader *store_reader_create(struct store *store, bool may_block);
void store_reader_free(struct store_reader *reader);
/* What a call returns is borrowed from the log until this, or until the reader's next call.
 * Call it promptly: a segment cannot be unmapped or deleted until then. */
void store_reader_release(struct store_reader *reader);

/* Either test may be NULL, which passes everything. */
struct read_filter {
    bool (*entry)(void *context, int64_t queue_offset, int64_t tags_code); /* Without the record. */
    bool (*record)(void *context, const struct record *record);
    void *context;
};

struct read_query {
    struct queue *queue; /* NULL reads as an empty queue. */
    int64_t offset;
    size_t count_max; /* Up to READ_COUNT_MAX. */
    size_t bytes_max; /* The first message is returned whatever its size. */
    size_t scan_max;  /* Queue entries to look at. */
    struct read_filter filter;
};

enum read_outcome {
    READ_FOUND,
    READ_NO_MATCH,   /* Entries were passed over. */
    READ_AT_END,     /* The offset is the queue's max. */
    READ_BEFORE_MIN, /* `next_offset` is the min. */
    READ_PAST_MAX,   /* `next_offset` is the max. */
};

struct read_result {
    enum read_outcome outcome;
    int64_t next_offset, min_offset, max_offset;
    const struct slice *records; /* Each a whole record. */
    size_t count, bytes;
    int64_t behind_bytes; /* From the last entry looked at to the end of the log. */
};

int store_read(struct store_reader *reader, const struct read_query *query,
               struct read_result *result, crk_error *err);

/* The readable record that begins at `log_offset`, or CRK_ENOTFOUND. Never one of metadata. */
int store_read_at(struct store_reader *reader, int64_t log_offset, struct record *record,
                  crk_error *err);
/* The message at one offset of a queue, or CRK_ENOTFOUND. */
int store_read_one(struct store_reader *reader, struct queue *queue, int64_t queue_offset,
                   struct record *record, crk_error *err);

/* When the log's oldest record, of whatever topic, was stored; or CRK_ENOTFOUND. */
int store_earliest_time(struct store_reader *reader, int64_t *time_ms, crk_error *err);
/* The first offset whose message was stored at `time_ms` or later, or the queue's max. */
int store_offset_at_time(struct store_reader *reader, struct queue *queue, int64_t time_ms,
                         int64_t *offset, crk_error *err);

#endif
