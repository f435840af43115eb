/* driver.h: the driver of libcrocket, which uses only its public API. See driver.py.
 * Each area's file defines its commands:
 *
 *     COMMAND(producer, start) {
 *         return crk_producer_open(arg_text(c, "namesrv"), arg_text(c, "group"), c->options,
 *                                  &c->actor->producer);
 *     }
 *
 * A command that fails is answered with "STATUS_NAME: cause". One that writes no result gives null.
 * Thread: commands run one at a time, on the main thread. Events may come from any. */
#ifndef CROCKET_TESTS_DRIVER_H
#define CROCKET_TESTS_DRIVER_H

#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

#include <crocket/crocket.h>

/* Made before a `start` command runs, and ended if that fails. `stop`, which every area has, and
 * the end of the input close its handles (`stop` within its argument timeout_ms), and free it. */
struct actor {
    char *name;
    crk_producer *producer;
    crk_consumer *consumer;
    void *data;                           /* The area's own. */
    void (*before_close)(struct actor *); /* Optional: ends threads that use the handles. */
    void (*free_data)(void *data);        /* Optional: runs after the handles are closed. */
    struct actor *next;
};

struct command {
    const struct json *args;
    struct actor *actor;       /* The one that the argument `name` names, or NULL without one. */
    crk_options *options;      /* In a `start`: the test's, which the command may add to. */
    struct json_writer result; /* Takes one value, with a NULL key. */
    char *failure;
    char **texts;
    size_t text_count, text_capacity;
};

typedef crk_status command_fn(struct command *c);

#define COMMAND(area, verb)                                                                        \
    static command_fn area##_##verb##_command;                                                     \
    __attribute__((constructor)) static void area##_##verb##_define(void) {                        \
        command_define(#area "." #verb, area##_##verb##_command);                                  \
    }                                                                                              \
    static crk_status area##_##verb##_command(__attribute__((unused)) struct command *c)

void command_define(const char *name, command_fn *run);
/* Gives the cause, in place of crk_last_error, and returns `status`. */
crk_status command_fail(struct command *c, crk_status status, const char *format, ...)
    CRK_PRINTF(3, 4);

/* ---- Arguments. Texts last until the command returns, and absent ones are NULL. ---- */

const char *text_of(struct command *c, const struct json *value);
const char *arg_text(struct command *c, const char *key);
int64_t arg_int(const struct command *c, const char *key, int64_t fallback);
bool arg_flag(const struct command *c, const char *key);

/* Sets an option for the command's area, unless the test has it in the argument `options`. */
crk_status option_default(struct command *c, const char *name, const char *value);
/* Fills c->options from the arguments `options` ({name: value}) and `refresh_ms`. */
crk_status options_from_args(struct command *c);
/* Subscribes the actor's consumer to the argument `topic`, by `sql` or else `tags`. */
crk_status subscribe_from_args(struct command *c);

/* ---- Actors ---- */

struct actor *actor_new(const char *name);
struct actor *actor_find(const char *name);
crk_status actor_end(struct actor *actor, int64_t timeout_ms);
void actors_end_all(int64_t timeout_ms);

/* ---- Messages ---- */

/* From topic, body, tag, keys, properties, order_key, delay_level and delivery_time. */
crk_status message_from_spec(struct command *c, const struct json *spec, crk_message **out);

/* The first two add members to an open object, and the others add a value. */
void describe_message_members(struct json_writer *w, const crk_message *message);
void describe_receipt_members(struct json_writer *w, const crk_receipt *receipt);
void describe_message(struct json_writer *w, const crk_message *message);
void describe_receipt(struct json_writer *w, const crk_receipt *receipt);
void describe_messages(struct json_writer *w, const crk_messages *messages);
void describe_queues(struct json_writer *w, const crk_queues *queues);

/* ---- Events ---- */

struct event {
    struct buf line;
    struct json_writer writer;
};

/* Returns a writer inside the event's open object. */
struct json_writer *event_begin(struct event *event, const struct actor *actor);
void event_emit(struct event *event);
void emit_message(const struct actor *actor, const crk_message *message);
void emit_line(struct buf *line); /* Writes it whole, and frees it. */

#endif
