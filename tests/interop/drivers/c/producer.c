/* The commands `producer.*` and `timer.send`. */
#include "driver.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/base/clock.h"

enum { FLUSH_TIMEOUT_MS = 100000 };

/* A selector applies to all of a producer's sends, so those with a `queue` get a second one. */
struct sender {
    crk_options *options;
    char *namesrv, *group;
    crk_producer *selecting;
    size_t queue;
    struct posted *threads;
};

/* A send whose outcome becomes an event. */
struct posted {
    struct actor *actor;
    crk_producer *producer;
    crk_message *message;
    pthread_t thread;
    struct posted *next;
};

/* An asynchronous send that its command waits for. */
struct awaited {
    crk_status status;
    char *cause;
    bool is_safe;
    struct buf receipt;
};

static pthread_mutex_t hold = PTHREAD_MUTEX_INITIALIZER;

static void close_selecting(struct actor *actor) {
    struct sender *s = actor->data;
    if (s->selecting != NULL) crk_producer_close(s->selecting, FLUSH_TIMEOUT_MS);
}

static void sender_free(void *data) {
    struct sender *s = data;
    for (struct posted *p; (p = s->threads) != NULL; free(p)) {
        pthread_join(p->thread, NULL);
        s->threads = p->next;
    }
    crk_options_free(s->options);
    free(s->namesrv);
    free(s->group);
    free(s);
}

COMMAND(producer, start) {
    const char *namesrv = arg_text(c, "namesrv"), *group = arg_text(c, "group");
    crk_status status = option_default(c, "sendMsgTimeout", "30000");
    if (status == CRK_OK)
        status = crk_producer_open(namesrv, group, c->options, &c->actor->producer);
    if (status != CRK_OK) return status;
    struct sender *s = c->actor->data = mem_alloc(sizeof *s);
    *s = (struct sender){.options = c->options,
                         .namesrv = namesrv != NULL ? mem_strdup(namesrv) : NULL,
                         .group = mem_strdup(group)};
    c->options = NULL;
    c->actor->before_close = close_selecting;
    c->actor->free_data = sender_free;
    return CRK_OK;
}

static size_t select_given(void *context, const crk_queues *queues, const crk_message *message) {
    CRK_ASSERT(strcmp(crk_queue_topic(crk_queues_at(queues, 0)), crk_message_topic(message)) == 0);
    return ((const struct sender *)context)->queue;
}

static crk_status producer_for(struct command *c, const struct json *spec, crk_producer **out) {
    *out = c->actor->producer;
    if (json_get(spec, "queue") == NULL) return CRK_OK;
    struct sender *s = c->actor->data;
    s->queue = (size_t)json_int(json_get(spec, "queue"), 0);
    crk_status status = CRK_OK;
    if (s->selecting == NULL) {
        crk_options_set_selector(s->options, select_given, s);
        status = crk_producer_open(s->namesrv, s->group, s->options, &s->selecting);
    }
    *out = s->selecting;
    return status;
}

static crk_status prepare(struct command *c, const struct json *spec, crk_producer **producer,
                          crk_message **message) {
    *message = NULL;
    crk_status status = producer_for(c, spec, producer);
    return status == CRK_OK ? message_from_spec(c, spec, message) : status;
}

static crk_status flush(struct command *c, int64_t timeout_ms) {
    const struct sender *s = c->actor->free_data == sender_free ? c->actor->data : NULL;
    crk_status status = crk_producer_flush(c->actor->producer, timeout_ms);
    if (status != CRK_OK || s == NULL || s->selecting == NULL) return status;
    return crk_producer_flush(s->selecting, timeout_ms);
}

static size_t count_messages(const struct command *c) {
    size_t count = 0;
    JSON_FOR_EACH (spec, json_get(c->args, "messages")) count++;
    return count;
}

static crk_status add_receipt(struct command *c, crk_status status, crk_receipt *receipt) {
    if (status == CRK_OK) describe_receipt(&c->result, receipt);
    crk_receipt_free(receipt);
    return status;
}

static crk_status send_each(struct command *c, bool is_oneway) {
    JSON_FOR_EACH (spec, json_get(c->args, "messages")) {
        crk_producer *producer;
        crk_message *message;
        crk_receipt *receipt;
        crk_status status = prepare(c, spec, &producer, &message);
        if (status == CRK_OK && is_oneway) {
            status = crk_producer_send_oneway(producer, message);
        } else if (status == CRK_OK) {
            status = crk_producer_send(producer, message, &receipt);
            add_receipt(c, status, receipt);
        }
        crk_message_free(message);
        if (status != CRK_OK) return status;
    }
    return CRK_OK;
}

static crk_status send_batch(struct command *c) {
    crk_message **messages = mem_alloc((count_messages(c) + 1) * sizeof *messages);
    crk_producer *producer = c->actor->producer;
    crk_status status = CRK_OK;
    size_t count = 0;
    JSON_FOR_EACH (spec, json_get(c->args, "messages"))
        if (status == CRK_OK) status = prepare(c, spec, &producer, &messages[count++]);
    if (status == CRK_OK) {
        crk_receipt *receipt;
        status = crk_producer_send_batch(producer, (const crk_message **)messages, count, &receipt);
        add_receipt(c, status, receipt);
    }
    while (count > 0) crk_message_free(messages[--count]);
    free(messages);
    return status;
}

static void on_awaited(void *context, crk_status status, const crk_receipt *receipt) {
    struct awaited *a = context;
    a->status = status;
    if (status != CRK_OK) {
        a->cause = mem_strdup(crk_last_error());
        return;
    }
    a->is_safe = crk_receipt_durability(receipt) == CRK_SEND_OK;
    describe_receipt(&(struct json_writer){.out = &a->receipt}, receipt);
}

/* Sends all at once. The result has their receipts, or else whether each got SEND_OK. */
static crk_status send_together(struct command *c, bool wants_receipts) {
    struct awaited *all = mem_alloc((count_messages(c) + 1) * sizeof *all), *end = all;
    JSON_FOR_EACH (spec, json_get(c->args, "messages")) {
        crk_producer *producer;
        crk_message *message;
        crk_status status = prepare(c, spec, &producer, &message);
        if (status == CRK_OK) status = crk_producer_send_async(producer, message, on_awaited, end);
        if (status != CRK_OK) on_awaited(end, status, NULL);
        crk_message_free(message);
        end++;
    }
    crk_status status = flush(c, FLUSH_TIMEOUT_MS);
    CRK_ASSERT(status == CRK_OK);
    for (struct awaited *a = all; a < end; a++) {
        if (!wants_receipts)
            json_add_bool(&c->result, NULL, a->is_safe);
        else if (a->status == CRK_OK)
            json_add_raw(&c->result, NULL, buf_slice(&a->receipt));
        else if (status == CRK_OK)
            status = command_fail(c, a->status, "%s", a->cause);
        buf_free(&a->receipt);
        free(a->cause);
    }
    free(all);
    return status;
}

static bool mode_is(const struct command *c, const char *mode) {
    return slice_is(json_text(json_get(c->args, "mode")), mode);
}

COMMAND(producer, send) {
    json_begin_array(&c->result, NULL);
    crk_status status = mode_is(c, "batch")   ? send_batch(c)
                        : mode_is(c, "async") ? send_together(c, true)
                                              : send_each(c, mode_is(c, "oneway"));
    json_end_array(&c->result);
    return status;
}

COMMAND(producer, attempt) {
    json_begin_array(&c->result, NULL);
    crk_status status = send_together(c, false);
    json_end_array(&c->result);
    return status;
}

COMMAND(producer, flush) {
    return flush(c, arg_int(c, "timeout_ms", FLUSH_TIMEOUT_MS));
}

static void emit_outcome(const struct posted *p, crk_status status, const crk_receipt *receipt) {
    struct event event;
    struct json_writer *w = event_begin(&event, p->actor);
    json_add_text(w, "body", crk_message_body(p->message, NULL));
    json_add_text(w, "status", crk_status_name(status));
    if (status == CRK_OK)
        describe_receipt_members(w, receipt);
    else
        json_add_text(w, "cause", crk_last_error());
    event_emit(&event);
    crk_message_free(p->message);
}

static void on_posted(void *context, crk_status status, const crk_receipt *receipt) {
    emit_outcome(context, status, receipt);
    free(context);
    pthread_mutex_lock(&hold);
    pthread_mutex_unlock(&hold);
}

/* While `held`, a posted send's callback does not return. */
COMMAND(producer, hold) {
    if (arg_flag(c, "held"))
        pthread_mutex_lock(&hold);
    else
        pthread_mutex_unlock(&hold);
    return CRK_OK;
}

static void *send_blocking(void *context) {
    const struct posted *p = context;
    crk_receipt *receipt;
    crk_status status = crk_producer_send(p->producer, p->message, &receipt);
    emit_outcome(p, status, receipt);
    crk_receipt_free(receipt);
    return NULL;
}

static crk_status post_one(struct command *c, const struct json *spec) {
    struct posted *p = mem_alloc(sizeof *p);
    p->actor = c->actor;
    crk_status status = prepare(c, spec, &p->producer, &p->message);
    if (status == CRK_OK && mode_is(c, "sync")) {
        struct sender *s = c->actor->data;
        p->next = s->threads;
        s->threads = p;
        CRK_ASSERT(pthread_create(&p->thread, NULL, send_blocking, p) == 0);
    } else if (status == CRK_OK) {
        crk_message *copy = crk_message_copy(p->message); /* The callback may free the other. */
        status = crk_producer_send_async(p->producer, copy, on_posted, p);
        crk_message_free(copy);
    }
    if (status == CRK_OK) return CRK_OK;
    crk_message_free(p->message);
    free(p);
    return status;
}

/* Does not wait. In the mode "sync", each message gets a thread. */
COMMAND(producer, post) {
    crk_status status = CRK_OK;
    JSON_FOR_EACH (spec, json_get(c->args, "messages"))
        if (status == CRK_OK) status = post_one(c, spec);
    return status;
}

/* Takes Java's setters, and returns the recall handle. */
COMMAND(timer, send) {
    const char *setter = arg_text(c, "setter");
    int64_t time_ms = arg_int(c, "value", 0);
    if (strcmp(setter, "setDelayTimeSec") == 0) time_ms *= 1000;
    if (strcmp(setter, "setDeliverTimeMs") != 0) time_ms += clock_wall_ms();
    crk_message *message;
    crk_receipt *receipt = NULL;
    crk_status status = message_from_spec(c, c->args, &message);
    if (status == CRK_OK) status = crk_message_set_delivery_time(message, time_ms);
    if (status == CRK_OK) status = crk_producer_send(c->actor->producer, message, &receipt);
    if (status == CRK_OK && crk_receipt_recall_handle(receipt) != NULL)
        json_add_text(&c->result, NULL, crk_receipt_recall_handle(receipt));
    crk_receipt_free(receipt);
    crk_message_free(message);
    return status;
}
