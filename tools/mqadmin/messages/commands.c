/* commands.c: the commands about messages. */
#include "../table.h"

extern const struct command consume_message_command, send_message_command;

const struct command_list messages_area[] = {
    COMMAND_LIST("Messages", &send_message_command, &consume_message_command),
    {0},
};
