/* Reads commands, and answers each. At the end of its input it frees everything and returns, so
 * that a sanitizer can tell what the library leaked. */
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { COMMANDS_MAX = 256, CLOSE_TIMEOUT_MS = 10000 };

static struct {
    const char *name;
    command_fn *run;
} commands[COMMANDS_MAX];
static size_t command_count;

static command_fn *command_find(const char *name) {
    for (size_t i = 0; i < command_count; i++)
        if (strcmp(commands[i].name, name) == 0) return commands[i].run;
    return NULL;
}

void command_define(const char *name, command_fn *run) {
    CRK_ASSERT(command_count < COMMANDS_MAX && command_find(name) == NULL);
    commands[command_count].name = name;
    commands[command_count++].run = run;
}

crk_status command_fail(struct command *c, crk_status status, const char *format, ...) {
    char *cause;
    va_list arguments;
    va_start(arguments, format);
    CRK_ASSERT(vasprintf(&cause, format, arguments) >= 0);
    va_end(arguments);
    free(c->failure);
    c->failure = cause;
    return status;
}

static crk_status start(struct command *c, const char *name, command_fn *run) {
    c->actor = actor_new(name);
    c->options = crk_options_new();
    crk_status status = options_from_args(c);
    if (status == CRK_OK) status = run(c);
    crk_options_free(c->options);
    if (status == CRK_OK) return CRK_OK;
    if (c->failure == NULL) command_fail(c, status, "%s", crk_last_error());
    actor_end(c->actor, CLOSE_TIMEOUT_MS);
    return status;
}

static crk_status stop(struct command *c) {
    return actor_end(c->actor, arg_int(c, "timeout_ms", CLOSE_TIMEOUT_MS));
}

static crk_status dispatch(struct command *c) {
    const char *command = arg_text(c, "command"), *name = arg_text(c, "name");
    const char *verb = strchrnul(command, '.');
    command_fn *run = command_find(command);
    if (run == NULL && name != NULL && strcmp(verb, ".stop") == 0) run = stop;
    if (run == NULL) return command_fail(c, CRK_ERR_INVALID, "no command is called %s", command);
    if (name == NULL) return run(c);
    if (strcmp(verb, ".start") == 0) return start(c, name, run);
    c->actor = actor_find(name);
    if (c->actor == NULL) return command_fail(c, CRK_ERR_INVALID, "no actor is called %s", name);
    return run(c);
}

static void answer(const struct command *c, crk_status status) {
    struct buf line = {0};
    struct json_writer w = {.out = &line};
    json_begin_object(&w, NULL);
    if (status != CRK_OK) {
        const char *cause = c->failure != NULL ? c->failure : crk_last_error();
        char *text = mem_printf("%s: %s", crk_status_name(status), cause);
        json_add_text(&w, "error", text);
        free(text);
    } else if (c->result.out->size > 0) {
        json_add_raw(&w, "result", buf_slice(c->result.out));
    }
    json_end_object(&w);
    emit_line(&line);
}

static void serve(const struct json *args) {
    struct buf result = {0};
    struct command c = {.args = args, .result = {.out = &result}};
    answer(&c, dispatch(&c));
    for (size_t i = 0; i < c.text_count; i++) free(c.texts[i]);
    free(c.texts);
    free(c.failure);
    buf_free(&result);
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, stdin)) > 0;) {
        struct json *args;
        crk_error err;
        CRK_ASSERT(json_parse(slice_of(line, (size_t)size), &args, &err) == CRK_OK);
        serve(args);
        json_free(args);
    }
    free(line);
    actors_end_all(CLOSE_TIMEOUT_MS);
    return 0;
}
