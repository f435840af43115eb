/* Prints the messages of the topic Orders, until Ctrl-C. Several copies share the work. */
#define _POSIX_C_SOURCE 200809L
#include <crocket/crocket.h>
#include <signal.h>
#include <stdio.h>

static crk_outcome print(void *context, const crk_messages *messages) {
    FILE *out = context;
    for (size_t i = 0; i < crk_messages_count(messages); i++) {
        const char *text = crk_message_body(crk_messages_at(messages, i), NULL);
        fprintf(out, "received %s\n", text);
    }
    return fflush(out) == 0 ? CRK_CONSUMED : CRK_RETRY_LATER;
}

static void wait_for_a_signal(void) {
    sigset_t signals;
    int number;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    puts("waiting for orders");
    fflush(stdout);
    sigwait(&signals, &number);
}

int main(void) {
    crk_consumer *consumer;
    crk_options *options = crk_options_new();
    crk_options_set(options, "consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET");
    crk_status status = crk_consumer_open_push(NULL, "billing", options, print, stdout, &consumer);
    crk_options_free(options);

    if (status == CRK_OK) status = crk_consumer_subscribe(consumer, "Orders", "placed || paid");
    if (status == CRK_OK) status = crk_consumer_start(consumer);
    if (status == CRK_OK) wait_for_a_signal();
    if (status != CRK_OK) fprintf(stderr, "consume: %s\n", crk_last_error());
    crk_consumer_close(consumer, 3000); /* Commits, so the next run goes on from here. */
    return status == CRK_OK ? 0 : 1;
}
