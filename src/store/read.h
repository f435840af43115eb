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
bool store_reader_may_block(const struct store_reader *reader);
/* What a call returns is borrowed from the log until this, or until the reader's next call.
 * Call it promptly: a segment cannot be unmapped or deleted until then. */
void store_reader_release(struct store_reader *reader);

enum read_verdict {
    READ_SKIP,
    READ_TAKE,
    READ_STOP, /* Undecided: the read ends before this record. */
};

/* Three tests, the cheapest first; a message must pass all. A NULL test passes everything. */
struct read_filter {
    /* Without the record. */
    bool (*entry)(void *context, int64_t queue_offset, int64_t tags_code);
    void *entry_context;
    /* On a record that is well formed and in its place, but whose checksum is yet to be verified.
     * Skipping on its word is safe, as a damaged record would not be returned either. */
    bool (*glance)(void *context, const struct record *record);
    void *glance_context;
    /* On an intact record. */
    enum read_verdict (*record)(void *context, const struct record *record);
    void *record_context;
};

struct read_query {
    struct queue *queue; /* NULL reads as an empty queue. */
    int64_t offset;
    size_t count_max; /* Up to READ_COUNT_MAX. */
    size_t bytes_max; /* The first message is returned whatever its size. */
    size_t scan_max;  /* Queue entries to look at. */
    /* By uv_hrtime, or 0. Soon after it the read ends, having looked at something. If it has no
     * message by then, a reader that may not block fails with CRK_EBUSY. */
    uint64_t deadline_ns;
    struct read_filter filter;
};

enum read_outcome {
    READ_FOUND,
    READ_NO_MATCH,   /* Entries were passed over, or the filter stopped the read. */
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
    bool stopped;         /* By READ_STOP, for the record at `next_offset`. */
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
