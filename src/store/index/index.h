/* index.h: the key index, in Apache's format, under index/. A thread of its own follows the
 * readable offset, so a send never waits for it. A file that is missing or damaged is made again
 * from the log. Thread: any that may block. */
#ifndef CROCKET_STORE_INDEX_INDEX_H
#define CROCKET_STORE_INDEX_INDEX_H

#include "store/read.h"

enum { INDEX_RESULTS_MAX = 1024 };

struct index_query {
    struct slice topic, key;
    bool by_tag;              /* The key is a tag, and not a UNIQ_KEY or a word of KEYS. */
    bool unique;              /* Any match answers the question, even if the index is behind. */
    int64_t begin_ms, end_ms; /* Store times, both included. */
    size_t count_max;         /* Up to INDEX_RESULTS_MAX. */
    size_t bytes_max;         /* The newest match is returned whatever its size. */
    uint64_t wait_ms;         /* For the index to catch up. */
};

struct index_result {
    struct buf records; /* The newest matches, oldest first. The caller frees it in any case. */
    size_t count;
    int64_t last_ms, last_offset; /* Of the newest record in the index; 0 without one. */
};

/* Finds messages that were readable before the call. `reader` must be one that may block.
 * CRK_EBUSY if the index is too far behind to tell, CRK_ENOTSUP if it is off, and CRK_ELIMIT if
 * the search takes too many steps. */
int index_find(struct store *store, struct store_reader *reader, const struct index_query *query,
               struct index_result *result, crk_error *err);

/* Removes the files whose records all lie below `log_min`, but never the last file. */
void index_expire(struct store *store, int64_t log_min);

/* The rest is for the store itself. */
struct index *index_create(struct store *store);
void index_free(struct index *index);
/* The checkpoint's section. Neither touches a file. */
void index_encode(struct store *store, struct buf *out);
int index_decode(struct store *store, struct cursor *c, crk_error *err);
/* During recovery: the log has lost what followed `log_end`. */
void index_cut(struct index *index, int64_t log_end);
/* The store's `sealed_from` has changed, although Apache has not had the files. */
void index_note_lineage(struct index *index);
void index_start(struct index *index);    /* After recovery. */
void index_schedule(struct index *index); /* The readable offset has moved. Never blocks. */
/* Ends the thread, indexes all that is readable, and leaves files that Apache can use. They are
 * durable with the next checkpoint. */
int index_complete(struct index *index, crk_error *err);

#endif
