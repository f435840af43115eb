/* A POP consumer. It keeps what it has received, and each message's `delivery` names its copy. */
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { INVISIBLE_MS = 60000, COUNT_MAX = 32, THREADS_MAX = 8, THREAD_TIMEOUT_MS = 50 };

struct popper {
    crk_message **kept;
    size_t count, capacity;
    pthread_t threads[THREADS_MAX];
    size_t thread_count;
    atomic_bool stopping;
};

/* Acknowledges each message, and then makes it an event. */
static void *consume(void *context) {
    struct actor *actor = context;
    struct popper *p = actor->data;
    while (!p->stopping) {
        crk_messages *messages;
        CRK_ASSERT(crk_consumer_receive(actor->consumer, COUNT_MAX, INVISIBLE_MS, THREAD_TIMEOUT_MS,
                                        &messages) == CRK_OK);
        for (size_t i = 0; i < crk_messages_count(messages); i++)
            if (crk_consumer_ack(actor->consumer, crk_messages_at(messages, i)) == CRK_OK)
                emit_message(actor, crk_messages_at(messages, i));
        crk_messages_free(messages);
    }
    return NULL;
}

static void end_threads(struct actor *actor) {
    struct popper *p = actor->data;
    p->stopping = true;
    for (size_t i = 0; i < p->thread_count; i++) pthread_join(p->threads[i], NULL);
}

static void popper_free(void *data) {
    struct popper *p = data;
    for (size_t i = 0; i < p->count; i++) crk_message_free(p->kept[i]);
    free(p->kept);
    free(p);
}

/* With `threads`, that many consume by themselves. */
COMMAND(pop, start) {
    struct actor *actor = c->actor;
    struct popper *p = actor->data = mem_alloc(sizeof *p);
    actor->before_close = end_threads;
    actor->free_data = popper_free;
    option_default(c, "consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET");
    crk_status status = crk_consumer_open_pop(arg_text(c, "namesrv"), arg_text(c, "group"),
                                              c->options, &actor->consumer);
    if (status == CRK_OK) status = subscribe_from_args(c);
    if (status == CRK_OK) status = crk_consumer_start(actor->consumer);
    size_t wanted = status == CRK_OK ? (size_t)MIN(arg_int(c, "threads", 0), THREADS_MAX) : 0;
    while (p->thread_count < wanted)
        CRK_ASSERT(pthread_create(&p->threads[p->thread_count++], NULL, consume, actor) == 0);
    return status;
}

COMMAND(pop, subscribe) {
    return subscribe_from_args(c);
}

COMMAND(pop, receive) {
    struct popper *p = c->actor->data;
    crk_messages *messages;
    crk_status status = crk_consumer_receive(
        c->actor->consumer, (size_t)arg_int(c, "count", COUNT_MAX),
        arg_int(c, "invisible_ms", INVISIBLE_MS), arg_int(c, "timeout_ms", 0), &messages);
    json_begin_array(&c->result, NULL);
    for (size_t i = 0; i < crk_messages_count(messages); i++) {
        json_begin_object(&c->result, NULL);
        json_add_int(&c->result, "delivery", (int64_t)p->count);
        describe_message_members(&c->result, crk_messages_at(messages, i));
        json_end_object(&c->result);
        ARRAY_RESERVE(p->kept, p->capacity, p->count + 1);
        p->kept[p->count++] = crk_message_copy(crk_messages_at(messages, i));
    }
    json_end_array(&c->result);
    crk_messages_free(messages);
    return status;
}

static const crk_message *kept_message(const struct command *c) {
    const struct popper *p = c->actor->data;
    size_t index = (size_t)arg_int(c, "delivery", -1);
    return index < p->count ? p->kept[index] : NULL;
}

COMMAND(pop, ack) {
    return crk_consumer_ack(c->actor->consumer, kept_message(c));
}

COMMAND(pop, change) {
    return crk_consumer_change_invisible_time(c->actor->consumer, kept_message(c),
                                              arg_int(c, "invisible_ms", 0));
}
