#include "client/producer/transaction_checks.h"

#include <stdlib.h>

#include "client/producer/transaction_verdict.h"
#include "client/trace/trace.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "common/protocol/properties.h"

#define HALF_TOPIC SLICE("RMQ_SYS_TRANS_HALF_TOPIC")

enum { WAITING_COUNT_MAX = 2000, WAITING_BYTES_MAX = 64 * MIB };

struct checks {
    struct session *session;
    const crk_options *options;
    struct tracer *tracer;
    struct task greeting;

    pthread_mutex_t lock;
    struct worker *worker; /* NULL once it stops. */
    struct table held;     /* The ids of messages being executed or checked, or waiting to be. */
    size_t waiting_bytes;
};

struct check {
    struct task task;
    struct checks *checks;
    struct frame *frame; /* Holds the next two. */
    struct record record;
    struct half half;
    char *address;
};

static _Thread_local const struct checks *calling_back;

/* Brokers ask only producers that they know. One that takes over from a crashed process may have
 * nothing to send, so it follows a topic that every broker has. */
static void greet_brokers(struct task *task) {
    struct checks *c = CONTAINER_OF(task, struct checks, greeting);
    routes_refresh(session_routes(c->session), HALF_TOPIC, NULL);
}

int checks_start(struct session *session, const crk_options *options, struct tracer *tracer,
                 struct checks **checks, crk_error *err) {
    if (options->check == NULL) return CRK_OK;
    sigset_t previous = signals_block();
    struct worker *worker = worker_try_start("crk-check", WAITING_COUNT_MAX);
    signals_restore(&previous);
    if (worker == NULL) return crk_fail(err, CRK_EBUSY, "cannot start a thread for the checker");
    struct checks *c = mem_alloc(sizeof *c);
    *c = (struct checks){
        .session = session, .options = options, .tracer = tracer, .greeting.run = greet_brokers};
    pthread_mutex_init(&c->lock, NULL);
    c->worker = worker;
    *checks = c;
    return CRK_OK;
}

void checks_invite(struct checks *c) {
    if (c != NULL) loop_post(session_loop(c->session), &c->greeting);
}

void checks_stop(struct checks *c) {
    if (c == NULL) return;
    pthread_mutex_lock(&c->lock);
    struct worker *worker = c->worker;
    c->worker = NULL;
    pthread_mutex_unlock(&c->lock);
    worker_stop(worker);
}

void checks_free(struct checks *c) {
    if (c == NULL) return;
    table_free(&c->held, NULL);
    pthread_mutex_destroy(&c->lock);
    free(c);
}

bool checks_is_calling_back(const struct checks *c) {
    return c != NULL && c == calling_back;
}

void checks_hold(struct checks *c, struct slice id) {
    pthread_mutex_lock(&c->lock);
    table_put(&c->held, id, c);
    pthread_mutex_unlock(&c->lock);
}

void checks_release(struct checks *c, struct slice id) {
    pthread_mutex_lock(&c->lock);
    table_remove(&c->held, id);
    pthread_mutex_unlock(&c->lock);
}

static void check_free(struct check *check) {
    free(check->address);
    free(check->frame);
    free(check);
}

static void answer(struct checks *c, const struct check *check) {
    struct message_source source = {session_namespace(c->session), check->half.broker_name,
                                    (size_t)c->options->unpacked_size_max};
    crk_message *message;
    crk_error err;
    if (message_from_record(&check->record, &source, &message, &err) != CRK_OK) {
        log_limited(LOG_LEVEL_ERROR, "cannot answer the check of a transaction: %s", err.message);
        return;
    }
    calling_back = c;
    crk_verdict verdict = c->options->check(c->options->check_context, message);
    verdict_send(c->session, &check->half, verdict);
    trace_verdict(c->tracer, session_group(c->session), message, check->address, verdict, true);
    crk_message_free(message);
}

static void run_check(struct task *task) {
    struct check *check = CONTAINER_OF(task, struct check, task);
    struct checks *c = check->checks;
    pthread_mutex_lock(&c->lock);
    bool is_stopping = c->worker == NULL;
    c->waiting_bytes -= check->frame->body.size;
    pthread_mutex_unlock(&c->lock);
    if (!is_stopping) answer(c, check);
    checks_release(c, check->half.id);
    check_free(check);
}

static int check_parse(struct check *check, struct slice group, crk_error *err) {
    struct args a = {check->frame, err, CRK_OK};
    struct half *half = &check->half;
    half->queue_offset = args_int(&a, "tranStateTableOffset", 0, INT64_MAX);
    half->log_offset = args_int(&a, "commitLogOffset", 0, INT64_MAX);
    if (a.status != CRK_OK || record_decode(check->frame->body, &check->record, err) != CRK_OK)
        return err->code;
    struct slice properties = check->record.properties, name = frame_field(check->frame, "bname");
    if (!slice_equal(properties_get(properties, SLICE("PGROUP")), group))
        return crk_fail(err, CRK_EINVAL, "the message is of another group");
    half->topic = check->record.topic;
    half->broker_name = name.data != NULL ? name : SLICE("");
    half->id = properties_get(properties, PROPERTY_UNIQUE_KEY);
    if (half->id.size == 0) half->id = args_text(&a, "msgId");
    return a.status;
}

/* On CRK_OK the check is no longer the caller's. */
static int submit(struct checks *c, struct check *check, crk_error *err) {
    int status = CRK_OK;
    size_t size = check->frame->body.size;
    pthread_mutex_lock(&c->lock);
    if (c->worker == NULL || table_get(&c->held, check->half.id) != NULL) {
        check_free(check);
    } else if (c->waiting_bytes + size <= WAITING_BYTES_MAX &&
               worker_submit(c->worker, &check->task)) {
        table_put(&c->held, check->half.id, c); /* The worker begins by taking the lock. */
        c->waiting_bytes += size;
    } else {
        status = crk_fail(err, CRK_EBUSY, "%d checks or %d MiB of them wait already",
                          WAITING_COUNT_MAX, WAITING_BYTES_MAX / MIB);
    }
    pthread_mutex_unlock(&c->lock);
    return status;
}

static int take(struct checks *c, struct request *request, crk_error *err) {
    if (c == NULL) return crk_fail(err, CRK_EINVAL, "this member of the group has no checker");
    struct check *check = mem_alloc(sizeof *check);
    *check = (struct check){.task.run = run_check,
                            .checks = c,
                            .frame = frame_clone(request->frame),
                            .address = mem_strdup(conn_name(request->conn))};
    check->half = (struct half){.address = check->address, .conn = request->reply_to.conn};
    int status = check_parse(check, session_group(c->session), err);
    if (status == CRK_OK) status = submit(c, check, err);
    if (status != CRK_OK) check_free(check);
    return status;
}

/* Checks are one-way, so a failure shows only in the log. */
int checks_take(struct checks *c, struct request *request, crk_error *err) {
    int status = take(c, request, err);
    if (status == CRK_OK)
        reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    else
        log_limited(LOG_LEVEL_WARN, "cannot answer a check of a transaction by %s: %s",
                    conn_name(request->conn), err->message);
    return status;
}
