#include "table.h"

#include "common/base/nearest.h"

static const struct command_list *const areas[] = {settings_area, messages_area, consumers_area,
                                                   cluster_area};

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

const struct command *table_find(const char *name, crk_error *err) {
    struct nearest nearest = {.typed = slice_text(name)};
    const struct command *command;
    for (size_t i = 0; (command = table_command(i)) != NULL; i++) {
        if (slice_is_nocase(nearest.typed, command->name)) return command;
        nearest_offer(&nearest, slice_text(command->name));
    }
    if (nearest.best.data != NULL)
        error_set(err, CRK_EINVAL, "unknown command %s; did you mean %.*s?", name,
                  SLICE_ARG(nearest.best));
    else
        error_set(err, CRK_EINVAL, "unknown command %s; \"mqadmin help\" lists the commands", name);
    return NULL;
}
