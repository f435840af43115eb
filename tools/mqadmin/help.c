#include "help.h"

#include "table.h"

enum { HELP_COLUMN = 32 };

void help_print_overview(FILE *to) {
    fputs("Usage: mqadmin COMMAND [flags]\n", to);
    const struct command_list *list;
    for (size_t i = 0; (list = table_list(i)) != NULL; i++) {
        fprintf(to, "\n%s:\n", list->title);
        for (const struct command *const *c = list->commands; *c != NULL; c++)
            fprintf(to, "  %-24s %s\n", (*c)->name, (*c)->summary);
    }
    fputs("\n\"mqadmin help COMMAND\" lists a command's flags, and --version prints the version.\n",
          to);
}

static void print_flag_help(const struct flag *f) {
    static const char *const placeholders[] = {[FLAG_SWITCH] = "",
                                               [FLAG_TEXT] = "TEXT",
                                               [FLAG_EXACT] = "TEXT",
                                               [FLAG_INT] = "N",
                                               [FLAG_BOOL] = "true|false",
                                               [FLAG_TIME] = "TIME",
                                               [FLAG_TOGGLE] = "[true|false]"};
    int width = f->letter != 0 ? printf("  -%c, ", f->letter) : printf("      ");
    width += printf("--%s %s", f->name, placeholders[f->type]);
    printf("%*s%s", MAX(HELP_COLUMN - width, 1), "", f->help);
    if (f->alias != NULL) printf(" Also -%s.", f->alias);
    if (f->required) printf(" Required.");
    if (f->needs != 0) printf(" Needs -%c.", f->needs);
    if (f->instead_of != 0) printf(" Give this or -%c.", f->instead_of);
    if (f->initial != NULL) printf(" Default: %s.", f->initial);
    putchar('\n');
}

void help_print_command(const struct command *command) {
    printf("Usage: mqadmin %s", command->name);
    if (command->operand != NULL) printf(" %s", command->operand);
    printf(" [flags]\n%s\n\n", command->summary);
    bool takes_time = false;
    for (size_t i = 0; i < command_flag_count(command); i++) {
        print_flag_help(command_flag(command, i));
        takes_time |= command_flag(command, i)->type == FLAG_TIME;
    }
    if (takes_time) puts("\nA TIME is milliseconds since 1970, or " TIME_FORMAT " in local time.");
}
