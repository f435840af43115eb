#include "table.h"

#include "common/base/nearest.h"
#include "unsupported.h"

static const struct command_list *const areas[] = {settings_area, messages_area, consumers_area,
                                                   cluster_area, access_area};

const struct command_list *table_list(size_t index) {
    for (size_t i = 0; i < ARRAY_SIZE(areas); i++)
        for (const struct command_list *list = areas[i]; list->title != NULL; list++)
            if (index-- == 0) return list;
    return NULL;
}

const struct command *table_command(size_t index) {
    const struct command_list *list;
    for (size_t i = 0; (list = table_list(i)) != NULL; i++)
        for (const struct command *const *command = list->commands; *command != NULL; command++)
            if (index-- == 0) return *command;
    return NULL;
}

enum { SUGGESTIONS_MAX = 6 };

/* The nearest name or, for a word such as "dlq", those that contain it. */
static void suggest(const char *name, struct buf *out) {
    struct nearest nearest = {.typed = slice_text(name)};
    const struct command *command;
    size_t count = 0;
    for (size_t i = 0; (command = table_command(i)) != NULL; i++) {
        nearest_offer(&nearest, slice_text(command->name));
        if (nearest.typed.size > 2 && strcasestr(command->name, name) != NULL &&
            count++ < SUGGESTIONS_MAX)
            buf_printf(out, "%s%s", out->size > 0 ? " or " : "", command->name);
    }
    if (count == 0) buf_add(out, nearest.best);
}

static void explain_unknown(const char *name, crk_error *err) {
    const char *reason = unsupported_reason(name);
    struct buf guess = {0};
    suggest(name, &guess);
    if (reason != NULL)
        error_set(err, CRK_ENOTSUP, "%s is not supported: %s", name, reason);
    else if (name[0] == '-')
        error_set(err, CRK_EINVAL, "the command comes before flags such as %s", name);
    else if (guess.size > 0)
        error_set(err, CRK_EINVAL, "unknown command %s; did you mean %s?", name, buf_text(&guess));
    else
        error_set(err, CRK_EINVAL, "unknown command %s; \"mqadmin help\" lists the commands", name);
    buf_free(&guess);
}

const struct command *table_find(const char *name, crk_error *err) {
    const struct command *command;
    for (size_t i = 0; (command = table_command(i)) != NULL; i++)
        if (slice_is_nocase(slice_text(name), command->name) ||
            (command->alias != NULL && slice_is_nocase(slice_text(name), command->alias)))
            return command;
    explain_unknown(name, err);
    return NULL;
}
