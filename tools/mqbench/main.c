/* mqbench: a load generator for RocketMQ brokers. See docs/performance.md. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "run.h"

enum { EXIT_USAGE = 2 };

static void on_signal(int number) {
    (void)number;
    run_interrupt();
}

/* The first signal ends the run with a report, and a second one ends the process. */
static void handle_signals(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static int print_tally(const struct tally *tally, bool json, crk_error *err) {
    struct buf text = {0};
    (json ? tally_write_json : tally_write_text)(tally, &text);
    int status = CRK_OK;
    if (fwrite(text.data, 1, text.size, stdout) != text.size || fflush(stdout) != 0)
        status = crk_fail(err, CRK_EIO, "cannot print the result: %s", strerror(errno));
    buf_free(&text);
    return status;
}

static int measure(const struct options *options) {
    handle_signals();
    struct run *run = mem_alloc(sizeof *run);
    crk_error err;
    int status = run_open(run, options, &err);
    if (status == CRK_OK)
        status = options->command == COMMAND_PRODUCE ? produce(run, &err) : consume(run, &err);
    if (status == CRK_OK) status = print_tally(&run->tally, options->json, &err);
    if (status != CRK_OK) fprintf(stderr, "mqbench: %s\n", err.message);
    bool succeeded = status == CRK_OK && run->tally.failed == 0;
    run_close(run);
    free(run);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    struct options options;
    crk_error err;
    if (options_parse(argc, argv, &options, &err) != CRK_OK) {
        fprintf(stderr, "mqbench: %s (see mqbench --help)\n", err.message);
        return EXIT_USAGE;
    }
    if (options.command == COMMAND_HELP)
        fputs(options_help, stdout);
    else if (options.command == COMMAND_VERSION)
        puts("mqbench (Crocket) " CROCKET_VERSION);
    else
        return measure(&options);
    return EXIT_SUCCESS;
}
