/* A message that has failed is finished only once a broker has stored its retry or its dead letter.
 * Until then it stays here, holds back the commit, and is consumed again after each pause. */
#include "client/consumer/push.h"

#include <stdlib.h>

#include "common/base/log.h"

enum { RETRIES_DEFAULT = 16, LEVEL_DEAD_LETTER = -1 };

enum fate { FATE_AGAIN, FATE_SEND_BACK, FATE_SKIP };

struct send_back {
    struct job *job;
    struct delivery *delivery;
};

static int64_t retries_max(const crk_options *options) {
    if (options->reconsume_max >= 0) return options->reconsume_max;
    return options->orderly ? INT32_MAX : RETRIES_DEFAULT;
}

/* A retry topic would break the order, and would reach every member of a broadcasting group. */
static enum fate fate_of(const struct push *push, const crk_message *message) {
    bool broadcasting = push->consumer->broadcasting;
    if (!push->options->orderly && !broadcasting) return FATE_SEND_BACK;
    if (message->retries < retries_max(push->options)) return FATE_AGAIN;
    return broadcasting ? FATE_SKIP : FATE_SEND_BACK;
}

/* Locked, like the next two. */
static void end(struct job *job) {
    if (job_end(job)) pool_notify(job->push->pool);
    free(job);
}

static void on_pause_over(struct timer *timer);

static void pause_or_end(struct job *job) {
    if (job->count == 0 || job->holding->dropped) {
        end(job);
        return;
    }
    list_append(&job->push->pausing, &job->link);
    job->pause.fire = on_pause_over;
    timer_start(&job->pause, job->push->consumer->loop,
                (uint64_t)job->push->options->orderly_pause_ms);
}

/* Finishes the messages that have been disposed of, and counts an attempt for the others. */
static void keep_the_rest(struct job *job) {
    size_t kept = 0;
    for (size_t i = 0; i < job->count; i++) {
        struct delivery delivery = job->deliveries[i];
        if (delivery.message == NULL) {
            holding_finish(job->holding, delivery.ticket);
            continue;
        }
        if (delivery.message->retries < INT32_MAX) delivery.message->retries++;
        job->deliveries[kept++] = delivery;
    }
    job->count = kept;
}

static void on_pause_over(struct timer *timer) {
    struct job *job = CONTAINER_OF(timer, struct job, pause);
    struct push *push = job->push;
    pthread_mutex_lock(&push->consumer->lock);
    list_remove(&job->link);
    list_append(&push->due, &job->link);
    pool_notify(push->pool);
    pthread_mutex_unlock(&push->consumer->lock);
}

static void count_answer(struct job *job) {
    if (--job->awaited > 0) return;
    pthread_mutex_t *lock = &job->push->consumer->lock;
    pthread_mutex_lock(lock);
    keep_the_rest(job);
    pause_or_end(job);
    pthread_mutex_unlock(lock);
}

static void dispose_of(struct delivery *delivery) {
    crk_message_free(delivery->message);
    delivery->message = NULL;
}

static void note_failure(const struct send_back *back, const crk_error *err) {
    struct holding *h = back->job->holding;
    log_limited(LOG_LEVEL_WARN, "%s: cannot send back message %s of %s, so it is kept: %s",
                h->consumer->group, crk_message_id(back->delivery->message), h->queue->topic,
                err->message);
    push_doubt_route(h);
}

static void on_sent_back(void *context, const struct frame *reply, const crk_error *err) {
    struct send_back *back = context;
    crk_error refusal;
    if (reply != NULL && call_check(reply, &refusal) == CRK_OK)
        dispose_of(back->delivery);
    else
        note_failure(back, reply != NULL ? &refusal : err);
    count_answer(back->job);
    free(back);
}

static void send_back(struct job *job, struct delivery *delivery) {
    const crk_options *options = job->push->options;
    const crk_message *message = delivery->message;
    struct call_field fields[] = {
        CALL_TEXT("group", slice_text(job->push->consumer->group)),
        CALL_INT("offset", message->log_offset),
        CALL_INT("delayLevel", options->orderly ? LEVEL_DEAD_LETTER : options->retry_delay_level),
        CALL_INT("maxReconsumeTimes", retries_max(options)),
        CALL_TEXT("originMsgId", slice_text(crk_message_id(message))),
        CALL_TEXT("originTopic", message->stored_topic),
        CALL_TEXT("unitMode", SLICE("false")),
        CALL_TEXT("bname", job->holding->name.broker_name),
    };
    struct call call = {.code = REQ_CONSUMER_SEND_MSG_BACK,
                        .timeout_ms = (uint64_t)options->request_timeout_ms,
                        CALL_FIELDS(fields)};
    struct send_back *back = mem_alloc(sizeof *back);
    *back = (struct send_back){job, delivery};
    crk_error err;
    if (push_call_master(job->holding, &call, on_sent_back, back, &err) == CRK_OK) {
        job->awaited++;
        return;
    }
    note_failure(back, &err);
    free(back);
}

static void skip(const struct job *job, struct delivery *delivery) {
    log_error("%s: giving up on message %s of %s after %d retries", job->push->consumer->group,
              crk_message_id(delivery->message), job->holding->queue->topic,
              delivery->message->retries);
    dispose_of(delivery);
}

/* The queue's next reader gets a dropped holding's failures anyway, as they are not committed. */
static void on_failed(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    job->awaited = 1;
    for (size_t i = 0; i < job->count && !job->holding->dropped; i++) {
        enum fate fate = fate_of(job->push, job->deliveries[i].message);
        if (fate == FATE_SEND_BACK) send_back(job, &job->deliveries[i]);
        if (fate == FATE_SKIP) skip(job, &job->deliveries[i]);
    }
    count_answer(job);
}

static void on_postponed(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    pthread_mutex_t *lock = &job->push->consumer->lock;
    pthread_mutex_lock(lock);
    pause_or_end(job);
    pthread_mutex_unlock(lock);
}

void retry_failed(struct job *job) {
    job->task.run = on_failed;
    loop_post(job->push->consumer->loop, &job->task);
}

void retry_postpone(struct job *job) {
    job->task.run = on_postponed;
    loop_post(job->push->consumer->loop, &job->task);
}

static void forget_among(struct list *jobs, const struct holding *h) {
    LIST_FOR_EACH (link, jobs) {
        struct job *job = CONTAINER_OF(link, struct job, link);
        if (job->holding != h) continue;
        list_remove(link);
        timer_stop(&job->pause);
        end(job);
    }
}

void retry_forget(struct holding *h) {
    struct push *push = h->consumer->state;
    forget_among(&push->pausing, h);
    forget_among(&push->due, h);
}
