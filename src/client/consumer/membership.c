/* What a consumer tells brokers about itself, and what it does when they ask something of it. */
#include "client/consumer/base.h"
#include "common/base/log.h"

void errand_begin(crk_consumer *c) {
    pthread_mutex_lock(&c->lock);
    c->base->errands++;
    pthread_mutex_unlock(&c->lock);
}

void errand_end(crk_consumer *c) {
    pthread_mutex_lock(&c->lock);
    if (--c->base->errands == 0) pthread_cond_broadcast(&c->base->settled);
    pthread_mutex_unlock(&c->lock);
}

static void describe(void *context, struct json_writer *w) {
    static const char *const types[] = {[CONSUMER_PUSH] = "CONSUME_PASSIVELY",
                                        [CONSUMER_POLL] = "CONSUME_ACTIVELY",
                                        [CONSUMER_POP] = "CONSUME_POP"};
    static const char *const starts[] = {[FROM_LAST_OFFSET] = "CONSUME_FROM_LAST_OFFSET",
                                         [FROM_FIRST_OFFSET] = "CONSUME_FROM_FIRST_OFFSET",
                                         [FROM_TIMESTAMP] = "CONSUME_FROM_TIMESTAMP"};
    const crk_consumer *c = context;
    json_add_text(w, "consumeFromWhere", starts[c->options->consume_from]);
    json_add_text(w, "consumeType", types[c->kind->type]);
    json_add_text(w, "messageModel", c->broadcasting ? "BROADCASTING" : "CLUSTERING");
    json_begin_array(w, "subscriptionDataSet");
    TABLE_FOR_EACH (entry, &c->subscriptions) subscription_write(w, NULL, entry->value);
    json_end_array(w);
    json_add_bool(w, "unitMode", false);
}

/* The table is a map keyed by queues, or a list if the reset was asked for in C++. */
static void reset_queue(crk_consumer *c, const struct json *row) {
    struct message_queue name;
    crk_error err;
    int64_t offset = json_int(row->key != NULL ? row : json_get(row, "offset"), OFFSET_UNKNOWN);
    if (offset < 0 || message_queue_read(row->key != NULL ? row->key : row, &name, &err) != CRK_OK)
        return;
    struct reader *r = reader_find(c, &name);
    if (r == NULL) return;
    log_info("group %s is reset to offset %jd in queue %d of %s on %s", c->group, (intmax_t)offset,
             r->queue.id, r->topic, r->queue.broker);
    reader_move(r, offset, true);
}

static int handle_reset(crk_consumer *c, struct request *request, crk_error *err) {
    struct json *root;
    if (json_parse(request->frame->body, &root, err) != CRK_OK) return err->code;
    JSON_FOR_EACH (row, json_get(root, "offsetTable")) reset_queue(c, row);
    json_free(root);
    reply_ok(c->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}

static void write_offsets(crk_consumer *c, struct slice topic, struct json_writer *w) {
    pthread_mutex_lock(&c->lock);
    LIST_FOR_EACH (link, &c->holdings) {
        const struct holding *h = &reader_at(link)->holding;
        int64_t offset = holding_position(h);
        if (h->dropped || offset < 0 || (topic.size > 0 && !slice_equal(topic, h->name.topic)))
            continue;
        message_queue_write_key(w, &h->name);
        json_add_int(w, NULL, offset);
    }
    pthread_mutex_unlock(&c->lock);
}

static int handle_status(crk_consumer *c, struct request *request) {
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_add_raw(&w, "consumerTable", SLICE("{}"));
    json_begin_object(&w, "messageQueueTable");
    write_offsets(c, frame_field(request->frame, "topic"), &w);
    json_end_object(&w);
    json_end_object(&w);
    reply_ok(c->loop, &request->reply_to, buf_slice(&body));
    buf_free(&body);
    return CRK_OK;
}

/* Committing first spares a queue's next owner from repeating what was consumed here. */
static int handle_notice(crk_consumer *c, struct request *request) {
    if (c->base->running) commit_changed(c);
    rebalance_now(c);
    reply_ok(c->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}

static int handle(void *context, struct request *request, crk_error *err) {
    crk_consumer *c = context;
    switch (request->frame->code) {
    case REQ_NOTIFY_CONSUMER_IDS_CHANGED: return handle_notice(c, request);
    case REQ_RESET_CONSUMER_CLIENT_OFFSET: return handle_reset(c, request, err);
    case REQ_GET_CONSUMER_STATUS_FROM_CLIENT: return handle_status(c, request);
    default:
        if (!c->base->running || c->kind->request == NULL) return CRK_ENOTSUP;
        return c->kind->request(c, request, err);
    }
}

static void on_route_changed(void *context, const struct topic_route *route) {
    crk_consumer *c = context;
    LIST_FOR_EACH (link, &c->holdings) {
        struct reader *r = reader_at(link);
        if (!slice_equal(r->holding.name.topic, route->topic)) continue;
        r->stored = OFFSET_UNKNOWN;
        fetch_follow_route(r);
    }
    c->base->failed_rounds = c->base->silent_rounds = 0;
    rebalance_now(c);
}

/* The broker may have restarted, without the latest offsets, or have just made the retry topic. */
static void on_joined(void *context, const char *address) {
    (void)address;
    crk_consumer *c = context;
    LIST_FOR_EACH (link, &c->holdings) reader_at(link)->stored = OFFSET_UNKNOWN;
    if (table_get(&c->subscriptions, slice_text(c->retry_topic)) != NULL)
        routes_refresh(session_routes(c->session), slice_text(c->retry_topic), NULL);
    c->base->failed_rounds = 0;
    rebalance_now(c);
}

struct session_role membership_role(crk_consumer *c) {
    return (struct session_role){.kind = SESSION_CONSUMER,
                                 .describe = describe,
                                 .request = handle,
                                 .route_changed = on_route_changed,
                                 .joined = on_joined,
                                 .context = c};
}
