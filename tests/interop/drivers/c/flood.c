/* `producer.flood`: loads a producer from several threads and from its own callbacks, and closes it
 * under that load. */
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { THREAD_COUNT = 3, BODY_SIZE = 32 };

struct flood {
    crk_producer *producer;
    const char *topic;
    int64_t count; /* For each thread. */
    _Atomic int64_t next, accepted;
    int64_t told, closed, flushes_allowed; /* The callbacks', which run one at a time. */
    struct json_writer *stored;
};

static void on_sent(void *context, crk_status status, const crk_receipt *receipt);

static void send_next(struct flood *f, bool may_block) {
    char body[BODY_SIZE];
    int64_t number = f->next++;
    int size = snprintf(body, sizeof body, "%jd", (intmax_t)number);
    crk_message *message = crk_message_new(f->topic, body, (size_t)size);
    if (number % 3 == 0) crk_message_set_order_key(message, body + size - 1);
    if (may_block && number % 50 == 0)
        crk_producer_send(f->producer, message, NULL);
    else if (may_block && number % 7 == 0)
        crk_producer_send_oneway(f->producer, message);
    else if (crk_producer_send_async(f->producer, message, on_sent, f) == CRK_OK)
        f->accepted++;
    crk_message_free(message);
}

/* Each success causes another send, so the load lasts until the producer refuses it. */
static void on_sent(void *context, crk_status status, const crk_receipt *receipt) {
    struct flood *f = context;
    f->told++;
    if (status == CRK_ERR_CLOSED) f->closed++;
    if (crk_producer_flush(f->producer, 0) != CRK_ERR_INVALID) f->flushes_allowed++;
    if (status != CRK_OK) return;
    json_add_text(f->stored, NULL, crk_receipt_id(receipt));
    send_next(f, false);
}

static void *send_many(void *context) {
    struct flood *f = context;
    for (int64_t i = 0; i < f->count; i++) send_next(f, true);
    return NULL;
}

COMMAND(producer, flood) {
    struct json_writer *w = &c->result;
    struct flood f = {.producer = c->actor->producer,
                      .topic = arg_text(c, "topic"),
                      .count = arg_int(c, "count", 0),
                      .stored = w};
    json_begin_object(w, NULL);
    json_begin_array(w, "stored");
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        CRK_ASSERT(pthread_create(&threads[i], NULL, send_many, &f) == 0);
    for (size_t i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
    crk_status status = crk_producer_close(f.producer, arg_int(c, "timeout_ms", 0));
    c->actor->producer = NULL;
    json_end_array(w);
    json_add_text(w, "status", crk_status_name(status));
    json_add_int(w, "accepted", f.accepted);
    json_add_int(w, "told", f.told);
    json_add_int(w, "closed", f.closed);
    json_add_int(w, "flushes_allowed", f.flushes_allowed);
    json_end_object(w);
    return CRK_OK;
}
