/* mqadmin: administers Crocket and Apache RocketMQ clusters, with Apache's commands and flags. */
#include <errno.h>
#include <stdlib.h>

#include "admin/login.h"
#include "common/base/log.h"
#include "help/help.h"
#include "output.h"
#include "table.h"

enum { EXIT_USAGE = 2 };

/* A script that asks for JSON must get it even if the line cannot be parsed as far as that flag. */
static bool mentions_json(char **words) {
    for (; *words != NULL; words++)
        if (strcmp(*words, "--json") == 0 || strcmp(*words, "-json") == 0) return true;
    return false;
}

static int refuse(const crk_error *err) {
    print_problem("%s", err->message);
    output_finish(err);
    return EXIT_USAGE;
}

#define LOGIN_VALUE(field, flag, valued, ...)                                                      \
    .field = !(valued) && flag_given(in, flag) ? "true" : flag_text(in, flag),

static int execute(struct invocation *in, crk_error *err) {
    if (in->command->operand != NULL) return in->command->run(in, err);
    struct login_flags login = {LOGIN_FLAGS(LOGIN_VALUE)};
    if (login_open(&login, &in->protection, err) != CRK_OK) return err->code;
    struct remoting_options options = {
        .security = in->protection.security,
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
        output_finish(&err);
        exit_status = EXIT_USAGE;
    } else if (flag_given(&in, 'h')) {
        help_print_command(command);
    } else {
        output_choose_json(flag_given(&in, "json"));
        bool failed = execute(&in, &err) != CRK_OK;
        if (failed) print_problem("%s: %s", command->name, err.message);
        output_finish(failed ? &err : NULL);
        exit_status = failed ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    invocation_free(&in);
    return exit_status;
}

/* Flags after the command's name are checked, which lets a script be tried without running it. */
static int help(char **words) {
    if (words[0] == NULL) {
        help_print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(words[0], "--man") == 0) {
        help_print_manual();
        return EXIT_SUCCESS;
    }
    crk_error err;
    const struct command *command = table_find(words[0], &err);
    if (command == NULL) return refuse(&err);
    struct invocation in;
    int status = invocation_parse(&in, command, words + 1, &err);
    invocation_free(&in);
    if (status != CRK_OK && words[1] != NULL) return refuse(&err);
    help_print_command(command);
    return EXIT_SUCCESS;
}

static int dispatch(char **words) {
    struct slice first = slice_text(words[0]);
    if (words[0] == NULL) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    output_choose_json(mentions_json(words));
    if (slice_is(first, "help") || slice_is(first, "--help") || slice_is(first, "-h"))
        return help(words + 1);
    if (slice_is(first, "completion")) {
        if (words[1] != NULL && strcmp(words[1], "bash") != 0)
            return refuse(&(crk_error){CRK_ENOTSUP, "there is completion only for bash"});
        help_print_completion();
        return EXIT_SUCCESS;
    }
    if (slice_is(first, "--version")) {
        puts("mqadmin (Crocket) " CROCKET_VERSION);
        return EXIT_SUCCESS;
    }
    crk_error err;
    const struct command *command = table_find(words[0], &err);
    return command != NULL ? run(command, words + 1) : refuse(&err);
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
