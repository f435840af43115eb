#include "client/pop/sources.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/table.h"
#include "common/protocol/names.h"

enum {
    WATCH_MS = 15000,
    WATCH_REPLY_MS = WATCH_MS + 10000, /* Apache looks for expired ones only now and then. */
    WATCH_PAUSE_MS = 20, /* Between watches, as one may say yes when a pop finds nothing. */
    FAILURE_PAUSE_MS = 500,
    ROUTE_LOOK_MS = 100,     /* Between looks for new routes while waiting. */
    ROUTE_REFRESH_MS = 1000, /* Between fetches of a route that has no master. */
};

enum state { STATE_POP, STATE_WATCH, STATE_WATCHED };

struct entry {
    enum state state;
    uint64_t due_ms;   /* When to pop or to watch. */
    uint64_t watch_ms; /* When it was last watched. */
    uint64_t turn;     /* When it was last popped. */
    uint64_t scan;     /* The last that found it in a route. */
};

struct pop_sources {
    struct session *session;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct table entries; /* By "topic address". */
    struct buf key;
    uint64_t scan, refresh_due_ms;
};

/* Work for the loop: a watch, or without an address, a fetch of the topic's route. */
struct errand {
    struct task task;
    struct pop_sources *sources;
    char *topic, *address, *broker_name;
};

struct pop_sources *pop_sources_new(struct session *session) {
    struct pop_sources *s = mem_alloc(sizeof *s);
    s->session = session;
    pthread_mutex_init(&s->lock, NULL);
    condition_init(&s->changed);
    return s;
}

void pop_sources_free(struct pop_sources *s) {
    table_free(&s->entries, free);
    buf_free(&s->key);
    pthread_cond_destroy(&s->changed);
    pthread_mutex_destroy(&s->lock);
    free(s);
}

static struct entry *entry_of(struct pop_sources *s, const char *topic, const char *address) {
    s->key.size = 0;
    buf_printf(&s->key, "%s %s", topic, address);
    struct entry *entry = table_get(&s->entries, buf_slice(&s->key));
    if (entry != NULL) return entry;
    entry = mem_alloc(sizeof *entry);
    table_put(&s->entries, buf_slice(&s->key), entry);
    return entry;
}

static void errand_free(struct errand *e) {
    free(e->topic);
    free(e->address);
    free(e->broker_name);
    free(e);
}

/* A refusal leads to a pop too, which tells the program the cause. */
static void watch_done(void *context, const struct frame *reply, const crk_error *err) {
    struct errand *e = context;
    struct pop_sources *s = e->sources;
    bool failed =
        err != NULL || (reply->code != RESULT_OK && reply->code != RESULT_POLLING_TIMEOUT);
    if (failed) routes_refresh(session_routes(s->session), slice_text(e->topic), NULL);
    pthread_mutex_lock(&s->lock);
    struct entry *entry = entry_of(s, e->topic, e->address);
    entry->state = err != NULL ? STATE_WATCH : STATE_POP;
    entry->due_ms = failed ? clock_monotonic_ms() + FAILURE_PAUSE_MS : 0;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    errand_free(e);
}

static void run_watch(struct task *task) {
    struct errand *e = CONTAINER_OF(task, struct errand, task);
    struct session *session = e->sources->session;
    struct call_field fields[] = {CALL_TEXT("consumerGroup", session_group(session)),
                                  CALL_TEXT("topic", slice_text(e->topic)),
                                  CALL_TEXT("bname", slice_text(e->broker_name)),
                                  CALL_INT("queueId", -1),
                                  CALL_INT("pollTime", WATCH_MS),
                                  CALL_INT("bornTime", 0)};
    struct call call = {
        .code = REQ_NOTIFICATION, .timeout_ms = WATCH_REPLY_MS, CALL_FIELDS(fields)};
    crk_error err;
    if (remoting_call(session_remoting(session), e->address, &call, watch_done, e, &err) != CRK_OK)
        watch_done(e, NULL, &err);
}

static void run_refresh(struct task *task) {
    struct errand *e = CONTAINER_OF(task, struct errand, task);
    routes_refresh(session_routes(e->sources->session), slice_text(e->topic), NULL);
    errand_free(e);
}

static void watch(struct pop_sources *s, const struct pop_source *source) {
    struct errand *e = mem_alloc(sizeof *e);
    *e = (struct errand){.task.run = run_watch,
                         .sources = s,
                         .topic = mem_strdup(source->subscription->topic),
                         .address = mem_strdup(source->address),
                         .broker_name = mem_strdup(source->broker_name)};
    loop_post(session_loop(s->session), &e->task);
}

static void refresh(struct pop_sources *s, const char *topic) {
    struct errand *e = mem_alloc(sizeof *e);
    *e = (struct errand){.task.run = run_refresh, .sources = s, .topic = mem_strdup(topic)};
    loop_post(session_loop(s->session), &e->task);
}

/* One look at every source. */
struct scan {
    uint64_t now_ms, wake_ms;
    struct entry *best; /* Of those to pop, the one that has waited longest. */
    struct pop_source source;
};

static void scan_source(struct pop_sources *s, struct scan *scan, const struct pop_source *source) {
    struct entry *entry = entry_of(s, source->subscription->topic, source->address);
    entry->scan = s->scan;
    if (entry->state == STATE_WATCHED) return;
    if (entry->due_ms > scan->now_ms) {
        scan->wake_ms = MIN(scan->wake_ms, entry->due_ms);
    } else if (entry->state == STATE_WATCH) {
        entry->state = STATE_WATCHED;
        entry->watch_ms = scan->now_ms;
        watch(s, source);
    } else if (scan->best == NULL || entry->turn < scan->best->turn) {
        topic_route_release(scan->source.route);
        scan->best = entry;
        scan->source = *source;
        topic_route_keep(source->route);
    }
}

/* False if the topic has no route, or a broker that has no master. */
static bool scan_topic(struct pop_sources *s, struct scan *scan, const struct subscription *sub) {
    const struct topic_route *route =
        routes_peek(session_routes(s->session), slice_text(sub->topic));
    bool is_whole = route != NULL;
    for (size_t i = 0; route != NULL && i < route->route.broker_count; i++) {
        const struct route_broker *broker = &route->route.brokers[i];
        struct pop_source source = {sub, route, broker->name, route_broker_master(broker)};
        if (source.address == NULL)
            is_whole = false;
        else if ((broker->perm & PERM_READ) != 0 && broker->read_queues > 0)
            scan_source(s, scan, &source);
    }
    topic_route_release(route);
    return is_whole;
}

static void forget_unseen(struct pop_sources *s) {
    TABLE_FOR_EACH (item, &s->entries) {
        struct entry *entry = item->value;
        if (entry->scan != s->scan && entry->state != STATE_WATCHED)
            free(table_remove(&s->entries, item->key));
    }
}

static struct scan scan_all(struct pop_sources *s, struct subscription *const *subscriptions,
                            size_t count) {
    uint64_t now_ms = clock_monotonic_ms();
    struct scan scan = {.now_ms = now_ms, .wake_ms = now_ms + ROUTE_LOOK_MS};
    bool may_refresh = now_ms >= s->refresh_due_ms;
    s->scan++;
    for (size_t i = 0; i < count; i++) {
        if (scan_topic(s, &scan, subscriptions[i]) || !may_refresh) continue;
        refresh(s, subscriptions[i]->topic);
        s->refresh_due_ms = now_ms + ROUTE_REFRESH_MS;
    }
    forget_unseen(s);
    return scan;
}

bool pop_sources_next(struct pop_sources *s, struct subscription *const *subscriptions,
                      size_t count, uint64_t deadline_ms, struct pop_source *source) {
    pthread_mutex_lock(&s->lock);
    struct scan scan = scan_all(s, subscriptions, count);
    while (scan.best == NULL && scan.now_ms < deadline_ms) {
        condition_wait_until(&s->changed, &s->lock, MIN(scan.wake_ms, deadline_ms));
        scan = scan_all(s, subscriptions, count);
    }
    if (scan.best != NULL) scan.best->turn = s->scan;
    pthread_mutex_unlock(&s->lock);
    *source = scan.source;
    return scan.best != NULL;
}

static void entry_record(struct entry *entry, enum pop_outcome outcome) {
    if (outcome == POP_FOUND || entry->state == STATE_WATCHED) return;
    entry->state = outcome == POP_REFUSED ? STATE_POP : STATE_WATCH;
    entry->due_ms = outcome == POP_EMPTY ? entry->watch_ms + WATCH_PAUSE_MS
                                         : clock_monotonic_ms() + FAILURE_PAUSE_MS;
}

void pop_sources_report(struct pop_sources *s, struct pop_source *source,
                        enum pop_outcome outcome) {
    pthread_mutex_lock(&s->lock);
    entry_record(entry_of(s, source->subscription->topic, source->address), outcome);
    pthread_mutex_unlock(&s->lock);
    if (outcome == POP_UNAVAILABLE) refresh(s, source->subscription->topic);
    topic_route_release(source->route);
}
