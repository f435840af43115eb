#include "admin/topics.h"

#include <stdlib.h>

#include "common/protocol/names.h"

#define ORDER_NAMESPACE SLICE("ORDER_TOPIC_CONFIG")

enum { SYS_FLAG_UNIT = 1, SYS_FLAG_HAS_UNIT_SUB = 2 };

int32_t topic_spec_sys_flag(const struct topic_spec *spec) {
    return (spec->unit ? SYS_FLAG_UNIT : 0) | (spec->has_unit_sub ? SYS_FLAG_HAS_UNIT_SUB : 0);
}

int admin_topic_update(struct remoting *r, const char *address, const struct topic_spec *spec,
                       crk_error *err) {
    int status = name_check_topic(spec->name, err);
    if (status != CRK_OK) return status;
    struct call_field fields[] = {
        CALL_TEXT("topic", spec->name),
        CALL_TEXT("defaultTopic", SLICE(AUTO_CREATE_TOPIC)),
        CALL_INT("readQueueNums", spec->read_queues),
        CALL_INT("writeQueueNums", spec->write_queues),
        CALL_INT("perm", spec->perm),
        CALL_TEXT("topicFilterType", SLICE("SINGLE_TAG")),
        CALL_INT("topicSysFlag", topic_spec_sys_flag(spec)),
        CALL_TEXT("order", slice_text(spec->order ? "true" : "false")),
        CALL_TEXT("attributes", spec->attributes),
    };
    struct call call = {.code = REQ_UPDATE_AND_CREATE_TOPIC, CALL_FIELDS(fields)};
    return remoting_ask(r, address, &call, NULL, err);
}

/* Producers number queues in the order of the entries, so an entry that exists keeps its place. */
static void set_order_entry(struct buf *conf, const char *broker, int32_t queues) {
    struct buf edited = {0};
    struct slice rest = buf_slice(conf), entry, name;
    bool replaced = false;
    while (slice_split(&rest, ';', &entry)) {
        struct slice fields = entry;
        if (!slice_split(&fields, ':', &name)) continue;
        if (slice_is(name, broker)) {
            buf_printf(&edited, "%s:%d;", broker, queues);
            replaced = true;
        } else {
            buf_printf(&edited, "%.*s;", SLICE_ARG(entry));
        }
    }
    if (!replaced) buf_printf(&edited, "%s:%d;", broker, queues);
    edited.size--;
    buf_free(conf);
    *conf = edited;
}

static int fetch_order(struct remoting *r, struct slice topic, struct buf *conf, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("namespace", ORDER_NAMESPACE), CALL_TEXT("key", topic)};
    struct call call = {.code = REQ_GET_KV_CONFIG, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(r, NULL, &call, &reply, err);
    if (status != CRK_OK) return status == RESULT_QUERY_NOT_FOUND ? CRK_OK : status;
    buf_add(conf, frame_field(reply, "value"));
    free(reply);
    return CRK_OK;
}

/* NameServers share nothing, so each is told, even after one has failed. */
static int tell_name_servers(struct remoting *r, const struct call *call, crk_error *err) {
    if (remoting_name_server_count(r) == 0) return remoting_ask(r, NULL, call, NULL, err);
    int status = CRK_OK;
    for (size_t i = 0; i < remoting_name_server_count(r); i++) {
        crk_error failure;
        if (remoting_ask(r, remoting_name_server(r, i), call, NULL, &failure) == CRK_OK) continue;
        *err = failure;
        status = error_wrap(err, "NameServer %s was not updated", remoting_name_server(r, i));
    }
    return status;
}

int admin_topic_set_order(struct remoting *r, const struct topic_spec *spec,
                          const struct route_broker *brokers, size_t count, bool keep_others,
                          struct buf *conf, crk_error *err) {
    int status = keep_others ? fetch_order(r, spec->name, conf, err) : CRK_OK;
    if (status != CRK_OK) return status;
    for (size_t i = 0; i < count; i++) set_order_entry(conf, brokers[i].name, spec->write_queues);
    struct call_field fields[] = {CALL_TEXT("namespace", ORDER_NAMESPACE),
                                  CALL_TEXT("key", spec->name),
                                  CALL_TEXT("value", buf_slice(conf))};
    struct call call = {.code = REQ_PUT_KV_CONFIG, CALL_FIELDS(fields)};
    return tell_name_servers(r, &call, err);
}

int admin_topic_list(struct remoting *r, struct names *topics, crk_error *err) {
    struct call call = {.code = REQ_GET_ALL_TOPIC_LIST_FROM_NAMESERVER};
    return names_fetch(r, NULL, &call, "topicList", topics, err);
}

int admin_topic_groups(struct remoting *r, struct slice topic, const struct route *route,
                       struct names *groups, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", topic)};
    struct call call = {.code = REQ_QUERY_TOPIC_CONSUME_BY_WHO, CALL_FIELDS(fields)};
    for (size_t i = 0; i < route->broker_count; i++) {
        const struct route_broker *broker = &route->brokers[i];
        if (broker->member_count == 0) continue;
        if (names_fetch(r, broker->members[0].address, &call, "groupList", groups, err) != CRK_OK)
            return error_wrap(err, "broker %s", broker->name);
    }
    return CRK_OK;
}
