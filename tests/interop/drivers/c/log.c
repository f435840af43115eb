/* The library's log, as events of the actor "log". */
#include "driver.h"

static void emit_log(void *context, crk_log_level level, const char *line) {
    struct event event;
    struct json_writer *w = event_begin(&event, context);
    json_add_int(w, "level", level);
    json_add_text(w, "line", line);
    event_emit(&event);
}

COMMAND(log, capture) {
    static char name[] = "log";
    static struct actor listener = {.name = name};
    crk_set_log((crk_log_level)arg_int(c, "least", CRK_LOG_WARN), emit_log, &listener);
    return CRK_OK;
}
