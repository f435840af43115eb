#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static struct actor *actors;
static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;

struct actor *actor_new(const char *name) {
    struct actor *actor = mem_alloc(sizeof *actor);
    *actor = (struct actor){.name = mem_strdup(name), .next = actors};
    return actors = actor;
}

struct actor *actor_find(const char *name) {
    struct actor *actor = actors;
    while (actor != NULL && strcmp(actor->name, name) != 0) actor = actor->next;
    return actor;
}

crk_status actor_end(struct actor *actor, int64_t timeout_ms) {
    struct actor **link = &actors;
    while (*link != actor) link = &(*link)->next;
    *link = actor->next;
    if (actor->before_close != NULL) actor->before_close(actor);
    /* The consumer goes first, because its callbacks may use the producer. */
    crk_status consumer =
        actor->consumer ? crk_consumer_close(actor->consumer, timeout_ms) : CRK_OK;
    crk_status producer =
        actor->producer ? crk_producer_close(actor->producer, timeout_ms) : CRK_OK;
    if (actor->free_data != NULL) actor->free_data(actor->data);
    free(actor->name);
    free(actor);
    return producer != CRK_OK ? producer : consumer;
}

void actors_end_all(int64_t timeout_ms) {
    while (actors != NULL) actor_end(actors, timeout_ms);
}

void emit_line(struct buf *line) {
    buf_add_u8(line, '\n');
    pthread_mutex_lock(&output_lock);
    fwrite(line->data, 1, line->size, stdout);
    fflush(stdout);
    pthread_mutex_unlock(&output_lock);
    buf_free(line);
}

struct json_writer *event_begin(struct event *event, const struct actor *actor) {
    *event = (struct event){.writer = {.out = &event->line}};
    json_begin_object(&event->writer, NULL);
    json_add_text(&event->writer, "name", actor->name);
    json_begin_object(&event->writer, "event");
    return &event->writer;
}

void event_emit(struct event *event) {
    json_end_object(&event->writer);
    json_end_object(&event->writer);
    emit_line(&event->line);
}

void emit_message(const struct actor *actor, const crk_message *message) {
    struct event event;
    describe_message_members(event_begin(&event, actor), message);
    event_emit(&event);
}
