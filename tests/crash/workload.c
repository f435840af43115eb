/* What a life does with the store. Each deed enters the ledger before the store hears of it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "life.h"
#include "store/append.h"
#include "store/internal.h"
#include "store/retention/retention.h"
#include "unit.h"

enum { BATCH_MAX = 5 };

struct writer {
    pthread_t thread;
    struct store *store;
    const struct life *life;
    struct ledger *ledger;
    struct history *history;
    struct outcome outcome;
    uint64_t seed;
};

static pthread_mutex_t progress_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static _Atomic uint64_t progress_count;

static _Noreturn void give_up(const char *what, const char *why) {
    fprintf(stderr, "FAILED: %s: %s\n", what, why);
    _exit(EXIT_FAILURE);
}

/* An error is in order only after a file call has failed, and must give a reason. */
static bool succeeded(const struct ledger *ledger, const char *what, int status,
                      const crk_error *err) {
    if (status == CRK_OK) return true;
    if (ledger->failures == 0 || status == CRK_EPROTO || err->message[0] == '\0')
        give_up(what, err->message);
    return false;
}

static int pick(struct writer *w, int bound) {
    return (int)unit_random_below(&w->seed, (size_t)bound);
}

static void on_progress(void *context) {
    (void)context;
    pthread_mutex_lock(&progress_lock);
    progress_count++;
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&progress_lock);
}

/* By the broker's rule: what is readable is acknowledged. */
static bool acknowledge(struct writer *w) {
    struct history *h = w->history;
    int64_t readable = store_readable_offset(w->store);
    while (h->acknowledged < h->count && h->deeds[h->acknowledged].end <= readable)
        h->acknowledged++;
    if (w->life->sync_flush) h->durable = h->acknowledged;
    return h->acknowledged == h->count;
}

static void await_acknowledgements(struct writer *w) {
    for (uint64_t seen = progress_count;
         !acknowledge(w) && store_health(w->store, &(crk_error){0}) == CRK_OK;
         seen = progress_count) {
        pthread_mutex_lock(&progress_lock);
        while (progress_count == seen) pthread_cond_wait(&progress, &progress_lock);
        pthread_mutex_unlock(&progress_lock);
    }
}

static void change(struct writer *w, enum action action, int name) {
    struct deed *deed = history_add(w->history, action, name, 0);
    struct meta_batch batch = {0};
    char text[NAME_SIZE];
    uint8_t value[sizeof deed->id];
    store_be64(value, deed->id);
    meta_batch_add(&batch, action == ACTION_PUT ? META_PUT : META_DELETE, name_kind(name),
                   name_text(w->history, name, text), slice_of(value, sizeof value));
    int64_t end = 0;
    crk_error err;
    int status = store_append_meta(w->store, &batch, &end, &err);
    deed->refused = !succeeded(w->ledger, "a change", status, &err);
    deed->end = end;
    outcome_apply(&w->outcome, deed);
}

static void add_message(struct writer *w, struct append_batch *batch, int topic, bool joined) {
    const struct deed *deed =
        history_add(w->history, ACTION_SEND, topic, pick(w, QUEUES_PER_TOPIC));
    char name[NAME_SIZE], key[NAME_SIZE], properties[2 * NAME_SIZE];
    uint8_t body[BODY_SIZE_MAX];
    snprintf(properties, sizeof properties, "KEYS\1%.*s", SLICE_ARG(message_key(deed->id, key)));
    struct record draft = {.queue_id = deed->queue,
                           .topic = name_text(w->history, topic, name),
                           .body = message_body(deed->id, body),
                           .properties = slice_text(properties)};
    crk_error err;
    if (append_batch_add(batch, w->store, &draft, SLICE_NONE, joined, &err) != CRK_OK)
        give_up("encoding", err.message);
}

static void send_to(struct writer *w, int topic) {
    struct append_batch batch = {0};
    struct deed *deed = &w->history->deeds[w->history->count];
    bool exists = w->outcome.values[topic] != 0;
    for (int left = pick(w, 2) == 0 ? 1 : 1 + pick(w, BATCH_MAX); left > 0; left--)
        add_message(w, &batch, topic, batch.count > 0 && pick(w, 2) == 0);
    int status = store_append(w->store, &batch);
    for (const struct append_item *item = batch.items; item < batch.items + batch.count;
         item++, deed++) {
        if (!exists && item->status == CRK_OK) give_up("a send", "a deleted topic took it");
        deed->refused = !exists || !succeeded(w->ledger, "a send", item->status, &batch.error);
        if (deed->refused) continue;
        deed->log_offset = item->log_offset;
        deed->queue_offset = item->queue_offset;
        deed->end = item->log_offset + item->size;
        outcome_apply(&w->outcome, deed);
    }
    if (status != CRK_OK && w->life->dies_on_refusal) faults_die();
    append_batch_free(&batch);
}

static void send_messages(struct writer *w) {
    int topic = pick(w, TOPICS_PER_WRITER);
    if (w->outcome.values[topic] == 0) change(w, ACTION_PUT, topic);
    if (w->outcome.values[topic] != 0) send_to(w, topic);
}

static void put_name(struct writer *w) {
    change(w, ACTION_PUT, pick(w, NAMES_PER_WRITER));
}

static void delete_name(struct writer *w) {
    int name = pick(w, NAMES_PER_WRITER);
    if (w->outcome.values[name] == 0) return;
    change(w, ACTION_DELETE, name);
    if (name_kind(name) == META_TOPIC && pick(w, 2) == 0) send_to(w, name);
}

static void note_all_durable(struct history *history) {
    history->acknowledged = history->count;
    history->durable = history->count;
}

static void flush(struct writer *w) {
    crk_error err;
    if (succeeded(w->ledger, "a flush", store_flush(w->store, &err), &err))
        note_all_durable(w->history);
}

static void checkpoint(struct writer *w) {
    crk_error err;
    succeeded(w->ledger, "a checkpoint", checkpoint_take(w->store, &err), &err);
}

static int64_t lowest_needed(void *ledger) {
    return ((struct ledger *)ledger)->may_expire_to;
}

/* Every segment is old enough, and a holder says how many go. */
static void expire(struct writer *w) {
    if (w->history->writer != 0) return;
    int64_t limit = pick(w, (int)store_readable_offset(w->store) + 1);
    w->ledger->may_expire_to = MAX(limit, w->ledger->may_expire_to);
    struct retention_rules rules = {.reserved_ms = -1000, .hours = UINT32_MAX, .full_percent = 100};
    struct retention *retention = retention_create(w->store, &rules);
    retention_add_holder(retention,
                         &(struct retention_holder){lowest_needed, .context = w->ledger});
    bool more;
    crk_error err;
    succeeded(w->ledger, "expiry", retention_run_round(retention, &more, &err), &err);
    retention_free(retention);
}

static void take_step(struct writer *w) {
    static const struct {
        int percent;
        void (*take)(struct writer *w);
    } steps[] = {{52, send_messages}, {20, await_acknowledgements},
                 {8, put_name},       {6, delete_name},
                 {4, flush},          {7, checkpoint},
                 {3, expire}};
    size_t i = 0;
    for (int roll = pick(w, 100); roll >= steps[i].percent; i++) roll -= steps[i].percent;
    steps[i].take(w);
    acknowledge(w);
}

/* The first writer to finish brings any kill, so that the others are in full flow. */
static void *write_away(void *context) {
    struct writer *w = context;
    for (int i = 0; i < w->life->steps; i++) take_step(w);
    if (w->life->ending == ENDING_KILL) faults_die();
    if (w->life->ending == ENDING_KILL_ANYWHERE) kill(getpid(), SIGKILL);
    return NULL;
}

static void work(struct writer *writers, int count) {
    store_observe(writers->store, &(struct store_observer){.progress = on_progress});
    for (int i = 1; i < count; i++)
        CRK_ASSERT(pthread_create(&writers[i].thread, NULL, write_away, &writers[i]) == 0);
    write_away(&writers[0]);
    for (int i = 1; i < count; i++) pthread_join(writers[i].thread, NULL);
}

void workload_run(const struct world *world, const struct life *life) {
    struct ledger *ledger = world->ledger;
    struct fault_plan faults = life->faults;
    faults.failures = &ledger->failures;
    faults_install(world->home, &faults);
    struct store_options options = world->options;
    options.sync_flush = life->sync_flush;
    struct store *store;
    crk_error err;
    if (!succeeded(ledger, "the start", store_open(&options, &store, &err), &err)) _exit(0);

    struct writer writers[WRITERS_MAX];
    uint64_t seed = life->seed;
    for (int i = 0; i < WRITERS_MAX; i++) {
        struct writer *w = &writers[i];
        *w = (struct writer){.store = store,
                             .life = life,
                             .ledger = ledger,
                             .history = &ledger->histories[i],
                             .seed = unit_random(&seed)};
        int status = oracle_check(store, ledger, w->history, &w->outcome, &err);
        if (!succeeded(ledger, "the check", status, &err)) faults_die();
    }
    work(writers, life->writers);
    if (succeeded(ledger, "the stop", store_close(store, &err), &err))
        for (int i = 0; i < WRITERS_MAX; i++) note_all_durable(&ledger->histories[i]);
    _exit(0);
}
