#include "admin/topics.h"

#include "admin/document.h"
#include "admin/kv.h"
#include "common/protocol/names.h"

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

int admin_topic_set_order(struct remoting *r, const struct topic_spec *spec,
                          const struct route_broker *brokers, size_t count, bool keep_others,
                          struct buf *conf, crk_error *err) {
    int status = keep_others ? admin_kv_get(r, KV_ORDER_SPACE, spec->name, conf, err) : CRK_OK;
    if (status != CRK_OK && status != RESULT_QUERY_NOT_FOUND) return status;
    for (size_t i = 0; i < count; i++) set_order_entry(conf, brokers[i].name, spec->write_queues);
    return admin_kv_put(r, KV_ORDER_SPACE, spec->name, buf_slice(conf), err);
}

static void read_spec(const struct json *config, struct topic_spec *spec) {
    int64_t sys_flag = json_int(json_get(config, "topicSysFlag"), 0);
    spec->read_queues = (int32_t)json_int(json_get(config, "readQueueNums"), 0);
    spec->write_queues = (int32_t)json_int(json_get(config, "writeQueueNums"), 0);
    spec->perm = (int32_t)json_int(json_get(config, "perm"), 0);
    spec->order = json_bool(json_get(config, "order"), false);
    spec->unit = (sys_flag & SYS_FLAG_UNIT) != 0;
    spec->has_unit_sub = (sys_flag & SYS_FLAG_HAS_UNIT_SUB) != 0;
}

int admin_topic_config(struct remoting *r, const char *address, const char *topic,
                       struct topic_spec *spec, crk_error *err) {
    *spec = (struct topic_spec){.name = slice_text(topic)};
    struct call_field fields[] = {CALL_TEXT("topic", spec->name)};
    struct call call = {.code = REQ_GET_TOPIC_CONFIG, CALL_FIELDS(fields)};
    struct document reply;
    int status = document_fetch(r, address, &call, &reply, err);
    const struct json *config = reply.root;
    if (status == RESULT_NOT_SUPPORTED) { /* 4.9 only lists them all. */
        call = (struct call){.code = REQ_GET_ALL_TOPIC_CONFIG};
        status = document_fetch(r, address, &call, &reply, err);
        config = json_get(json_get(reply.root, "topicConfigTable"), topic);
    }
    if (status == CRK_OK && json_get(config, "perm") == NULL)
        status = crk_fail(err, RESULT_TOPIC_NOT_EXIST, "%s has no topic %s", address, topic);
    if (status == CRK_OK) read_spec(config, spec);
    document_free(&reply);
    return status;
}

void topic_spec_write_json(const struct topic_spec *spec, struct json_writer *w) {
    json_add(w, "topic", spec->name);
    json_add_int(w, "readQueueNums", spec->read_queues);
    json_add_int(w, "writeQueueNums", spec->write_queues);
    json_add_int(w, "perm", spec->perm);
    json_add_int(w, "topicSysFlag", topic_spec_sys_flag(spec));
    json_add_bool(w, "order", spec->order);
    if (spec->attributes.size > 0) json_add(w, "attributes", spec->attributes);
}

int admin_topic_delete(struct remoting *r, const char *address, struct slice topic,
                       crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", topic)};
    struct call call = {.code = REQ_DELETE_TOPIC_IN_BROKER, CALL_FIELDS(fields)};
    return remoting_ask(r, address, &call, NULL, err);
}

int admin_topic_delete_route(struct remoting *r, struct slice cluster, struct slice topic,
                             crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", topic), CALL_TEXT("clusterName", cluster)};
    struct call call = {.code = REQ_DELETE_TOPIC_IN_NAMESRV, CALL_FIELDS(fields)};
    return admin_tell_name_servers(r, &call, err);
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
