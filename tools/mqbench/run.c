#include "run.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/protocol/json_writer.h"

enum { HEARTBEAT_INTERVAL_MS = 30000 };

static atomic_bool interrupted;

static int aim_at_slaves(struct run *run, int64_t id, crk_error *err) {
    for (size_t i = 0; i < run->queue_count; i++) {
        struct route_queue *queue = &run->queues[i];
        queue->address = route_broker_member(queue->broker, id);
        if (queue->address == NULL)
            return crk_fail(err, CRK_ENOTFOUND, "broker %s has no slave with the id %jd",
                            queue->broker->name, (intmax_t)id);
    }
    return CRK_OK;
}

int run_open(struct run *run, const struct options *options, crk_error *err) {
    run->options = options;
    run->subscription_version = clock_wall_ms();
    if (login_open(&options->login, &run->protection, err) != CRK_OK) return err->code;
    struct remoting_options remoting = {.name_servers = options->name_servers,
                                        .security = run->protection.security};
    int status = remoting_create(&remoting, &run->remoting, err);
    if (status != CRK_OK) return status;

    bool writes = options->command == COMMAND_PRODUCE;
    status = (writes ? route_fetch_for_send
                     : route_fetch)(run->remoting, slice_text(options->topic), &run->route, err);
    if (status != CRK_OK) return status;
    run->queues = (writes ? route_write_queues : route_read_queues)(&run->route, &run->queue_count);
    if (run->queue_count == 0)
        return crk_fail(err, CRK_ENOTFOUND, "topic %s has no %s queue", options->topic,
                        writes ? "writable" : "readable");
    return options->broker_id != 0 ? aim_at_slaves(run, options->broker_id, err) : CRK_OK;
}

void run_close(struct run *run) {
    remoting_free(run->remoting);
    protection_close(&run->protection);
    free(run->queues);
    route_free(&run->route);
}

static void write_consumer(const struct run *run, struct json_writer *w) {
    const char *sql = run->options->sql;
    json_add_text(w, "consumeType", "CONSUME_PASSIVELY");
    json_add_text(w, "messageModel", "CLUSTERING");
    json_add_text(w, "consumeFromWhere", "CONSUME_FROM_FIRST_OFFSET");
    json_begin_array(w, "subscriptionDataSet");
    json_begin_object(w, NULL);
    json_add_text(w, "topic", run->options->topic);
    json_add_text(w, "subString", sql != NULL ? sql : "*");
    json_add_text(w, "expressionType", sql != NULL ? "SQL92" : "TAG");
    json_add_int(w, "subVersion", run->subscription_version);
    json_end_object(w);
    json_end_array(w);
}

static void write_heartbeat(const struct run *run, size_t client, struct buf *out) {
    bool consumes = run->options->command == COMMAND_CONSUME;
    char *client_id = mem_printf("mqbench@%d#%zu", (int)getpid(), client);
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_add_text(&w, "clientID", client_id);
    json_begin_array(&w, consumes ? "consumerDataSet" : "producerDataSet");
    json_begin_object(&w, NULL);
    json_add_text(&w, "groupName", run->options->group);
    if (consumes) write_consumer(run, &w);
    json_end_object(&w);
    json_end_array(&w);
    json_end_object(&w);
    free(client_id);
}

/* Returns how many were sent. */
static size_t send_heartbeats(struct run *run, reply_callback *done) {
    /* The first one also dials, so a tight --timeout is not meant for it. */
    int64_t timeout_ms = MAX(run->options->timeout_ms, CALL_TIMEOUT_DEFAULT_MS);
    struct call call = {.code = REQ_HEART_BEAT, .timeout_ms = (uint64_t)timeout_ms};
    struct buf body = {0};
    size_t sent = 0;
    for (size_t i = 0; i < run->peer_count; i++) {
        if (run->peers[i] == NULL) continue;
        body.size = 0;
        write_heartbeat(run, i / run->route.broker_count, &body);
        call.body = buf_slice(&body);
        call_start(&call, run->peers[i], done, run);
        sent++;
    }
    buf_free(&body);
    timer_start(&run->heartbeat, remoting_loop(run->remoting), HEARTBEAT_INTERVAL_MS);
    return sent;
}

/* Later heartbeats are one-way: if one is lost, the load's own requests will show it. */
static void heartbeat_due(struct timer *timer) {
    send_heartbeats(CONTAINER_OF(timer, struct run, heartbeat), NULL);
}

static void greeted(void *context, const struct frame *reply, const crk_error *err) {
    struct run *run = context;
    if (reply == NULL)
        run->greeting_failure = *err;
    else if (reply->code != RESULT_OK)
        call_refused(reply, &run->greeting_failure);
    if (--run->greetings_left > 0) return;
    run->start_ns = clock_monotonic_ns();
    if (run->greeting_failure.code == CRK_OK)
        run->begin(run->context);
    else
        run_finish(run, run->start_ns);
}

static struct peer **peer_place(const struct run *run, size_t client,
                                const struct route_queue *queue) {
    size_t broker = (size_t)(queue->broker - run->route.brokers);
    return &run->peers[client * run->route.broker_count + broker];
}

void run_call(const struct run *run, size_t client, const struct route_queue *queue,
              struct frame_writer *w, int32_t code, reply_callback *done, void *context) {
    uint64_t timeout_ms = (uint64_t)run->options->timeout_ms;
    peer_call(*peer_place(run, client, queue), w, code, timeout_ms, done, context);
    frame_pose_as_java(w);
}

static void connect_all(void *context) {
    struct run *run = context;
    for (size_t i = 0; i < run->queue_count; i++) {
        const struct route_queue *queue = &run->queues[i];
        if (*peer_place(run, 0, queue) != NULL) continue;
        struct address address;
        if (address_parse(slice_text(queue->address), &address, &run->greeting_failure) != CRK_OK) {
            run_finish(run, run->start_ns);
            return;
        }
        for (size_t client = 0; client < (size_t)run->options->connections; client++) {
            struct peer *peer = peer_create(remoting_loop(run->remoting), &address, NULL);
            peer_secure(peer, &run->protection.security);
            *peer_place(run, client, queue) = peer;
        }
    }
    run->heartbeat.fire = heartbeat_due;
    run->greetings_left = send_heartbeats(run, greeted);
}

static void disconnect_all(void *context) {
    struct run *run = context;
    timer_stop(&run->heartbeat);
    for (size_t i = 0; i < run->peer_count; i++)
        if (run->peers[i] != NULL) peer_free(run->peers[i]);
}

int run_execute(struct run *run, void (*begin)(void *context), void *context, crk_error *err) {
    run->begin = begin;
    run->context = context;
    run->peer_count = (size_t)run->options->connections * run->route.broker_count;
    run->peers = mem_alloc(run->peer_count * sizeof *run->peers);
    int made = uv_sem_init(&run->finished, 0);
    CRK_ASSERT(made == 0);

    loop_call(remoting_loop(run->remoting), connect_all, run);
    uv_sem_wait(&run->finished);
    loop_call(remoting_loop(run->remoting), disconnect_all, run);

    uv_sem_destroy(&run->finished);
    free(run->peers);
    if (run->greeting_failure.code == CRK_OK) return CRK_OK;
    *err = run->greeting_failure;
    return error_wrap(err, "cannot join a broker");
}

void run_finish(struct run *run, uint64_t now_ns) {
    run->tally.elapsed_ns = now_ns - run->start_ns;
    uv_sem_post(&run->finished);
}

bool run_is_over(const struct run *run, uint64_t at_ns) {
    uint64_t duration_ns = (uint64_t)run->options->duration_ms * NS_PER_MS;
    return interrupted || (duration_ns > 0 && at_ns - run->start_ns >= duration_ns);
}

void run_interrupt(void) {
    interrupted = true;
}
