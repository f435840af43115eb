/* commands.c: the commands about consumer groups, their offsets and connections, and brokers. */
#include "../table.h"

extern const struct command reset_offset_by_time_command;

const struct command_list consumers_area[] = {
    COMMAND_LIST("Consumer groups", &reset_offset_by_time_command),
    {0},
};
