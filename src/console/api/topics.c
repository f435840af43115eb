#include "admin/topics.h"

#include <stdlib.h>

#include "admin/clusters.h"
#include "admin/each_broker.h"
#include "admin/topic_status.h"
#include "common/base/log.h"
#include "common/protocol/names.h"
#include "console/api/handlers.h"

enum { CREATED_QUEUES_MAX = 1024 };

static void write_config(struct json_writer *w, const struct json *config) {
    struct slice type = json_text(json_get(json_get(config, "attributes"), "message.type"));
    json_begin_object(w, NULL);
    json_add(w, "topic", json_text(config->key));
    json_add_int(w, "queues", json_int(json_get(config, "readQueueNums"), 0));
    json_add_int(w, "perm", json_int(json_get(config, "perm"), 0));
    if (type.size > 0) json_add(w, "messageType", type);
    json_end_object(w);
}

/* One request to each broker, however many topics there are. */
static int add_broker_topics(struct remoting *r, const struct route_broker *broker,
                             const char *address, void *out, crk_error *err) {
    struct document configs;
    int status =
        document_fetch(r, address, &(struct call){.code = REQ_GET_ALL_TOPIC_CONFIG}, &configs, err);
    json_begin_object(out, NULL);
    json_add_text(out, "cluster", broker->cluster);
    json_add_text(out, "brokerName", broker->name);
    json_begin_array(out, "topics");
    JSON_FOR_EACH (config, json_get(configs.root, "topicConfigTable")) write_config(out, config);
    json_end_array(out);
    json_end_object(out);
    document_free(&configs);
    return status;
}

int api_list_topics(struct api_call *call, crk_error *err) {
    struct route brokers;
    int status = clusters_fetch_brokers(call->r, NULL, &brokers, err);
    if (status != CRK_OK) return status;
    json_begin_array(call->out, "brokers");
    api_tolerate(call, each_broker(call->r, &brokers, add_broker_topics, call->out, err), err);
    json_end_array(call->out);
    route_free(&brokers);
    return CRK_OK;
}

static void add_queues(struct api_call *call, struct slice topic, const struct route *route) {
    struct topic_status status = {0};
    crk_error err;
    api_tolerate(call, admin_topic_status(call->r, topic, route, &status, &err), &err);
    topic_status_write_json(&status, call->out);
    topic_status_free(&status);
}

static void add_readers(struct api_call *call, struct slice topic, const struct route *route) {
    struct names groups = {0};
    crk_error err;
    api_tolerate(call, admin_topic_groups(call->r, topic, route, &groups, &err), &err);
    json_begin_array(call->out, "groups");
    for (size_t i = 0; i < groups.count; i++) json_add_text(call->out, NULL, groups.items[i]);
    json_end_array(call->out);
    names_free(&groups);
}

int api_show_topic(struct api_call *call, crk_error *err) {
    struct slice topic;
    struct route route;
    int status = api_topic(call, &topic, err);
    if (status == CRK_OK) status = route_fetch(call->r, topic, &route, err);
    if (status == RESULT_TOPIC_NOT_EXIST)
        return crk_fail(err, CRK_ENOTFOUND, "no registered broker has the topic %.*s",
                        SLICE_ARG(topic));
    if (status != CRK_OK) return status;
    route_write_json(&route, call->out);
    add_queues(call, topic, &route);
    add_readers(call, topic, &route);
    route_free(&route);
    return CRK_OK;
}

static int read_spec(const struct api_call *call, struct topic_spec *spec, crk_error *err) {
    static const char *const types[][2] = {
        {"NORMAL", ""}, /* Brokers that know no types take it too. */
        {"FIFO", "+message.type=FIFO"},
        {"DELAY", "+message.type=DELAY"},
        {"TRANSACTION", "+message.type=TRANSACTION"},
    };
    int64_t queues;
    int status = api_topic(call, &spec->name, err);
    if (status == CRK_OK) status = api_number(call, "queues", 1, CREATED_QUEUES_MAX, &queues, err);
    if (status != CRK_OK) return status;
    spec->read_queues = spec->write_queues = (int32_t)queues;
    spec->perm = PERM_READ | PERM_WRITE;
    for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
        if (!slice_is(api_text(call, "type"), types[i][0])) continue;
        spec->attributes = slice_text(types[i][1]);
        return CRK_OK;
    }
    return crk_fail(err, CRK_EINVAL, "type must be NORMAL, FIFO, DELAY or TRANSACTION");
}

/* The brokers' request replaces a topic, and fewer queues would hide messages. */
static int refuse_existing(struct remoting *r, struct slice topic, crk_error *err) {
    struct route route;
    int status = route_fetch(r, topic, &route, err);
    if (status != CRK_OK) return status == RESULT_TOPIC_NOT_EXIST ? CRK_OK : status;
    route_free(&route);
    return crk_fail(err, CRK_EINVAL, "the topic %.*s exists; mqadmin updateTopic can change it",
                    SLICE_ARG(topic));
}

static int create_on(struct remoting *r, const struct route_broker *broker, const char *address,
                     void *context, crk_error *err) {
    const struct topic_spec *spec = context;
    if (route_broker_master(broker) == NULL) return crk_fail(err, CRK_EBUSY, "it has no master");
    int status = admin_topic_update(r, address, spec, err);
    if (status == CRK_OK)
        log_info("console: created topic %.*s on %s", SLICE_ARG(spec->name), broker->name);
    return status;
}

int api_create_topic(struct api_call *call, crk_error *err) {
    struct topic_spec spec = {0};
    struct slice cluster;
    int status = read_spec(call, &spec, err);
    if (status == CRK_OK) status = api_required(call, "cluster", &cluster, err);
    if (status == CRK_OK) status = refuse_existing(call->r, spec.name, err);
    if (status != CRK_OK) return status;
    struct route brokers;
    char *name = slice_dup(cluster);
    status = clusters_fetch_brokers(call->r, name, &brokers, err);
    if (status == CRK_OK) status = each_broker(call->r, &brokers, create_on, &spec, err);
    topic_spec_write_json(&spec, call->out);
    route_free(&brokers);
    free(name);
    return status;
}
