/* commands.c: the commands about settings and diagnosis. */
#include "../table.h"

const struct command_list settings_area[] = {
    {0},
};
