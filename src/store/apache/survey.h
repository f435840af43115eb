/* survey.h: what Apache's queue files and log hold. Apache cuts either by moving a pointer, so both
 * can go on past their ends with bytes that look right. Changes no file.
 * Thread: the one that opens the store. */
#ifndef CROCKET_STORE_APACHE_SURVEY_H
#define CROCKET_STORE_APACHE_SURVEY_H

#include "store/internal.h"

/* Entries of one queue, read a window at a time. Set the first two fields and zero the rest. */
struct entry_window {
    struct store *store;
    const struct queue *queue;
    int64_t first, count;
    uint8_t bytes[1024 * QUEUE_ENTRY_SIZE];
};

/* From the files alone. An entry whose file is missing or short is blank. */
int entry_window_get(struct entry_window *window, int64_t offset, struct queue_entry *entry,
                     crk_error *err);

static inline bool queue_entry_names_record(const struct queue_entry *entry) {
    return entry->log_offset >= 0 && entry->size >= RECORD_SIZE_MIN && entry->size < INT32_MAX;
}

/* A queue that has files. */
struct found_queue {
    struct queue *queue;
    int64_t first, end; /* The offsets that its files have data for. */
    int64_t covered_to; /* Where the record of its last good entry ends, or 0. */
    int64_t misplaced;  /* A record whose entry lies in the wrong slot, or INT64_MAX. */
};

/* Fills `found` with a struct found_queue for each, keyed by the address of its queue. */
int survey_list_queues(struct store *store, struct table *found, crk_error *err);
/* Ends the queue at its last entry that the log bears out before `log_end`. */
int survey_queue_end(struct store *store, struct found_queue *found, int64_t log_end,
                     crk_error *err);
/* Then finds its first message, and marks blank entries for records from `from` on as damaged. */
int survey_queue_rest(struct store *store, const struct found_queue *found, int64_t from,
                      crk_error *err);

/* What Apache had done when it stopped. */
struct apache_progress {
    int64_t dispatched;  /* It had made queue entries for the log up to here. */
    int64_t replay_from; /* Before this record, the log and the queues are whole. */
    bool aborted;
};

/* Sets `replay_from` from the other fields and Apache's checkpoint. */
int survey_replay_point(struct store *store, struct apache_progress *progress, crk_error *err);
/* Finds the end of the log, and sets the store's last record. */
int survey_log_end(struct store *store, const struct apache_progress *progress, int64_t *end,
                   crk_error *err);

#endif
