/* The benchmark's program on libcrocket; BenchClient.java is the same on Apache's client.
 * clients.py describes their commands. Any failure ends the program. */
#include <crocket/crocket.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BODY_WORDS = 128, IN_FLIGHT = 1000, BATCH = 32, TIMEOUT_MS = 60000, LINE_SIZE = 512 };

/* A semaphore that, like Java's, wakes a waiter once. sem_post does so until the waiter has run. */
struct permits {
    pthread_mutex_t lock;
    pthread_cond_t released;
    int count;
};

#define PERMITS(count)                                                                             \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, (count) }

struct drain {
    uint64_t wanted;
    _Atomic uint64_t count, digest;
    struct permits done;
};

static void check(crk_status status) {
    if (status == CRK_OK) return;
    fprintf(stderr, "%s\n", crk_last_error());
    _Exit(EXIT_FAILURE);
}

static void acquire(struct permits *p, int count) {
    pthread_mutex_lock(&p->lock);
    while (p->count < count) pthread_cond_wait(&p->released, &p->lock);
    p->count -= count;
    pthread_mutex_unlock(&p->lock);
}

/* `p` must outlast the call, although the waiter may go on before it returns. */
static void release(struct permits *p) {
    pthread_mutex_lock(&p->lock);
    p->count++;
    pthread_mutex_unlock(&p->lock);
    pthread_cond_signal(&p->released);
}

static void on_sent(void *window, crk_status status, const crk_receipt *receipt) {
    check(status);
    if (crk_receipt_durability(receipt) != CRK_SEND_OK) {
        fputs("a send was not answered SEND_OK\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    release(window);
}

static void send_all(crk_producer *producer, const char *topic, uint64_t first, uint64_t count) {
    uint64_t body[BODY_WORDS];
    for (size_t i = 0; i < BODY_WORDS; i++) body[i] = i * 0x9E3779B97F4A7C15U;
    struct permits window = PERMITS(IN_FLIGHT);
    for (body[0] = first; body[0] < first + count; body[0]++) {
        crk_message *message = crk_message_new(topic, body, sizeof body);
        check(crk_message_set_tag(message, "bench"));
        acquire(&window, 1);
        check(crk_producer_send_async(producer, message, on_sent, &window));
        crk_message_free(message);
    }
    check(crk_producer_flush(producer, TIMEOUT_MS));
    acquire(&window, IN_FLIGHT);
    printf("%" PRIu64 " 0\n", count);
}

static uint64_t digest_of(const crk_message *message) {
    size_t size;
    const char *body = crk_message_body(message, &size);
    uint64_t word, sum = 0;
    if (size != BODY_WORDS * sizeof word) return 0;
    for (size_t i = 0; i < BODY_WORDS; i++) {
        memcpy(&word, body + i * sizeof word, sizeof word);
        sum += word;
    }
    return sum * sum;
}

static crk_outcome on_messages(void *context, const crk_messages *messages) {
    struct drain *drain = context;
    size_t count = crk_messages_count(messages);
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++) digest += digest_of(crk_messages_at(messages, i));
    atomic_fetch_add(&drain->digest, digest);
    if (atomic_fetch_add(&drain->count, count) + count >= drain->wanted) release(&drain->done);
    return CRK_CONSUMED;
}

static void drain_topic(const char *name_servers, const char *topic, uint64_t run, uint64_t count) {
    char group[LINE_SIZE];
    snprintf(group, sizeof group, "%s-%" PRIu64, topic, run);
    crk_options *options = crk_options_new();
    check(crk_options_set(options, "consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET"));
    check(crk_options_set_int(options, "consumeThreadMax", 1));
    check(crk_options_set_int(options, "consumeMessageBatchMaxSize", BATCH));
    struct drain drain = {.wanted = count, .done = PERMITS(0)};
    crk_consumer *consumer;
    check(crk_consumer_open_push(name_servers, group, options, on_messages, &drain, &consumer));
    check(crk_consumer_subscribe(consumer, topic, NULL));
    check(crk_consumer_start(consumer));
    acquire(&drain.done, 1);
    check(crk_consumer_close(consumer, TIMEOUT_MS));
    crk_options_free(options);
    printf("%" PRIu64 " %" PRIu64 "\n", atomic_load(&drain.count), atomic_load(&drain.digest));
}

static crk_producer *open_producer(const char *name_servers) {
    crk_options *options = crk_options_new();
    check(crk_options_set_int(options, "sendMsgTimeout", TIMEOUT_MS));
    crk_producer *producer;
    check(crk_producer_open(name_servers, "bench", options, &producer));
    crk_options_free(options);
    return producer;
}

int main(int argc, char **argv) {
    if (argc != 3) return EXIT_FAILURE;
    const char *name_servers = argv[1], *topic = argv[2];
    crk_producer *producer = open_producer(name_servers);
    char line[LINE_SIZE];
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + strcspn(line, " ");
        uint64_t number = strtoull(rest, &rest, 10);
        uint64_t count = strtoull(rest, NULL, 10);
        if (strncmp(line, "send ", strlen("send ")) == 0)
            send_all(producer, topic, number, count);
        else
            drain_topic(name_servers, topic, number, count);
        fflush(stdout);
    }
    check(crk_producer_close(producer, TIMEOUT_MS));
    return EXIT_SUCCESS;
}
