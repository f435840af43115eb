#include "client/trace/tracer.h"

#include <stdlib.h>
#include <sys/random.h>

#include "client/core/options.h"
#include "client/core/threads.h"
#include "common/base/clock.h"
#include "common/base/list.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"

#define TRACE_GROUP "_INNER_TRACE_PRODUCER"

enum {
    INTERVAL_MS = 200,
    BUNDLE_SIZE = 16 * KIB, /* Only a lone record can be larger. */
    KEYS_SIZE_MAX = 24 * KIB,
    BUNDLES_MAX = 1024, /* Too few to fill the producer's buffer, so that no send blocks. */
};

/* The records of one trace message. */
struct bundle {
    struct list link;
    struct buf records;
    struct buf keys; /* With a space before and after each. */
};

struct tracer {
    crk_producer *producer;
    char *topic, *name_space, *client_id;
    pthread_t thread;
    struct latch closing;
    _Atomic uint64_t next_span;
    _Atomic size_t unanswered; /* Bundles, waiting or under way. */
    _Atomic size_t dropped;    /* Records, since the last warning. */
    bool failing;              /* Belongs to the producer's callbacks. */

    pthread_mutex_t lock;
    struct list waiting;
};

/* A key that was indexed twice would show the bundle twice. */
static void add_key(struct buf *keys, struct slice key) {
    if (key.size == 0 || keys->size + key.size > KEYS_SIZE_MAX) return;
    if (memchr(key.data, PROPERTY_KEY_END, key.size) != NULL) return;
    size_t size = keys->size;
    buf_add(keys, key);
    buf_add_u8(keys, ' ');
    if (memmem(keys->data, size, keys->data + size - 1, key.size + 2) != NULL) keys->size = size;
}

/* NULL if there are too many. */
static struct bundle *bundle_with_room(struct tracer *t, size_t size) {
    if (!list_is_empty(&t->waiting)) {
        struct bundle *last = CONTAINER_OF(t->waiting.previous, struct bundle, link);
        if (last->records.size + size <= BUNDLE_SIZE) return last;
    }
    if (t->unanswered >= BUNDLES_MAX) return NULL;
    t->unanswered++;
    struct bundle *b = mem_alloc(sizeof *b);
    buf_add_u8(&b->keys, ' ');
    list_append(&t->waiting, &b->link);
    return b;
}

void tracer_add(struct tracer *t, struct slice record, struct slice id, struct slice keys) {
    pthread_mutex_lock(&t->lock);
    struct bundle *b = bundle_with_room(t, record.size);
    if (b != NULL) {
        buf_add(&b->records, record);
        add_key(&b->keys, id);
        for (struct slice key; slice_split(&keys, ' ', &key);) add_key(&b->keys, key);
    } else {
        t->dropped++;
    }
    pthread_mutex_unlock(&t->lock);
}

static void warn_of_failure(const struct tracer *t) {
    log_warn("%s: cannot send the trace to %s: %s", t->client_id, t->topic, crk_last_error());
}

static void on_sent(void *context, crk_status status, const crk_receipt *receipt) {
    (void)receipt;
    struct tracer *t = context;
    t->unanswered--;
    if (status != CRK_OK && !t->failing) warn_of_failure(t);
    t->failing = status != CRK_OK;
}

static void send_bundle(struct tracer *t, struct bundle *b) {
    crk_message *message = crk_message_new(t->topic, b->records.data, b->records.size);
    message_put_property(message, PROPERTY_KEYS, slice_trim(buf_slice(&b->keys)));
    if (crk_producer_send_async(t->producer, message, on_sent, t) != CRK_OK) {
        t->unanswered--;
        warn_of_failure(t);
    }
    crk_message_free(message);
    buf_free(&b->records);
    buf_free(&b->keys);
    free(b);
}

static void send_waiting(struct tracer *t) {
    struct list taken;
    pthread_mutex_lock(&t->lock);
    list_append(&t->waiting, &taken); /* The new head takes the old one's place in the ring. */
    list_remove(&t->waiting);
    pthread_mutex_unlock(&t->lock);
    LIST_FOR_EACH (link, &taken) send_bundle(t, CONTAINER_OF(link, struct bundle, link));

    size_t dropped = atomic_exchange(&t->dropped, 0);
    if (dropped > 0)
        log_warn("%s: dropped %zu trace records, which came faster than they could be sent",
                 t->client_id, dropped);
}

static void *run(void *context) {
    struct tracer *t = context;
    for (bool closing = false; !closing; send_waiting(t))
        closing = latch_wait_for(&t->closing, INTERVAL_MS);
    return NULL;
}

static void tracer_free(struct tracer *t, int64_t timeout_ms) {
    crk_producer_close(t->producer, timeout_ms);
    pthread_mutex_destroy(&t->lock);
    latch_destroy(&t->closing);
    free(t->topic);
    free(t->name_space);
    free(t->client_id);
    free(t);
}

static struct tracer *tracer_new(const crk_options *options, const char *client_id) {
    struct tracer *t = mem_alloc(sizeof *t);
    t->topic = mem_strdup(options->trace_topic);
    t->name_space = mem_strdup(options->name_space);
    t->client_id = mem_strdup(client_id);
    uint64_t first_span;
    if (getrandom(&first_span, sizeof first_span, GRND_NONBLOCK) != sizeof first_span)
        first_span = clock_monotonic_ns();
    t->next_span = first_span;
    pthread_mutex_init(&t->lock, NULL);
    latch_init(&t->closing);
    list_init(&t->waiting);
    return t;
}

static int start(struct tracer *t, const char *name_servers, const crk_options *traced,
                 crk_error *err) {
    crk_options *options = crk_options_new(); /* As in Java, the trace topic has no namespace. */
    options->route_interval_ms = traced->route_interval_ms;
    options->request_timeout_ms = traced->request_timeout_ms;
    options_share_protection(options, traced);
    crk_status status = crk_producer_open(name_servers, TRACE_GROUP, options, &t->producer);
    crk_options_free(options);
    if (status != CRK_OK) return crk_fail(err, CRK_EINVAL, "%s", crk_last_error());
    return threads_start(&t->thread, "crk-trace", run, t, err);
}

struct tracer *tracer_open(const char *name_servers, const crk_options *options,
                           const char *client_id) {
    if (options == NULL || !options->trace) return NULL;
    struct tracer *t = tracer_new(options, client_id);
    crk_error err;
    if (start(t, name_servers, options, &err) == CRK_OK) return t;
    log_warn("%s: there will be no trace: %s", client_id, err.message);
    tracer_free(t, 0);
    return NULL;
}

void tracer_close(struct tracer *t, int64_t timeout_ms) {
    if (t == NULL) return;
    latch_open(&t->closing);
    pthread_join(t->thread, NULL);
    tracer_free(t, MAX(timeout_ms, 0));
}

uint64_t tracer_next_span(struct tracer *t) {
    return t->next_span++;
}

struct slice tracer_namespace(const struct tracer *t) {
    return slice_text(t->name_space);
}
