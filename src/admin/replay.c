/* A copy is stored before the cursor passes its letter, so an interruption can only repeat. */
#include <stdlib.h>

#include "admin/groups.h"
#include "admin/message_copy.h"
#include "admin/message_json.h"
#include "admin/replay_target.h"
#include "common/protocol/names.h"

enum { LETTERS_PER_SAVE = 32 };

/* The replay of one queue. */
struct run {
    struct remoting *remoting;
    const struct dlq *dlq;
    struct dlq_queue *queue;
    struct replay *replay;
    struct group_habits habits;
    struct buf topic;
    int64_t total, saved;
    bool arrives; /* A copy is known to have reached the retry topic. */
    int status;
    crk_error *err;
};

static int commit_cursor(const struct run *run, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("consumerGroup", SLICE(DLQ_REPLAY_GROUP)),
                                  CALL_TEXT("topic", slice_text(run->dlq->topic)),
                                  CALL_INT("queueId", run->queue->queue.id),
                                  CALL_INT("commitOffset", run->queue->cursor)};
    struct call call = {.code = REQ_UPDATE_CONSUMER_OFFSET, CALL_FIELDS(fields)};
    return remoting_ask(run->remoting, run->queue->queue.address, &call, NULL, err);
}

static int save_cursor(struct run *run, crk_error *err) {
    if (run->queue->cursor == run->saved) return CRK_OK;
    int status = commit_cursor(run, err);
    if (status == RESULT_GROUP_NOT_EXIST) {
        status = admin_group_update(run->remoting, run->queue->queue.address,
                                    SLICE("{\"groupName\":\"" DLQ_REPLAY_GROUP "\"}"), err);
        if (status == CRK_OK) status = commit_cursor(run, err);
    }
    if (status != CRK_OK) return error_wrap(err, "cannot save the replay's place");
    run->saved = run->queue->cursor;
    return CRK_OK;
}

/* Apache's broker acknowledges a send to an ordered group's retry topic, but stores a letter. */
static int check_arrival(struct run *run, const struct sent_message *sent, crk_error *err) {
    if (run->habits.on_crocket || run->arrives) return CRK_OK;
    struct message_search search = {buf_slice(&run->topic), slice_text(sent->offset_id),
                                    .count_max = 1};
    struct found_messages found = {0};
    int status = admin_search_by_id(run->remoting, &search, &found, err);
    if (status == CRK_OK && !slice_equal(found.items[0].record.topic, search.topic))
        status = crk_fail(err, CRK_EBUSY,
                          "its copy became a dead letter too, as Apache's broker has it while "
                          "ordered consumers are online: stop the group first");
    found_messages_free(&found);
    run->arrives = status == CRK_OK;
    return status;
}

static int send_copy(struct run *run, const struct record *letter, crk_error *err) {
    bool pops;
    int status = replay_target_choose(&run->habits, letter, &run->topic, &pops, err);
    /* Every retry topic has a queue 0, and one queue keeps the letters in their order. */
    struct route_queue first = {run->queue->queue.broker, run->queue->queue.address, 0};
    struct slice origin = message_origin_topic(letter);
    struct copy_target target = {.producer_group = SLICE(DLQ_REPLAY_GROUP),
                                 .topic = buf_slice(&run->topic),
                                 .queue = &first,
                                 .origin_topic =
                                     slice_equal(origin, letter->topic) ? SLICE_NONE : origin,
                                 .origin_group = pops ? slice_text(run->dlq->group) : SLICE_NONE};
    struct sent_message sent = {0};
    if (status == CRK_OK) status = admin_copy_send(run->remoting, letter, &target, &sent, err);
    free(sent.broker);
    /* The master has such a copy, but might lose it and keep the cursor. */
    if (status == CRK_OK && sent.status != RESULT_OK)
        status = crk_fail(err, sent.status, "its copy is not safe yet: %s",
                          send_status_name(sent.status));
    if (status == CRK_OK) status = check_arrival(run, &sent, err);
    if (status != CRK_OK)
        return error_wrap(err, "the letter at offset %jd", (intmax_t)letter->queue_offset);
    run->replay->replayed++;
    run->replay->popped += pops;
    return CRK_OK;
}

static bool replay_letter(void *context, const struct route_queue *queue,
                          const struct record *letter) {
    (void)queue;
    struct run *run = context;
    run->status = send_copy(run, letter, run->err);
    if (run->status != CRK_OK) return false;
    run->queue->cursor = letter->queue_offset + 1;
    if (run->queue->cursor - run->saved >= LETTERS_PER_SAVE)
        run->status = save_cursor(run, run->err);
    const struct replay *replay = run->replay;
    if (replay->progress != NULL) replay->progress(replay->context, replay->replayed, run->total);
    return run->status == CRK_OK;
}

static int begin_run(struct run *run, crk_error *err) {
    const struct route_queue *queue = &run->queue->queue;
    run->saved = run->queue->cursor;
    run->err = err;
    if (route_broker_master(queue->broker) == NULL)
        return crk_fail(err, CRK_EREADONLY, "it has no master");
    return group_habits_fetch(run->remoting, queue->address, run->dlq->group, run->replay->mode,
                              &run->habits, err);
}

/* Keeps what was done before a failure. */
static int end_run(struct run *run, int status, crk_error *err) {
    crk_error ignored;
    int saving = save_cursor(run, status == CRK_OK ? err : &ignored);
    buf_free(&run->topic);
    if (status == CRK_OK && saving == CRK_OK) return CRK_OK;
    return error_wrap(err, "broker %s", run->queue->queue.broker->name);
}

static int replay_queue(struct run *run, int64_t *left, crk_error *err) {
    struct dlq_queue *q = run->queue;
    struct browse browse = {
        .topic = slice_text(run->dlq->topic), .visit = replay_letter, .context = run};
    int status = begin_run(run, err);
    if (status == CRK_OK)
        status = admin_queue_browse(run->remoting, &browse, &q->queue,
                                    (struct queue_span){q->cursor, q->max}, left, err);
    return end_run(run, status != CRK_OK ? status : run->status, err);
}

/* All are moved before any letter is sent, so that the replay resumes like any other. */
static int rewind_cursors(struct remoting *r, struct dlq *dlq, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < dlq->count && status == CRK_OK; i++) {
        struct dlq_queue *q = &dlq->queues[i];
        struct run run = {.remoting = r, .dlq = dlq, .queue = q, .saved = q->cursor};
        q->cursor = q->min;
        status = end_run(&run, CRK_OK, err);
    }
    return status;
}

int admin_dlq_replay(struct remoting *r, struct dlq *dlq, struct replay *replay, crk_error *err) {
    int status = replay->again ? rewind_cursors(r, dlq, err) : CRK_OK;
    int64_t left = replay->count_max > 0 ? replay->count_max : INT64_MAX;
    int64_t total = MIN(left, dlq_waiting_count(dlq));
    for (size_t i = 0; i < dlq->count && status == CRK_OK && left > 0; i++) {
        struct run run = {r, dlq, &dlq->queues[i], replay, .total = total};
        if (run.queue->cursor < run.queue->max) status = replay_queue(&run, &left, err);
    }
    return status;
}

static struct dlq_queue *queue_holding(struct dlq *dlq, const struct found_message *letter) {
    const struct record *record = &letter->record;
    for (size_t i = 0; i < dlq->count && slice_is(record->topic, dlq->topic); i++) {
        struct dlq_queue *q = &dlq->queues[i];
        if (strcmp(q->queue.broker->name, letter->broker) == 0 && q->queue.id == record->queue_id &&
            record->queue_offset >= q->min)
            return q;
    }
    return NULL;
}

int admin_dlq_replay_one(struct remoting *r, struct dlq *dlq, const struct found_message *letter,
                         struct replay *replay, crk_error *err) {
    struct run run = {r, dlq, queue_holding(dlq, letter), replay, .total = 1};
    if (run.queue == NULL)
        return crk_fail(err, CRK_ENOTFOUND, "that message is not among the dead letters of %s",
                        dlq->group);
    int status = begin_run(&run, err);
    if (status == CRK_OK) status = send_copy(&run, &letter->record, err);
    struct dlq_queue *q = run.queue;
    if (status == CRK_OK && q->cursor == letter->record.queue_offset && q->cursor < q->max)
        q->cursor++;
    return end_run(&run, status, err);
}
