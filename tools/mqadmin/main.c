/* mqadmin: administers Crocket and Apache RocketMQ clusters, with Apache's commands and flags. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "command.h"
#include "common/base/log.h"
#include "common/base/nearest.h"
#include "output.h"

enum { EXIT_USAGE = 2 };

static const struct command *const commands[] = {
    &update_topic_command,       &topic_list_command,       &cluster_list_command,
    &send_message_command,       &consume_message_command,  &reset_offset_by_time_command,
    &hand_back_store_command,    &check_store_command,      &repair_store_command,
    &set_consume_mode_command,   &update_filter_command,    &filter_list_command,
    &test_filter_command,        &delete_filter_command,    &ha_status_command,
    &reseed_slave_command,       &wipe_write_perm_command,  &add_write_perm_command,
    &get_sync_state_set_command, &get_broker_epoch_command, &elect_master_command,
};

static void print_overview(FILE *to) {
    fputs("Usage: mqadmin COMMAND [flags]\n\nCommands:\n", to);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(to, "  %-20s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n\"mqadmin help COMMAND\" lists a command's flags, and --version prints the version.\n",
          to);
}

/* Says so if there is none. Letter case is ignored, as in Apache's mqadmin. */
static const struct command *find_command(const char *name) {
    struct nearest nearest = {.typed = slice_text(name)};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (slice_is_nocase(nearest.typed, commands[i]->name)) return commands[i];
        nearest_offer(&nearest, slice_text(commands[i]->name));
    }
    if (nearest.best.data != NULL)
        print_problem("unknown command %s; did you mean %.*s?", name, SLICE_ARG(nearest.best));
    else
        print_problem("unknown command %s; \"mqadmin help\" lists the commands", name);
    return NULL;
}

static int execute(struct invocation *in, crk_error *err) {
    if (in->command->operand != NULL) return in->command->run(in, err);
    struct remoting_options options = {
        .name_servers = flag_given(in, 'n') ? flag_text(in, 'n') : getenv("NAMESRV_ADDR")};
    int status = remoting_create(&options, &in->remoting, err);
    if (status == CRK_OK) status = in->command->run(in, err);
    return status;
}

static int run(const struct command *command, char **words) {
    struct invocation in;
    crk_error err;
    int exit_status = EXIT_SUCCESS;
    if (invocation_parse(&in, command, words, &err) != CRK_OK) {
        print_problem("%s: %s\nSee \"mqadmin help %s\".", command->name, err.message,
                      command->name);
        exit_status = EXIT_USAGE;
    } else if (flag_given(&in, 'h')) {
        command_print_help(command);
    } else if (execute(&in, &err) != CRK_OK) {
        print_problem("%s: %s", command->name, err.message);
        exit_status = EXIT_FAILURE;
    }
    invocation_free(&in);
    return exit_status;
}

static int help(const char *name) {
    if (name == NULL) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    const struct command *command = find_command(name);
    if (command == NULL) return EXIT_USAGE;
    command_print_help(command);
    return EXIT_SUCCESS;
}

static int dispatch(char **words) {
    struct slice first = slice_text(words[0]);
    if (words[0] == NULL) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (slice_is(first, "help") || slice_is(first, "--help") || slice_is(first, "-h"))
        return help(words[1]);
    if (slice_is(first, "--version")) {
        puts("mqadmin (Crocket) " CROCKET_VERSION);
        return EXIT_SUCCESS;
    }
    const struct command *command = find_command(words[0]);
    return command != NULL ? run(command, words + 1) : EXIT_USAGE;
}

int main(int argc, char **argv) {
    crk_error err;
    /* Commands report their own failures, which the connections' log would only repeat. */
    log_open(&(struct log_options){.level = LOG_LEVEL_ERROR}, &err);
    int exit_status = argc > 0 ? dispatch(argv + 1) : EXIT_USAGE;
    if (fflush(stdout) == 0 && !ferror(stdout)) return exit_status;
    if (errno != EPIPE) print_problem("cannot write the output: %s", strerror(errno));
    return EXIT_FAILURE;
}
