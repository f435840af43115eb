/* A producer that asks, and a consumer that answers with "re: " and the question. */
#include "driver.h"

#include <pthread.h>
#include <stdlib.h>

enum { TIMEOUT_MS = 60000 };

/* Whatever could not be answered is an event, with the cause. */
static crk_outcome answer(void *context, const crk_messages *messages) {
    struct actor *actor = context;
    const crk_message *question = crk_messages_at(messages, 0);
    char *text = mem_printf("re: %s", (const char *)crk_message_body(question, NULL));
    crk_message *reply;
    crk_status status = crk_message_new_reply(question, text, strlen(text), &reply);
    if (status == CRK_OK) status = crk_producer_send(actor->producer, reply, NULL);
    if (status != CRK_OK) {
        struct event event;
        struct json_writer *w = event_begin(&event, actor);
        json_add_text(w, "error", crk_last_error());
        describe_message_members(w, question);
        event_emit(&event);
    }
    crk_message_free(reply);
    free(text);
    return CRK_CONSUMED;
}

/* Without a topic, it only asks. */
COMMAND(request, start) {
    struct actor *actor = c->actor;
    const char *name_servers = arg_text(c, "namesrv"), *group = arg_text(c, "group");
    option_default(c, "sendMsgTimeout", "30000");
    option_default(c, "consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET");
    crk_status status = crk_producer_open(name_servers, group, c->options, &actor->producer);
    if (status != CRK_OK || arg_text(c, "topic") == NULL) return status;
    status =
        crk_consumer_open_push(name_servers, group, c->options, answer, actor, &actor->consumer);
    if (status == CRK_OK) status = subscribe_from_args(c);
    return status == CRK_OK ? crk_consumer_start(actor->consumer) : status;
}

struct question {
    pthread_t thread;
    crk_producer *producer;
    crk_message *message;
    int64_t timeout_ms;
    crk_status status;
    char *outcome; /* The reply's body, or the cause of a failure. */
};

static void *ask(void *context) {
    struct question *q = context;
    crk_message *reply;
    q->status = crk_producer_request(q->producer, q->message, q->timeout_ms, &reply);
    q->outcome = mem_strdup(q->status == CRK_OK ? crk_message_body(reply, NULL) : crk_last_error());
    crk_message_free(reply);
    return NULL;
}

static void question_begin(struct command *c, const struct json *spec, struct question *q) {
    q->producer = c->actor->producer;
    q->timeout_ms = arg_int(c, "timeout_ms", TIMEOUT_MS);
    CRK_ASSERT(message_from_spec(c, spec, &q->message) == CRK_OK);
    CRK_ASSERT(pthread_create(&q->thread, NULL, ask, q) == 0);
}

static crk_status question_end(struct command *c, struct question *q) {
    pthread_join(q->thread, NULL);
    json_add_text(&c->result, NULL, q->outcome);
    if (q->status != CRK_OK) command_fail(c, q->status, "%s", q->outcome);
    free(q->outcome);
    crk_message_free(q->message);
    return q->status;
}

COMMAND(request, ask) {
    struct question q;
    question_begin(c, json_first(json_get(c->args, "messages")), &q);
    return question_end(c, &q);
}

/* Each on a thread of its own. */
COMMAND(request, ask_all) {
    const struct json *specs = json_get(c->args, "messages");
    struct question *questions = mem_alloc(json_count(specs) * sizeof *questions);
    size_t count = 0;
    JSON_FOR_EACH (spec, specs) question_begin(c, spec, &questions[count++]);
    crk_status status = CRK_OK;
    json_begin_array(&c->result, NULL);
    for (size_t i = 0; i < count; i++) {
        crk_status outcome = question_end(c, &questions[i]);
        if (outcome != CRK_OK) status = outcome;
    }
    json_end_array(&c->result);
    free(questions);
    return status;
}
