#include "node.h"

#include "broker/duties.h"

#include <stdarg.h>

struct loops *client;
atomic_int connections_lost;

static void on_request(void *context, struct conn *conn, const struct frame *frame) {
    dispatcher_handle(((struct node *)context)->dispatcher, conn, frame);
}

static void on_closed(void *context, struct conn *conn) {
    connections_lost++;
    services_connection_closed(((struct node *)context)->services, conn);
}

void set(struct node *n, const char *key, const char *value) {
    crk_error err;
    const struct setting *setting = settings_find(&broker_schema, slice_text(key));
    assert_ok(setting_set(setting, n->config, slice_text(value), &err), &err);
}

void open_store(struct node *n, bool copying) {
    snprintf(n->root, sizeof n->root, "/tmp/crocket-roles-XXXXXX");
    assert_non_null(mkdtemp(n->root));
    n->config = settings_create(&broker_schema);
    set(n, "storePathRootDir", n->root);
    set(n, "namesrvAddr", "");
    set(n, "brokerIP1", "127.0.0.1");
    set(n, "brokerIP2", "127.0.0.1");
    set(n, "bindAddress", "127.0.0.1");
    n->config->listen_port = -1; /* Makes the replication port 0, which is any free one. */
    n->config->disk_force_percent = 100;
    n->config->disk_full_percent = 100;
    n->levels = delay_levels_of(n->config->delay_levels);
    struct store_options options = {.root = n->root,
                                    .segment_size = MIB,
                                    .queue_file_size = n->config->queue_file_size,
                                    .flush_interval_ms = n->config->flush_interval_ms,
                                    .delays_ms = n->levels.delay_ms,
                                    .delay_count = (size_t)n->levels.count,
                                    .copying = copying,
                                    .confirming = n->confirming};
    crk_error err;
    assert_ok(store_open(&options, &n->store, &err), &err);
}

void start_node(struct node *n) {
    crk_error err;
    assert_ok(loops_create(2, &n->loops, &err), &err);
    struct server_options options = {
        .bind_host = "127.0.0.1",
        .handlers = {.request = on_request, .closed = on_closed, .context = n}};
    n->server = server_create(n->loops, &options);
    char *path = mem_printf("%s/socket", n->root);
    assert_ok(server_listen_local(n->server, path, 0600, &err), &err);
    n->peer = peer_create_local(loops_at(client, 0), path, NULL);
    free(path);
    n->services = services_create(n->config, n->store, n->loops);
    n->dispatcher = dispatcher_create(n->services);
    assert_ok(services_start(n->services, PURPOSE_SERVE, &err), &err);
    loops_start(n->loops);
}

void stop_node(struct node *n) {
    crk_error err;
    server_stop_reading(n->server);
    assert_ok(services_stop(n->services, &err), &err);
    loops_stop(n->loops);
    store_observe(n->store, NULL);
    server_free(n->server);
    loops_free(n->loops);
    services_free(n->services);
    free(n->dispatcher);
    assert_ok(store_close(n->store, &err), &err);
    settings_free(&broker_schema, n->config);
    assert_ok(file_remove_tree(n->root, &err), &err);
}

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct exchange *x = context;
    x->result = reply != NULL ? reply->code : err->code;
    struct host host;
    if (reply != NULL && message_id_parse(frame_field(reply, "msgId"), &host, &x->log_offset))
        slice_to_i64(frame_field(reply, "queueOffset"), &x->queue_offset);
    struct slice handle = reply != NULL ? frame_field(reply, "recallHandle") : SLICE_NONE;
    if (handle.size > 0)
        snprintf(x->recall_handle, sizeof x->recall_handle, "%.*s", SLICE_ARG(handle));
    x->answered = true;
}

static void write_request(void *context) {
    struct exchange *x = context;
    struct frame_writer w;
    peer_call(x->node->peer, &w, x->code, PATIENCE_MS, on_reply, x);
    frame_add_text(&w, "topic", TOPIC);
    char *rest = x->fields;
    for (char *key; (key = strsep(&rest, "=")) != NULL;)
        frame_add_text(&w, key, strsep(&rest, " "));
    frame_body(&w);
    buf_add_text(w.out, "body");
    frame_end(&w, 0);
}

struct exchange *begin(struct exchange *x, struct node *n, int32_t code, const char *format, ...) {
    *x = (struct exchange){.node = n, .code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(x->fields, sizeof x->fields, format, arguments);
    va_end(arguments);
    loop_call(loops_at(client, 0), write_request, x);
    return x;
}

void let_run(struct node *n) {
    if (n->has_majority) store_confirm(n->store, store_appended_offset(n->store));
    uv_sleep(1);
}

int32_t await(struct exchange *x) {
    while (!x->answered) let_run(x->node); /* The call has a time-out. */
    return x->result;
}

struct exchange *begin_send(struct exchange *x, struct node *n, int queue, const char *properties) {
    return begin(x, n, REQ_SEND_MESSAGE, "queueId=%d sysFlag=%d properties=%s", queue,
                 queue == QUEUE_COMMITTED ? SYS_FLAG_PREPARED : 0, properties);
}

int32_t send_to(struct node *n, int queue, const char *properties) {
    struct exchange x;
    return await(begin_send(&x, n, queue, properties));
}

struct exchange *begin_pop(struct exchange *x, struct node *n, const char *group, int queue,
                           int invisible_ms, int poll_ms) {
    return begin(x, n, REQ_POP_MESSAGE,
                 "consumerGroup=%s queueId=%d maxMsgNums=1 invisibleTime=%d pollTime=%d order=%s",
                 group, queue, invisible_ms, poll_ms, queue == QUEUE_ORDERED ? "true" : "false");
}

int32_t commit(struct node *n, const struct exchange *half) {
    struct exchange x;
    return await(begin(&x, n, REQ_END_TRANSACTION,
                       "producerGroup=p tranStateTableOffset=%jd commitLogOffset=%jd "
                       "commitOrRollback=%d",
                       (intmax_t)half->queue_offset, (intmax_t)half->log_offset, SYS_FLAG_COMMIT));
}

/* Takes the steps of a failover group that has appointed this member. */
void lead(struct node *n) {
    struct group_duties duties = duties_for_group(n->services);
    crk_error err;
    duties.rest(duties.context);
    if (store_is_copy(n->services->store))
        assert_ok(store_begin_writing(n->services->store, &err), &err);
    assert_ok(duties.lead(duties.context, &err), &err);
    role_set_may_write(n->services->role, true);
    role_set_claim(n->services->role, (struct claim){.broker_id = MASTER_BROKER_ID});
}

void follow(struct node *n) {
    crk_error err;
    assert_ok(services_follow(n->services, SLAVE_ID, &err), &err);
    assert_int_equal(role_broker_id(n->services->role), SLAVE_ID);
}

void seed(struct node *from, struct node *to) {
    struct buf bytes = {0};
    crk_error err;
    store_make_seed(from->store, &bytes);
    assert_ok(store_take_seed(to->store, buf_slice(&bytes), &err), &err);
    buf_free(&bytes);
}

void copy_log(struct node *from, struct node *to) {
    struct store_feed *feed = store_feed_create(from->store);
    for (int64_t at;
         (at = store_appended_offset(to->store)) < store_appended_offset(from->store);) {
        struct log_extent extent;
        size_t taken;
        crk_error err;
        assert_ok(store_feed_records(feed, at, MIB, &extent, &err), &err);
        int status = store_copy(to->store, at, extent.bytes, &taken, &err);
        if (status != CRK_EBUSY) assert_ok(status, &err);
    }
    store_feed_free(feed);
}

int64_t length_of(struct node *n, const char *topic, int queue) {
    return queue_max_offset(store_find_queue(n->store, slice_text(topic), queue));
}

void await_length(struct node *n, const char *topic, int queue, int64_t length) {
    uint64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
    while (length_of(n, topic, queue) < length && clock_monotonic_ms() < deadline_ms) let_run(n);
    assert_int_equal(length_of(n, topic, queue), length);
}

int64_t leave_pending(struct node *n, int term, struct exchange *half) {
    char group[16], timer[32];
    snprintf(group, sizeof group, "g%d", term);
    snprintf(timer, sizeof timer, "TIMER_DELAY_MS\1%d", DUE_MS);
    struct exchange x;
    assert_int_equal(send_to(n, QUEUE_DELAYED, "DELAY\0011"), RESULT_OK);
    assert_int_equal(send_to(n, QUEUE_TIMED, timer), RESULT_OK);
    assert_int_equal(await(begin_send(half, n, QUEUE_COMMITTED, "TRAN_MSG\1true\2PGROUP\1p")),
                     RESULT_OK);
    assert_int_equal(send_to(n, QUEUE_POPPED, ""), RESULT_OK);
    assert_int_equal(await(begin_pop(&x, n, group, QUEUE_POPPED, DUE_MS, 0)), RESULT_OK);
    return clock_wall_ms() + DUE_MS;
}
