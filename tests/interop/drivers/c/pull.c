/* The poll consumer. It subscribes if given `tags` or `sql`, and is assigned `queues` if given
 * those. A queue is named by the argument `topic` and its id. */
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { POLL_COUNT = 10, POLL_TIMEOUT_MS = 100, ASSIGNED_MAX = 64, POLLERS = 4 };

static const crk_queue *queue_with_id(const crk_queues *queues, int64_t id) {
    for (size_t i = 0; i < crk_queues_count(queues); i++)
        if (crk_queue_id(crk_queues_at(queues, i)) == id) return crk_queues_at(queues, i);
    return NULL;
}

static crk_status assign(struct command *c) {
    crk_queues *all;
    crk_status status = crk_consumer_queues(c->actor->consumer, arg_text(c, "topic"), &all);
    if (status != CRK_OK) return status;
    const crk_queue *chosen[ASSIGNED_MAX];
    size_t count = 0;
    JSON_FOR_EACH (id, json_get(c->args, "queues")) {
        CRK_ASSERT(count < ASSIGNED_MAX);
        chosen[count++] = queue_with_id(all, json_int(id, -1));
    }
    status = crk_consumer_assign(c->actor->consumer, chosen, count);
    crk_queues_free(all);
    return status;
}

COMMAND(pull, start) {
    crk_status status = option_default(c, "consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET");
    if (status == CRK_OK) status = option_default(c, "autoCommit", "false");
    if (status == CRK_OK)
        status = crk_consumer_open_poll(arg_text(c, "namesrv"), arg_text(c, "group"), c->options,
                                        &c->actor->consumer);
    if (status == CRK_OK && (arg_text(c, "tags") || arg_text(c, "sql")))
        status = subscribe_from_args(c);
    if (status == CRK_OK && json_get(c->args, "queues") != NULL) status = assign(c);
    return status == CRK_OK ? crk_consumer_start(c->actor->consumer) : status;
}

COMMAND(pull, assign) {
    return assign(c);
}

COMMAND(pull, poll) {
    crk_messages *messages;
    crk_status status =
        crk_consumer_poll(c->actor->consumer, (size_t)arg_int(c, "count", POLL_COUNT),
                          arg_int(c, "timeout_ms", POLL_TIMEOUT_MS), &messages);
    CRK_ASSERT((messages == NULL) == (crk_messages_count(messages) == 0));
    describe_messages(&c->result, messages);
    crk_messages_free(messages);
    return status;
}

COMMAND(pull, commit) {
    return crk_consumer_commit(c->actor->consumer);
}

typedef crk_status queue_fn(struct command *c, const crk_queue *queue);

/* Without the argument `queue`, `act` gets NULL. */
static crk_status with_queue(struct command *c, queue_fn *act) {
    if (json_get(c->args, "queue") == NULL) return act(c, NULL);
    crk_queues *all;
    crk_status status = crk_consumer_queues(c->actor->consumer, arg_text(c, "topic"), &all);
    if (status == CRK_OK) status = act(c, queue_with_id(all, arg_int(c, "queue", -1)));
    crk_queues_free(all);
    return status;
}

static crk_status seek(struct command *c, const crk_queue *queue) {
    if (json_get(c->args, "time_ms") != NULL)
        return crk_consumer_seek_time(c->actor->consumer, queue, arg_int(c, "time_ms", 0));
    return crk_consumer_seek(c->actor->consumer, queue, arg_int(c, "offset", 0));
}

COMMAND(pull, seek) {
    return with_queue(c, seek);
}

static crk_status set_paused(struct command *c, const crk_queue *queue) {
    if (arg_flag(c, "paused")) return crk_consumer_pause(c->actor->consumer, queue);
    return crk_consumer_resume(c->actor->consumer, queue);
}

COMMAND(pull, setPaused) {
    return with_queue(c, set_paused);
}

struct pollers {
    struct actor *actor;
    pthread_t threads[POLLERS];
    atomic_bool stopping;
};

static void *keep_polling(void *context) {
    struct pollers *p = context;
    while (!p->stopping) {
        crk_messages *messages;
        CRK_ASSERT(crk_consumer_poll(p->actor->consumer, POLL_COUNT, POLL_TIMEOUT_MS, &messages) ==
                   CRK_OK);
        for (size_t i = 0; i < crk_messages_count(messages); i++)
            emit_message(p->actor, crk_messages_at(messages, i));
        crk_messages_free(messages);
    }
    return NULL;
}

static void stop_pollers(struct actor *actor) {
    struct pollers *p = actor->data;
    p->stopping = true;
    for (size_t i = 0; i < POLLERS; i++) pthread_join(p->threads[i], NULL);
}

/* Several threads poll until the stop, and each message is an event. */
COMMAND(pull, keepPolling) {
    struct pollers *p = mem_alloc(sizeof *p);
    p->actor = c->actor;
    c->actor->data = p;
    c->actor->before_close = stop_pollers;
    c->actor->free_data = free;
    for (size_t i = 0; i < POLLERS; i++)
        CRK_ASSERT(pthread_create(&p->threads[i], NULL, keep_polling, p) == 0);
    return CRK_OK;
}
