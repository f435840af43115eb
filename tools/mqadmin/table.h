/* table.h: all the commands, in the order of the help. */
#ifndef CROCKET_MQADMIN_TABLE_H
#define CROCKET_MQADMIN_TABLE_H

#include "command.h"

extern const struct command_list cluster_area[], consumers_area[], messages_area[], settings_area[];
extern const struct command_list access_area[];

/* Each gives NULL after the last. */
const struct command_list *table_list(size_t index);
const struct command *table_command(size_t index);

/* Letter case is ignored, as in Apache's mqadmin. On NULL, `err` says what may have been meant. */
const struct command *table_find(const char *name, crk_error *err);

#endif
