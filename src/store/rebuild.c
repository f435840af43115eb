/* Writes damaged or missing queue entries again. One pass over the log serves every marked queue,
 * and entries whose records are gone become fillers. */
#include <stdlib.h>

#include "common/base/log.h"
#include "store/check/damage.h"
#include "store/internal.h"

enum { REBUILD_BUFFER_SIZE = 16 * MIB, REBUILD_RETRY_MS = 5000 };

struct job {
    struct queue *queue;
    uint64_t generation;
    int64_t from, to;
    int64_t since;
    int64_t offset; /* Of the first of `entries`. */
    struct buf entries;
    int64_t lost;
};

struct rebuild {
    struct store *store;
    struct table jobs; /* By the queue's address. */
    size_t buffered, unfinished;
    int64_t log_from;
};

static int64_t job_next_offset(const struct job *job) {
    return job->offset + (int64_t)(job->entries.size / QUEUE_ENTRY_SIZE);
}

static void job_free(void *value) {
    struct job *job = value;
    buf_free(&job->entries);
    free(job);
}

/* The record of the entry before the damage, if it checks out, spares scanning all before it. */
static int64_t scan_start(struct store *store, const struct job *job) {
    struct store_reader *reader = store_reader_create(store, true);
    struct record record;
    bool found = read_one_quietly(reader, job->queue, job->from - 1, &record);
    store_reader_free(reader);
    return found ? record.log_offset : MAX(store->min, job->since);
}

static void add_job(struct rebuild *r, struct queue *queue) {
    pthread_mutex_lock(&queue->lock);
    struct job found = {queue, queue->generation, queue->damaged_from, queue->damaged_to,
                        .offset = queue->damaged_from};
    pthread_mutex_unlock(&queue->lock);
    if (found.from == found.to) return;
    log_warn("rebuilding entries %jd to %jd of queue %d of %.*s from the log", (intmax_t)found.from,
             (intmax_t)found.to - 1, queue->id, SLICE_ARG(queue->topic->name));
    struct job *job = mem_alloc(sizeof *job);
    *job = found;
    job->since = queue->since;
    table_put(&r->jobs, slice_of(&queue, sizeof queue), job);
    int64_t start = scan_start(r->store, job);
    r->log_from = MIN(r->log_from, start);
    r->unfinished++;
}

static int write_buffered(struct rebuild *r, crk_error *err) {
    TABLE_FOR_EACH (entry, &r->jobs) {
        struct job *job = entry->value;
        int status = queue_files_write(&r->store->queue_files, job->queue, job->generation,
                                       job->offset, buf_slice(&job->entries), err);
        if (status != CRK_OK) return status;
        job->offset = job_next_offset(job);
        buf_free(&job->entries);
    }
    r->buffered = 0;
    return CRK_OK;
}

static int add_entry(struct rebuild *r, struct job *job, const struct queue_entry *entry,
                     crk_error *err) {
    queue_entry_encode(buf_extend(&job->entries, QUEUE_ENTRY_SIZE), entry);
    r->buffered += QUEUE_ENTRY_SIZE;
    return r->buffered >= REBUILD_BUFFER_SIZE ? write_buffered(r, err) : CRK_OK;
}

static int fill_up_to(struct rebuild *r, struct job *job, int64_t offset, crk_error *err) {
    int status = CRK_OK;
    for (; status == CRK_OK && job_next_offset(job) < offset; job->lost++)
        status = add_entry(r, job, &QUEUE_ENTRY_FILLER, err);
    return status;
}

static int take_record(struct rebuild *r, const struct record *record, crk_error *err) {
    struct queue *queue = store_find_queue(r->store, record->topic, record->queue_id);
    struct job *job = table_get(&r->jobs, slice_of(&queue, sizeof queue));
    if (job == NULL || !derive_has_queue(record) || record->log_offset < job->since) return CRK_OK;
    /* Apache leaves no trace of a deletion, but for offsets that start again: the last run counts.
     */
    if (record->queue_offset == 0 && job_next_offset(job) > job->from) {
        r->unfinished += job_next_offset(job) == job->to;
        buf_free(&job->entries);
        job->offset = job->from;
        job->lost = 0;
    }
    if (record->queue_offset < job_next_offset(job) || record->queue_offset >= job->to)
        return CRK_OK;
    struct queue_entry entry = derive_entry(r->store, record);
    r->unfinished -= record->queue_offset + 1 == job->to;
    int status = fill_up_to(r, job, record->queue_offset, err);
    return status != CRK_OK ? status : add_entry(r, job, &entry, err);
}

/* Recovery reads only the tail, so this is where older damage comes to light. */
static int next_record(struct log_scan *scan, struct record *record, crk_error *err) {
    int status = log_scan_next(scan, record, err);
    if (status != CRK_ECORRUPT) return status;
    int64_t from = scan->offset;
    status = log_scan_next_good(scan, record, err);
    if (status == CRK_OK || status == CRK_ENOTFOUND)
        log_limited(LOG_LEVEL_ERROR, "the log is damaged from offset %jd to %jd", (intmax_t)from,
                    (intmax_t)(status == CRK_OK ? record->log_offset : scan->limit));
    return status;
}

static int scan_log(struct rebuild *r, crk_error *err) {
    struct store *store = r->store;
    struct log_scan scan = {&store->segments, r->log_from, store->readable, store->sealed_from,
                            NULL};
    struct record record;
    int status = CRK_OK;
    while (status == CRK_OK && (r->unfinished > 0 || scan.offset < store->sealed_from)) {
        status = store->closing ? crk_fail(err, CRK_EBUSY, "the store is closing")
                                : next_record(&scan, &record, err);
        if (status == CRK_OK) status = take_record(r, &record, err);
    }
    log_scan_end(&scan);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

static void finish_job(struct store *store, const struct job *job) {
    struct queue *queue = job->queue;
    pthread_mutex_lock(&queue->lock);
    /* If the mark has grown meanwhile, it stays for the pass that has been asked for. */
    if (queue->damaged_from == job->from && queue->damaged_to == job->to &&
        queue->generation == job->generation) {
        queue->damaged_from = queue->damaged_to = 0;
        queue->rebuild_count++;
    }
    pthread_mutex_unlock(&queue->lock);
    if (job->lost == 0 || store->options.repairing) return;
    damage_note(store);
    log_error("%jd messages of queue %d of %.*s are no longer in the log; consumers will pass "
              "over them",
              (intmax_t)job->lost, queue->id, SLICE_ARG(queue->topic->name));
}

int rebuild_queues(struct store *store, crk_error *err) {
    struct rebuild r = {.store = store, .log_from = INT64_MAX};
    struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&store->queues, i)) != NULL; i++) add_job(&r, queue);
    int status = r.jobs.count > 0 ? scan_log(&r, err) : CRK_OK;
    TABLE_FOR_EACH (entry, &r.jobs) {
        struct job *job = entry->value;
        if (status == CRK_OK) status = fill_up_to(&r, job, job->to, err);
    }
    if (status == CRK_OK) status = write_buffered(&r, err);
    if (status == CRK_OK) {
        TABLE_FOR_EACH (entry, &r.jobs) finish_job(store, entry->value);
    }
    table_free(&r.jobs, job_free);
    return status;
}

int store_await_rebuild(struct store *store, crk_error *err) {
    pthread_mutex_lock(&store->rebuild_lock);
    int status = rebuild_queues(store, err);
    pthread_mutex_unlock(&store->rebuild_lock);
    return status;
}

uint64_t rebuild_run(void *context) {
    struct store *store = context;
    crk_error err;
    if (store_await_rebuild(store, &err) == CRK_OK || store->closing) return CHORE_IDLE;
    log_error("cannot rebuild queues: %s", err.message);
    return REBUILD_RETRY_MS;
}
