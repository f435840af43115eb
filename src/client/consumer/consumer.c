/* Opening, starting and closing a consumer of any kind. Thread: the user's. */
#include <stdlib.h>

#include "client/consumer/base.h"
#include "client/trace/trace.h"
#include "common/base/clock.h"

enum { LOOK_BACK_DEFAULT_MS = 30 * 60 * 1000 };

static crk_consumer *consumer_new(const struct consumer_kind *kind, const crk_options *options) {
    crk_consumer *c = mem_alloc(sizeof *c);
    c->kind = kind;
    c->options = options_copy(options);
    c->broadcasting = c->options->message_model == MODEL_BROADCASTING;
    pthread_mutex_init(&c->lock, NULL);
    list_init(&c->holdings);
    struct base *b = c->base = mem_alloc(sizeof *b);
    b->consumer = c;
    pthread_mutex_init(&b->control, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&b->settled, &attributes);
    pthread_condattr_destroy(&attributes);
    rebalance_init(b);
    return c;
}

static void consumer_free(crk_consumer *c) {
    struct base *b = c->base;
    offset_file_close(b->file);
    crk_queues_free(b->assigned);
    table_free(&b->newest, NULL);
    pthread_cond_destroy(&b->settled);
    pthread_mutex_destroy(&b->control);
    free(b);
    TABLE_FOR_EACH (entry, &c->subscriptions) subscription_free(entry->value);
    table_free(&c->subscriptions, NULL);
    pthread_mutex_destroy(&c->lock);
    crk_options_free(c->options);
    free(c->group);
    free(c->retry_topic);
    free(c);
}

int consumer_open(const struct consumer_kind *kind, const char *name_servers, const char *group,
                  const crk_options *options, crk_consumer **out, crk_error *err) {
    if (out == NULL) return crk_fail(err, CRK_EINVAL, "`out` is NULL");
    *out = NULL;
    crk_consumer *c = consumer_new(kind, options);
    struct session_role role = membership_role(c);
    int status = session_open(name_servers, group, c->options, &role, &c->session, err);
    if (status != CRK_OK) {
        consumer_free(c);
        return status;
    }
    c->loop = session_loop(c->session);
    c->group = slice_dup(session_group(c->session));
    c->retry_topic = mem_printf("%s%s", RETRY_TOPIC_PREFIX, c->group);
    c->tracer =
        tracer_open(name_servers, c->options, (const char *)session_client_id(c->session).data);
    *out = c;
    return CRK_OK;
}

int consumer_check(crk_consumer *c, enum consumer_type type, crk_error *err) {
    static const char *const names[] = {"push", "poll", "POP"};
    if (c == NULL) return crk_fail(err, CRK_EINVAL, "the consumer is NULL");
    if (c->kind->type != type)
        return crk_fail(err, CRK_EINVAL, "this needs a %s consumer, not a %s consumer", names[type],
                        names[c->kind->type]);
    pthread_mutex_lock(&c->lock);
    bool started = c->phase >= CONSUMER_RUNNING;
    pthread_mutex_unlock(&c->lock);
    return started ? CRK_OK : crk_fail(err, CRK_EINVAL, "the consumer has not been started");
}

static void set_phase(crk_consumer *c, enum consumer_phase phase) {
    pthread_mutex_lock(&c->lock);
    c->phase = phase;
    pthread_mutex_unlock(&c->lock);
}

static bool await(crk_consumer *c, bool (*is_done)(const crk_consumer *c), uint64_t deadline_ms) {
    struct timespec until = {(time_t)(deadline_ms / 1000), (long)(deadline_ms % 1000) * 1000000};
    pthread_mutex_lock(&c->lock);
    while (!is_done(c) && pthread_cond_timedwait(&c->base->settled, &c->lock, &until) == 0) {
    }
    bool done = is_done(c);
    pthread_mutex_unlock(&c->lock);
    return done;
}

static bool has_no_errands(const crk_consumer *c) {
    return c->base->errands == 0;
}

void consumer_await_errands(crk_consumer *c) {
    await(c, has_no_errands, clock_monotonic_ms() + (uint64_t)c->options->request_timeout_ms);
}

/* All of a start that can fail, and none that a broker would remember. */
static int prepare(crk_consumer *c, crk_error *err) {
    size_t count;
    struct subscription **subscriptions = consumer_subscriptions(c, &count);
    int status = CRK_OK;
    for (size_t i = 0; i < count && status == CRK_OK; i++)
        status = topics_check(c, subscriptions[i], err);
    subscriptions_free(subscriptions, count);
    if (status != CRK_OK || !c->broadcasting || c->kind->type == CONSUMER_POP) return status;
    return offset_file_open(c->options->offset_directory, c->group, c->options->instance_name,
                            &c->base->file, err);
}

static void begin_running(void *context) {
    crk_consumer *c = context;
    int64_t from_ms = c->options->consume_from_ms;
    c->base->start_time_ms = from_ms >= 0 ? from_ms : clock_wall_ms() - LOOK_BACK_DEFAULT_MS;
    c->base->running = true;
    commits_begin(c);
    rebalance_now(c);
}

static int start(crk_consumer *c, crk_error *err) {
    if (c->phase != CONSUMER_OPEN)
        return crk_fail(err, CRK_EINVAL, "the consumer has been started already");
    int status = prepare(c, err);
    if (status != CRK_OK) return status;
    set_phase(c, CONSUMER_STARTING);
    if (c->kind->type == CONSUMER_PUSH && !c->broadcasting) topics_add_retry(c);
    if (c->kind->start != NULL) c->kind->start(c);
    /* Without a subscription it stays out of the group, where it would be given a share. A failed
     * heartbeat is logged, and repeated, unless it was denied: waiting cures no wrong secret. */
    if (c->subscriptions.count > 0 &&
        session_heartbeat_wait(c->session, err) == RESULT_NO_PERMISSION) {
        session_leave(c->session, (uint64_t)c->options->request_timeout_ms);
        return error_wrap(err, "group %s cannot start", c->group);
    }
    set_phase(c, CONSUMER_RUNNING);
    loop_call(c->loop, begin_running, c);
    consumer_await_errands(c);
    return CRK_OK;
}

crk_status crk_consumer_start(crk_consumer *consumer) {
    if (consumer == NULL) return status_invalid("the consumer is NULL");
    crk_error err;
    pthread_mutex_lock(&consumer->base->control);
    int status = start(consumer, &err);
    pthread_mutex_unlock(&consumer->base->control);
    return status_report(status, &err);
}

static void drop_all(void *context) {
    crk_consumer *c = context;
    c->base->running = false;
    c->base->releases_wait = true;
    timer_stop(&c->base->rebalance_timer);
    LIST_FOR_EACH (link, &c->holdings) reader_drop(reader_at(link));
}

/* Newest first: releasing a holding may release its successors, but never an earlier one. */
static void release_all(void *context) {
    crk_consumer *c = context;
    c->base->releases_wait = false;
    timer_stop(&c->base->commit_timer);
    for (struct list *link = c->holdings.previous, *before; link != &c->holdings; link = before) {
        before = link->previous;
        reader_at(link)->impatient = true;
        reader_advance(reader_at(link));
    }
}

static bool holds_nothing(const crk_consumer *c) {
    return list_is_empty(&c->holdings);
}

static uint64_t time_left_ms(uint64_t deadline_ms) {
    uint64_t now_ms = clock_monotonic_ms();
    return deadline_ms > now_ms ? deadline_ms - now_ms : 0;
}

/* Ends the session too, which fails the commits that are still under way. */
static int commit_and_leave(crk_consumer *c, uint64_t deadline_ms, crk_error *err) {
    loop_call(c->loop, release_all, c);
    bool in_time = await(c, holds_nothing, deadline_ms);
    session_leave(c->session, time_left_ms(deadline_ms));
    session_stop(c->session);
    session_free(c->session);
    CRK_ASSERT(holds_nothing(c));
    *err = c->base->close_failure;
    if (err->code != CRK_OK && !in_time)
        return crk_fail(err, CRK_ETIMEOUT, "group %s had no time to commit its offsets", c->group);
    return c->base->file != NULL ? offset_file_save(c->base->file, err) : err->code;
}

crk_status crk_consumer_close(crk_consumer *consumer, int64_t timeout_ms) {
    crk_consumer *c = consumer;
    if (c == NULL) return CRK_OK;
    uint64_t patience_ms = (uint64_t)MIN(MAX(timeout_ms, 0), INT32_MAX);
    pthread_mutex_lock(&c->base->control);
    set_phase(c, CONSUMER_CLOSING);
    pthread_mutex_unlock(&c->base->control);
    loop_call(c->loop, drop_all, c);
    if (c->kind->stop != NULL) c->kind->stop(c, clock_monotonic_ms() + patience_ms);
    /* However long the callbacks took, what they consumed is worth committing. */
    uint64_t deadline_ms = clock_monotonic_ms() + patience_ms;
    crk_error err;
    int status = commit_and_leave(c, deadline_ms, &err);
    tracer_close(c->tracer, (int64_t)time_left_ms(deadline_ms));
    if (c->kind->free != NULL) c->kind->free(c);
    consumer_free(c);
    return status_report(status, &err);
}
