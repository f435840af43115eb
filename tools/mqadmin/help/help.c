#include "help.h"

#include "../table.h"

enum { LINE_WIDTH = 100, SUMMARY_COLUMN = 27, MEANING_COLUMN = 34 };

/* Goes on from column `at`, and ends the line. */
static void print_wrapped(FILE *to, int at, int indent, const char *text) {
    struct slice rest = slice_text(text), word;
    bool first = true;
    while (slice_split(&rest, ' ', &word)) {
        if (!first && at + 1 + (int)word.size > LINE_WIDTH) {
            fputc('\n', to);
            at = 0;
        }
        at += fprintf(to, "%*s%.*s", MAX(indent - at, at > 0 ? 1 : 0), "", SLICE_ARG(word));
        first = false;
    }
    fputc('\n', to);
}

void help_print_overview(FILE *to) {
    fputs("Usage: mqadmin COMMAND [flags]\n", to);
    const struct command_list *list;
    for (size_t i = 0; (list = table_list(i)) != NULL; i++) {
        fprintf(to, "\n%s:\n", list->title);
        for (const struct command *const *c = list->commands; *c != NULL; c++)
            print_wrapped(to, fprintf(to, "  %s", (*c)->name), SUMMARY_COLUMN, (*c)->summary);
    }
    fputs("\nmqadmin help COMMAND       A command's flags, and examples.\n"
          "mqadmin help --man         The manual page.\n"
          "mqadmin completion         Completion for bash: source <(mqadmin completion)\n"
          "mqadmin --version          The version.\n",
          to);
}

void help_add_spelling(struct buf *out, const struct flag *flag) {
    static const char *const placeholders[] = {
        [FLAG_TEXT] = "TEXT",       [FLAG_EXACT] = "TEXT",        [FLAG_INT] = "N",
        [FLAG_BOOL] = "true|false", [FLAG_TOGGLE] = "true|false", [FLAG_TIME] = "TIME"};
    if (flag->letter != 0) buf_printf(out, "-%c, ", flag->letter);
    buf_printf(out, "--%s", flag->name);
    if (flag->type == FLAG_SWITCH) return;
    bool optional = flag->optional_value || flag->type == FLAG_TOGGLE;
    buf_printf(out, optional ? " [%s]" : " %s", placeholders[flag->type]);
}

void help_add_meaning(struct buf *out, const struct flag *flag) {
    buf_add_text(out, flag->help);
    if (flag->alias != NULL) buf_printf(out, " Also -%s.", flag->alias);
    if (flag->required) buf_add_text(out, " Required.");
    if (flag->needs != 0) buf_printf(out, " Needs -%c.", flag->needs);
    if (flag->instead_of != 0) buf_printf(out, " Give this or -%c.", flag->instead_of);
    if (flag->initial != NULL) buf_printf(out, " Default: %s.", flag->initial);
}

static void print_flag(const struct flag *flag) {
    struct buf spelling = {0}, meaning = {0};
    help_add_spelling(&spelling, flag);
    help_add_meaning(&meaning, flag);
    int width = printf("  %s%s", flag->letter != 0 ? "" : "    ", buf_text(&spelling));
    print_wrapped(stdout, width, MEANING_COLUMN, buf_text(&meaning));
    buf_free(&spelling);
    buf_free(&meaning);
}

static void print_examples(const struct command *command) {
    puts("\nExamples:");
    struct slice rest = slice_text(command->example), line;
    if (rest.size == 0) printf("  mqadmin %s\n", command->name);
    while (slice_split(&rest, '\n', &line))
        printf("  mqadmin %s%s%.*s\n", command->name, line.size > 0 ? " " : "", SLICE_ARG(line));
}

void help_print_command(const struct command *command) {
    printf("Usage: mqadmin %s", command->name);
    if (command->operand != NULL) printf(" %s", command->operand);
    printf(" [flags]\n%s\n\n", command->summary);
    if (command->details != NULL) {
        print_wrapped(stdout, 0, 0, command->details);
        putchar('\n');
    }
    bool takes_time = false;
    for (size_t i = 0; i < command_flag_count(command); i++) {
        print_flag(command_flag(command, i));
        takes_time |= command_flag(command, i)->type == FLAG_TIME;
    }
    if (takes_time) puts("\n" TIME_HELP);
    if (command->example != NULL) print_examples(command);
}
