/* help.h: what mqadmin says about itself, all of it from the table of commands. */
#ifndef CROCKET_MQADMIN_HELP_H
#define CROCKET_MQADMIN_HELP_H

#include <stdio.h>

#include "command.h"

void help_print_overview(FILE *to);
void help_print_command(const struct command *command);

#endif
