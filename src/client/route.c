#include "client/route.h"

#include <stdlib.h>

#include "common/protocol/names.h"

static int compare_members(const void *left, const void *right) {
    const struct route_member *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static int compare_brokers(const void *left, const void *right) {
    const struct route_broker *a = left, *b = right;
    return strcmp(a->name, b->name);
}

static int compare_name_with_broker(const void *name, const void *broker) {
    const struct route_broker *b = broker;
    return slice_compare(*(const struct slice *)name, slice_text(b->name));
}

int route_broker_parse(const struct json *data, struct route_broker *broker, crk_error *err) {
    *broker = (struct route_broker){0};
    struct slice name = json_text(json_get(data, "brokerName"));
    const struct json *addresses = json_get(data, "brokerAddrs");
    if (name.size == 0) return crk_fail(err, CRK_EPROTO, "a broker has no brokerName");
    if (addresses == NULL || addresses->type != JSON_OBJECT)
        return crk_fail(err, CRK_EPROTO, "broker %.*s has no brokerAddrs", SLICE_ARG(name));

    broker->name = slice_dup(name);
    broker->cluster = slice_dup(json_text(json_get(data, "cluster")));
    broker->members = mem_resize(NULL, json_count(addresses) + 1, sizeof *broker->members);
    JSON_FOR_EACH (entry, addresses) {
        int64_t id = json_int(entry->key, -1);
        if (id < 0 || entry->type != JSON_STRING) {
            route_broker_free(broker);
            return crk_fail(err, CRK_EPROTO, "broker %.*s has a malformed entry in brokerAddrs",
                            SLICE_ARG(name));
        }
        broker->members[broker->member_count++] = (struct route_member){id, slice_dup(entry->text)};
    }
    qsort(broker->members, broker->member_count, sizeof *broker->members, compare_members);
    return CRK_OK;
}

void route_broker_free(struct route_broker *broker) {
    for (size_t i = 0; i < broker->member_count; i++) free(broker->members[i].address);
    free(broker->members);
    free(broker->name);
    free(broker->cluster);
    *broker = (struct route_broker){0};
}

const char *route_broker_member(const struct route_broker *broker, int64_t id) {
    for (size_t i = 0; i < broker->member_count; i++)
        if (broker->members[i].id == id) return broker->members[i].address;
    return NULL;
}

const char *route_broker_master(const struct route_broker *broker) {
    return route_broker_member(broker, BROKER_ID_MASTER);
}

static int parse_brokers(const struct json *list, struct route *route, crk_error *err) {
    if (list == NULL) return crk_fail(err, CRK_EPROTO, "brokerDatas is missing");
    route->brokers = mem_resize(NULL, json_count(list) + 1, sizeof *route->brokers);
    JSON_FOR_EACH (data, list) {
        int status = route_broker_parse(data, &route->brokers[route->broker_count], err);
        if (status != CRK_OK) return status;
        route->broker_count++;
    }
    qsort(route->brokers, route->broker_count, sizeof *route->brokers, compare_brokers);
    return CRK_OK;
}

static int parse_queues(const struct json *list, struct route *route, crk_error *err) {
    int64_t reads_left = ROUTE_QUEUES_MAX, writes_left = ROUTE_QUEUES_MAX;
    JSON_FOR_EACH (data, list) {
        struct slice name = json_text(json_get(data, "brokerName"));
        struct route_broker *broker = bsearch(&name, route->brokers, route->broker_count,
                                              sizeof *broker, compare_name_with_broker);
        if (broker == NULL) continue; /* Nobody serves these queues. */
        int64_t reads = json_int(json_get(data, "readQueueNums"), -1);
        int64_t writes = json_int(json_get(data, "writeQueueNums"), -1);
        if (reads < 0 || writes < 0)
            return crk_fail(err, CRK_EPROTO, "broker %s has no valid queue counts", broker->name);
        if (reads > reads_left || writes > writes_left)
            return crk_fail(err, CRK_ELIMIT, "more than %d queues", ROUTE_QUEUES_MAX);
        reads_left -= reads;
        writes_left -= writes;
        broker->read_queues = (int32_t)reads;
        broker->write_queues = (int32_t)writes;
        broker->perm = (int32_t)(json_int(json_get(data, "perm"), 0) & INT32_MAX);
    }
    return CRK_OK;
}

int route_parse(struct slice body, struct route *route, crk_error *err) {
    *route = (struct route){0};
    struct json *root = NULL;
    int status = json_parse(body, &root, err);
    if (status == CRK_OK) status = parse_brokers(json_get(root, "brokerDatas"), route, err);
    if (status == CRK_OK) status = parse_queues(json_get(root, "queueDatas"), route, err);
    struct slice layout = json_text(json_get(root, "orderTopicConf"));
    if (layout.size > 0) route->order_layout = slice_dup(layout);
    json_free(root);
    if (status == CRK_OK) return CRK_OK;
    route_free(route);
    error_wrap(err, "bad route");
    return status;
}

void route_free(struct route *route) {
    for (size_t i = 0; i < route->broker_count; i++) route_broker_free(&route->brokers[i]);
    free(route->brokers);
    free(route->order_layout);
    *route = (struct route){0};
}

const struct route_broker *route_find_broker(const struct route *route, struct slice name) {
    if (route->broker_count == 0) return NULL;
    return bsearch(&name, route->brokers, route->broker_count, sizeof *route->brokers,
                   compare_name_with_broker);
}

void route_limit_to_auto_created(struct route *route) {
    for (size_t i = 0; i < route->broker_count; i++) {
        struct route_broker *broker = &route->brokers[i];
        broker->write_queues = MIN(broker->write_queues, ROUTE_AUTO_CREATED_QUEUES);
        broker->read_queues = broker->write_queues;
    }
}

static int32_t usable_queues(const struct route_broker *broker, int32_t perm) {
    if ((broker->perm & perm) == 0) return 0;
    if (perm == PERM_WRITE) return route_broker_master(broker) != NULL ? broker->write_queues : 0;
    return broker->member_count > 0 ? broker->read_queues : 0;
}

static struct route_queue *list_queues(const struct route *route, int32_t perm, size_t *count) {
    struct route_queue *queues = NULL;
    size_t capacity = 0;
    *count = 0;
    for (size_t i = 0; i < route->broker_count; i++) {
        const struct route_broker *broker = &route->brokers[i];
        for (int32_t id = 0; id < usable_queues(broker, perm); id++) {
            ARRAY_RESERVE(queues, capacity, *count + 1);
            queues[(*count)++] = (struct route_queue){broker, broker->members[0].address, id};
        }
    }
    return queues;
}

struct route_queue *route_write_queues(const struct route *route, size_t *count) {
    return list_queues(route, PERM_WRITE, count);
}

struct route_queue *route_read_queues(const struct route *route, size_t *count) {
    return list_queues(route, PERM_READ, count);
}

int route_fetch(struct remoting *r, struct slice topic, struct route *route, crk_error *err) {
    *route = (struct route){0};
    struct call_field fields[] = {CALL_TEXT("topic", topic)};
    struct call call = {.code = REQ_GET_ROUTEINFO_BY_TOPIC, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(r, NULL, &call, &reply, err);
    if (status == RESULT_TOPIC_NOT_EXIST)
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST,
                        "topic %.*s does not exist, or none of its brokers is running",
                        SLICE_ARG(topic));
    if (status == CRK_OK) status = route_parse(reply->body, route, err);
    free(reply);
    return status;
}

int route_fetch_for_send(struct remoting *r, struct slice topic, struct route *route,
                         crk_error *err) {
    int status = route_fetch(r, topic, route, err);
    if (status != RESULT_TOPIC_NOT_EXIST) return status;
    status = route_fetch(r, SLICE(AUTO_CREATE_TOPIC), route, err);
    if (status == RESULT_TOPIC_NOT_EXIST)
        return crk_fail(
            err, RESULT_TOPIC_NOT_EXIST,
            "topic %.*s does not exist, and no running broker has autoCreateTopicEnable",
            SLICE_ARG(topic));
    route_limit_to_auto_created(route);
    return status;
}
