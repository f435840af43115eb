/* Sends the steps of three orders to the topic Steps, and consumes each order's in sequence. */
#include <crocket/crocket.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

enum { ORDERS = 3, STEPS = 3 };
static const char *const orders[ORDERS] = {"order-1", "order-2", "order-3"};
static const char *const steps[STEPS] = {"placed", "paid", "shipped"};

static crk_status send_step(crk_producer *producer, const char *order, const char *step) {
    char text[64];
    snprintf(text, sizeof text, "%s %s", order, step);
    crk_message *message = crk_message_new("Steps", text, strlen(text));
    crk_status status = crk_message_set_order_key(message, order); /* Picks the queue. */
    if (status == CRK_OK) status = crk_producer_send(producer, message, NULL);
    crk_message_free(message);
    return status;
}

static crk_status produce(void) {
    crk_producer *producer;
    crk_status status = crk_producer_open(NULL, "shop", NULL, &producer);
    for (int i = 0; i < ORDERS * STEPS && status == CRK_OK; i++)
        status = send_step(producer, orders[i % ORDERS], steps[i / ORDERS]);
    if (status != CRK_OK) fprintf(stderr, "ordered: %s\n", crk_last_error());
    crk_producer_close(producer, 3000);
    return status;
}

static crk_outcome print(void *printed, const crk_messages *messages) {
    for (size_t i = 0; i < crk_messages_count(messages); i++) {
        puts(crk_message_body(crk_messages_at(messages, i), NULL));
        sem_post(printed);
    }
    return CRK_CONSUMED;
}

static crk_status consume(void) {
    sem_t printed;
    sem_init(&printed, 0, 0);
    crk_consumer *consumer;
    crk_options *options = crk_options_new();
    crk_options_set_bool(options, "orderly", true); /* One call at a time for each queue. */
    crk_options_set(options, "consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET");
    crk_status status = crk_consumer_open_push(NULL, "depot", options, print, &printed, &consumer);
    crk_options_free(options);

    if (status == CRK_OK) status = crk_consumer_subscribe(consumer, "Steps", NULL);
    if (status == CRK_OK) status = crk_consumer_start(consumer);
    for (int i = 0; i < ORDERS * STEPS && status == CRK_OK; i++) sem_wait(&printed);
    if (status != CRK_OK) fprintf(stderr, "ordered: %s\n", crk_last_error());
    crk_consumer_close(consumer, 3000);
    sem_destroy(&printed);
    return status;
}

int main(void) {
    return produce() == CRK_OK && consume() == CRK_OK ? 0 : 1;
}
