#include "admin/clusters.h"

#include <stdlib.h>

#include "common/base/nearest.h"

static int compare_brokers(const void *left, const void *right) {
    const struct route_broker *a = left, *b = right;
    return strcmp(a->name, b->name);
}

static int fail_unknown_cluster(const struct json *root, const char *cluster, crk_error *err) {
    struct nearest nearest = {.typed = slice_text(cluster)};
    JSON_FOR_EACH (known, json_get(root, "clusterAddrTable"))
        nearest_offer(&nearest, json_text(known->key));
    if (nearest.best.data == NULL)
        return crk_fail(err, CRK_ENOTFOUND, "no broker of cluster %s is registered", cluster);
    return crk_fail(err, CRK_ENOTFOUND, "no broker of cluster %s is registered; did you mean %.*s?",
                    cluster, SLICE_ARG(nearest.best));
}

static int parse_brokers(const struct json *root, const char *cluster, struct route *brokers,
                         crk_error *err) {
    const struct json *table = json_get(root, "brokerAddrTable");
    brokers->brokers = mem_resize(NULL, json_count(table) + 1, sizeof *brokers->brokers);
    JSON_FOR_EACH (data, table) {
        if (cluster != NULL && !slice_is(json_text(json_get(data, "cluster")), cluster)) continue;
        int status = route_broker_parse(data, &brokers->brokers[brokers->broker_count], err);
        if (status != CRK_OK) return status;
        brokers->broker_count++;
    }
    if (cluster != NULL && brokers->broker_count == 0)
        return fail_unknown_cluster(root, cluster, err);
    qsort(brokers->brokers, brokers->broker_count, sizeof *brokers->brokers, compare_brokers);
    return CRK_OK;
}

int clusters_fetch_brokers(struct remoting *r, const char *cluster, struct route *brokers,
                           crk_error *err) {
    *brokers = (struct route){0};
    struct document info;
    struct call call = {.code = REQ_GET_BROKER_CLUSTER_INFO};
    int status = document_fetch(r, NULL, &call, &info, err);
    if (status == CRK_OK) status = parse_brokers(info.root, cluster, brokers, err);
    document_free(&info);
    if (status != CRK_OK) route_free(brokers);
    return status;
}

const struct route_broker *clusters_broker_at(const struct route *brokers, const char *address) {
    for (size_t i = 0; i < brokers->broker_count; i++) {
        const struct route_broker *broker = &brokers->brokers[i];
        for (size_t m = 0; m < broker->member_count; m++)
            if (strcmp(broker->members[m].address, address) == 0) return broker;
    }
    return NULL;
}

int clusters_fetch_status(struct remoting *r, const char *address, struct document *status,
                          crk_error *err) {
    struct call call = {.code = REQ_GET_BROKER_RUNTIME_INFO};
    return document_fetch(r, address, &call, status, err);
}

struct slice status_text(const struct document *status, const char *key) {
    return json_text(json_get(json_get(status->root, "table"), key));
}

double status_number(const struct document *status, const char *key) {
    char *text = slice_dup(status_text(status, key));
    double number = strtod(text, NULL);
    free(text);
    return number;
}

int clusters_check_any_broker(struct remoting *r, crk_error *err) {
    struct route brokers = {0};
    int status = clusters_fetch_brokers(r, NULL, &brokers, err);
    if (status == CRK_OK && brokers.broker_count == 0)
        status = crk_fail(err, CRK_ENOTFOUND, "no broker is registered with the NameServer");
    route_free(&brokers);
    return status;
}
