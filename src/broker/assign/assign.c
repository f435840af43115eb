#include "broker/assign/assign.h"

#include <stdlib.h>

#include "broker/assign/modes.h"
#include "broker/assign/route_cache.h"
#include "broker/assign/shares.h"
#include "broker/clients/clients.h"
#include "common/protocol/message_queue.h"
#include "common/protocol/names.h"

enum { ALL_QUEUES = -1 };

struct assign {
    struct modes *modes;
    struct clients *clients;
    struct route_cache *routes;
};

/* A request while it waits for the route. */
struct question {
    struct assign *assign;
    struct loop *loop;
    struct reply_to reply_to;
    struct slice topic, group, client_id;
    enum strategy strategy;
    bool broadcasting;
    uint8_t names[RETRY_TOPIC_NAME_MAX + GROUP_NAME_MAX + CLIENT_ID_MAX];
};

struct queue_run {
    struct slice broker_name;
    int32_t queues;
};

/* One for each broker on which the topic can be read, by name. */
struct queue_runs {
    struct queue_run *items;
    size_t count, capacity, queues;
};

struct assign *assign_create(const struct broker_config *config, struct loops *loops,
                             struct modes *modes, struct clients *clients) {
    struct assign *assign = mem_alloc(sizeof *assign);
    *assign = (struct assign){modes, clients, route_cache_create(config, loops)};
    return assign;
}

void assign_stop(struct assign *assign) {
    route_cache_stop(assign->routes);
}

void assign_free(struct assign *assign) {
    route_cache_free(assign->routes);
    free(assign);
}

static int compare_runs(const void *a, const void *b) {
    const struct queue_run *first = a, *second = b;
    return slice_compare(first->broker_name, second->broker_name);
}

static int read_runs(const struct json *route, struct queue_runs *runs, crk_error *err) {
    JSON_FOR_EACH (data, json_get(route, "queueDatas")) {
        int64_t queues = json_int(json_get(data, "readQueueNums"), 0);
        if (queues <= 0 || (json_int(json_get(data, "perm"), 0) & PERM_READ) == 0) continue;
        if ((size_t)queues > ASSIGN_QUEUES_MAX - runs->queues)
            return crk_fail(err, CRK_ELIMIT, "the topic has more than %d queues to assign",
                            ASSIGN_QUEUES_MAX);
        ARRAY_RESERVE(runs->items, runs->capacity, runs->count + 1);
        runs->items[runs->count++] =
            (struct queue_run){json_text(json_get(data, "brokerName")), (int32_t)queues};
        runs->queues += (size_t)queues;
    }
    if (runs->count > 0) qsort(runs->items, runs->count, sizeof *runs->items, compare_runs);
    return CRK_OK;
}

static void write_assignment(struct json_writer *w, struct message_queue queue, struct mode mode) {
    json_begin_object(w, NULL);
    message_queue_write(w, "messageQueue", &queue);
    json_add_text(w, "mode", mode_name(mode));
    json_end_object(w);
}

/* Writes nothing for a group with no member, which a client takes as "keep what you have". */
static void write_assignments(const struct question *q, const struct queue_runs *runs,
                              struct json_writer *w) {
    struct mode mode = modes_find(q->assign->modes, q->topic, q->group);
    struct share share = {.strategy = q->strategy, .queues = runs->queues, .consumers = 1};
    bool pops_everywhere = false;
    if (!q->broadcasting) {
        share.rank =
            clients_rank_consumer(q->assign->clients, q->group, q->client_id, &share.consumers);
        if (share.consumers == 0) return;
        share.neighbours = mode.pop ? (size_t)MAX(mode.share, 0) : 0;
        pops_everywhere =
            mode.pop && (share.neighbours == 0 || share.neighbours + 1 >= share.consumers);
    }
    json_begin_array(w, "messageQueueAssignments");
    for (size_t i = 0, number = 0; i < runs->count; i++) {
        struct message_queue queue = {q->topic, runs->items[i].broker_name, ALL_QUEUES};
        if (pops_everywhere) write_assignment(w, queue, mode);
        if (pops_everywhere || share.rank >= share.consumers) continue;
        for (queue.queue_id = 0; queue.queue_id < runs->items[i].queues; queue.queue_id++)
            if (share_includes(&share, number++)) write_assignment(w, queue, mode);
    }
    json_end_array(w);
}

static int write_answer(const struct question *q, struct slice route, struct buf *body,
                        crk_error *err) {
    struct json *root = NULL;
    struct queue_runs runs = {0};
    int status = route.size > 0 ? json_parse(route, &root, err) : CRK_OK;
    if (status == CRK_OK) status = read_runs(root, &runs, err);
    struct json_writer w = {.out = body};
    json_begin_object(&w, NULL);
    if (status == CRK_OK && root != NULL) write_assignments(q, &runs, &w);
    json_end_object(&w);
    free(runs.items);
    json_free(root);
    return status;
}

static void on_route(void *context, struct slice route, const crk_error *failure) {
    struct question *q = context;
    struct buf body = {0};
    crk_error err;
    if (failure == NULL && write_answer(q, route, &body, &err) == CRK_OK)
        reply_ok(q->loop, &q->reply_to, buf_slice(&body));
    else
        reply_error(q->loop, &q->reply_to, failure != NULL ? failure : &err);
    buf_free(&body);
    free(q);
}

static int read_strategy(struct slice name, struct question *q, crk_error *err) {
    q->strategy = slice_is(name, "AVG_BY_CIRCLE") ? STRATEGY_AVG_BY_CIRCLE : STRATEGY_AVG;
    if (q->broadcasting || q->strategy != STRATEGY_AVG || slice_is(name, "AVG")) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "strategyName \"%.*s\" is neither AVG nor AVG_BY_CIRCLE",
                    SLICE_ARG(name));
}

static int read_question(const struct json *body, struct question *q, crk_error *err) {
    q->topic = json_text(json_get(body, "topic"));
    q->group = json_text(json_get(body, "consumerGroup"));
    q->client_id = json_text(json_get(body, "clientId"));
    q->broadcasting = slice_is(json_text(json_get(body, "messageModel")), "BROADCASTING");
    if (name_check_topic(q->topic, err) != CRK_OK || name_check_group(q->group, err) != CRK_OK)
        return err->code;
    if (q->client_id.size == 0 || q->client_id.size > CLIENT_ID_MAX)
        return crk_fail(err, CRK_EINVAL, "clientId must have 1 to %d bytes", CLIENT_ID_MAX);
    uint8_t *room = q->names;
    slice_relocate(&q->topic, &room);
    slice_relocate(&q->group, &room);
    slice_relocate(&q->client_id, &room);
    return read_strategy(json_text(json_get(body, "strategyName")), q, err);
}

int assign_handle_query(void *service, struct request *request, crk_error *err) {
    struct question *q = mem_alloc(sizeof *q);
    *q = (struct question){.assign = service, .loop = request->loop, .reply_to = request->reply_to};
    struct json *body = NULL;
    int status = json_parse(request->frame->body, &body, err);
    if (status == CRK_OK) status = read_question(body, q, err);
    json_free(body);
    if (status == CRK_OK)
        route_cache_get(q->assign->routes, q->loop, q->topic, on_route, q);
    else
        free(q);
    return status;
}
