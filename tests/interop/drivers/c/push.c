/* Push consumers. Each message is an event, with its `batch` size and how many callbacks are
 * `running`. The argument `failures` ({body: count}) makes a body fail that many times, and the
 * first callback of each body in `hold` waits for the command `release`, or for a while after the
 * close has begun. The area `failing` fails on everything, and asks for the shortest pauses. */
#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/table.h"

enum { LINGER_DEFAULT_MS = 50 };

struct rule {
    int64_t failures;
    bool holds;
};

struct script {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct table rules; /* By body. */
    int64_t running, linger_ms;
    bool always_fails, released, closing;
};

static struct rule *rule_for(struct script *s, struct slice body) {
    if (table_get(&s->rules, body) == NULL)
        table_put(&s->rules, body, mem_alloc(sizeof(struct rule)));
    return table_get(&s->rules, body);
}

static void report(const struct actor *actor, const crk_messages *messages, int64_t running) {
    for (size_t i = 0; i < crk_messages_count(messages); i++) {
        struct event event;
        struct json_writer *w = event_begin(&event, actor);
        describe_message_members(w, crk_messages_at(messages, i));
        json_add_int(w, "batch", (int64_t)crk_messages_count(messages));
        json_add_int(w, "running", running);
        event_emit(&event);
    }
}

static void hold(struct script *s) {
    while (!s->released && !s->closing) pthread_cond_wait(&s->changed, &s->lock);
    if (s->released) return;
    pthread_mutex_unlock(&s->lock);
    usleep((useconds_t)s->linger_ms * 1000);
    pthread_mutex_lock(&s->lock);
}

/* Returns whether the message fails. */
static bool follow_rule(struct script *s, const crk_message *message) {
    size_t size;
    const void *body = crk_message_body(message, &size);
    struct rule *rule = table_get(&s->rules, slice_of(body, size));
    if (rule == NULL) return s->always_fails;
    if (rule->holds) {
        rule->holds = false;
        hold(s);
    }
    return rule->failures-- > 0;
}

static crk_outcome consume(void *context, const crk_messages *messages) {
    const struct actor *actor = context;
    struct script *s = actor->data;
    bool fails = false;
    pthread_mutex_lock(&s->lock);
    report(actor, messages, ++s->running);
    for (size_t i = 0; i < crk_messages_count(messages); i++)
        fails |= follow_rule(s, crk_messages_at(messages, i));
    s->running--;
    pthread_mutex_unlock(&s->lock);
    return fails ? CRK_RETRY_LATER : CRK_CONSUMED;
}

static void announce(struct script *s, bool *flag) {
    pthread_mutex_lock(&s->lock);
    *flag = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
}

static void before_close(struct actor *actor) {
    struct script *s = actor->data;
    announce(s, &s->closing);
}

static void script_free(void *data) {
    struct script *s = data;
    table_free(&s->rules, free);
    free(s);
}

static struct script *script_from_args(struct command *c) {
    struct script *s = mem_alloc(sizeof *s);
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->changed, NULL);
    s->linger_ms = arg_int(c, "linger_ms", LINGER_DEFAULT_MS);
    JSON_FOR_EACH (count, json_get(c->args, "failures"))
        rule_for(s, json_text(count->key))->failures = json_int(count, 0);
    JSON_FOR_EACH (body, json_get(c->args, "hold")) rule_for(s, json_text(body))->holds = true;
    return s;
}

static crk_status start(struct command *c, bool always_fails) {
    struct actor *actor = c->actor;
    struct script *s = actor->data = script_from_args(c);
    s->always_fails = always_fails;
    actor->before_close = before_close;
    actor->free_data = script_free;
    option_default(c, "consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET");
    option_default(c, "consumeThreadMax", "4");
    if (arg_flag(c, "orderly")) option_default(c, "orderly", "true");
    if (arg_flag(c, "broadcast")) {
        option_default(c, "messageModel", "BROADCASTING");
        option_default(c, "instanceName", actor->name);
    }
    crk_status status = crk_consumer_open_push(arg_text(c, "namesrv"), arg_text(c, "group"),
                                               c->options, consume, actor, &actor->consumer);
    if (status == CRK_OK) status = subscribe_from_args(c);
    return status == CRK_OK ? crk_consumer_start(actor->consumer) : status;
}

COMMAND(push, start) {
    return start(c, false);
}

COMMAND(push, release) {
    struct script *s = c->actor->data;
    announce(s, &s->released);
    return CRK_OK;
}

COMMAND(push, held) {
    crk_queues *queues;
    crk_status status = crk_consumer_assignment(c->actor->consumer, &queues);
    if (status == CRK_OK) describe_queues(&c->result, queues);
    crk_queues_free(queues);
    return status;
}

COMMAND(push, setPaused) {
    return (arg_flag(c, "paused") ? crk_consumer_pause : crk_consumer_resume)(c->actor->consumer,
                                                                              NULL);
}

COMMAND(failing, start) {
    char retries[24];
    snprintf(retries, sizeof retries, "%jd", (intmax_t)arg_int(c, "retries", -1));
    option_default(c, "maxReconsumeTimes", retries);
    option_default(c, "delayLevelWhenNextConsume", "1");
    option_default(c, "suspendCurrentQueueTimeMillis", "10");
    return start(c, true);
}
