/* Tells the topic Orders of an order if, and only if, it can be recorded. The argument names the
 * order, and a file of that name stands for a row in a database. */
#include <crocket/crocket.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static crk_verdict record(void *context, const crk_message *message) {
    (void)context;
    FILE *row = fopen(crk_message_body(message, NULL), "a");
    puts(row != NULL ? "committed" : "rolled back");
    if (row == NULL) return CRK_ROLLBACK;
    fclose(row);
    return CRK_COMMIT;
}

/* A broker that got no verdict, perhaps because its sender died, asks any producer of the group. */
static crk_verdict check(void *context, const crk_message *message) {
    (void)context;
    if (access(crk_message_body(message, NULL), F_OK) == 0) return CRK_COMMIT;
    bool may_be_running = time(NULL) - crk_message_born_time(message) / 1000 < 60;
    return may_be_running ? CRK_UNDECIDED : CRK_ROLLBACK;
}

int main(int argc, char **argv) {
    const char *order = argc > 1 ? argv[1] : "order-1";
    crk_producer *producer;
    crk_options *options = crk_options_new();
    crk_options_set_checker(options, check, NULL);
    crk_status status = crk_producer_open(NULL, "checkout", options, &producer);
    crk_options_free(options);

    crk_message *message = crk_message_new("Orders", order, strlen(order));
    if (status == CRK_OK) status = crk_message_set_tag(message, "paid");
    if (status == CRK_OK)
        status = crk_producer_send_transaction(producer, message, record, NULL, NULL);
    if (status != CRK_OK) fprintf(stderr, "transaction: %s\n", crk_last_error());
    crk_message_free(message);
    crk_producer_close(producer, 3000);
    return status == CRK_OK ? 0 : 1;
}
