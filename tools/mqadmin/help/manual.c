/* manual.c: the manual page. */
#include "../table.h"
#include "help.h"

static void print_escaped(struct slice text) {
    fputs("\\&", stdout); /* Or a dot or quote at the start would be a request. */
    for (size_t i = 0; i < text.size; i++) {
        switch (text.data[i]) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '\n': fputs("\n\\&", stdout); break;
        default: putchar(text.data[i]);
        }
    }
}

/* `request` is roff, and `text` is not. */
static void print_line(const char *request, const char *text) {
    fputs(request, stdout);
    print_escaped(slice_text(text));
    puts("\\fR");
}

static void print_flags(const struct command *command, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct buf text = {0};
        help_add_spelling(&text, command_flag(command, i));
        print_line(".TP\n\\fB", buf_text(&text));
        text.size = 0;
        help_add_meaning(&text, command_flag(command, i));
        print_line("", buf_text(&text));
        buf_free(&text);
    }
}

static void print_command(const struct command *command) {
    printf(".SS %s", command->name);
    if (command->operand != NULL) printf(" %s", command->operand);
    print_line("\n", command->summary);
    if (command->details != NULL) print_line("", command->details);
    print_flags(command, command->flag_count);
    struct slice rest = slice_text(command->example), line;
    if (rest.size == 0) return;
    puts(".PP\n.EX");
    while (slice_split(&rest, '\n', &line)) {
        printf("mqadmin %s ", command->name);
        print_escaped(line);
        putchar('\n');
    }
    puts(".EE");
}

void help_print_manual(void) {
    puts(".TH MQADMIN 1 \"\" \"Crocket " CROCKET_VERSION "\" \"Crocket Manual\"\n"
         ".SH NAME\nmqadmin \\- administer a Crocket or Apache RocketMQ cluster\n"
         ".SH SYNOPSIS\n.B mqadmin\n.I command\n.RI [ flags ]\n"
         ".br\n.B mqadmin help\n.RI [ command ]\n.br\n.B mqadmin completion");
    print_line(".SH DESCRIPTION\n",
               "The commands, flags and columns are those of Apache RocketMQ's tool of the same "
               "name. A flag can be written -t orders, --topic orders or --topic=orders. " TIME_HELP
               " Every command takes these flags:");
    const struct command bare = {0};
    print_flags(&bare, command_flag_count(&bare));
    const struct command_list *list;
    for (size_t i = 0; (list = table_list(i)) != NULL; i++) {
        printf(".SH \"%s\"\n", list->title);
        for (const struct command *const *c = list->commands; *c != NULL; c++) print_command(*c);
    }
    puts(".SH ENVIRONMENT\n.TP\n.B NAMESRV_ADDR\nThe NameServers, unless \\-n is given.\n"
         ".TP\n.B CROCKET_ACCESS_KEY, CROCKET_SECRET_KEY\nThe credentials that sign requests.\n"
         ".TP\n.B ROCKETMQ_HOME\nWithout other credentials, its conf/tools.yml is read.\n"
         ".TP\n.B CROCKET_TLS_KEY_PASSWORD\nThe password of the client certificate's key.\n"
         ".SH EXIT STATUS\n.TP\n.B 0\nDone.\n"
         ".TP\n.B 1\nIt failed, wholly or for some brokers.\n"
         ".TP\n.B 2\nThe command line is wrong or not supported, and nothing was done.\n"
         ".SH SEE ALSO\n.BR mqbroker (1),\n.BR mqnamesrv (1)");
}
