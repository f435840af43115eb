/* help.h: what mqadmin says about itself, all of it from the table of commands. */
#ifndef CROCKET_MQADMIN_HELP_HELP_H
#define CROCKET_MQADMIN_HELP_HELP_H

#include <stdio.h>

#include "../command.h"

#define TIME_HELP "A TIME is now, milliseconds since 1970, or " TIME_FORMAT " in local time."

void help_print_overview(FILE *to);
void help_print_command(const struct command *command);
void help_print_manual(void);     /* In roff. */
void help_print_completion(void); /* For bash. */

/* Appends "-t, --topic TEXT". */
void help_add_spelling(struct buf *out, const struct flag *flag);
/* Appends what the flag means, and the rules that it is under. */
void help_add_meaning(struct buf *out, const struct flag *flag);

#endif
