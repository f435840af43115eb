/* directory_queries.c: what clients and tools ask the NameServer. */
#include "common/protocol/json_writer.h"
#include "namesrv/directory.h"
#include "namesrv/route_json.h"

/* Brokers read this topic's route to find their peers, so it must show their true ids. */
#define MEMBER_SYNC_TOPIC_PREFIX SLICE("rmq_sys_SYNC_BROKER_MEMBER_")

enum { TOPIC_FLAG_UNIT = 1, TOPIC_FLAG_UNIT_SUBSCRIBED = 2 };

static int reply_and_free(struct request *request, struct buf *body) {
    reply_ok(request->loop, &request->reply_to, buf_slice(body));
    buf_free(body);
    return CRK_OK;
}

static bool wants_quoted_ids(const struct frame *frame) {
    return frame->version >= VERSION_4_9_4 ||
           slice_is_nocase(frame_field(frame, "acceptStandardJsonOnly"), "true");
}

bool directory_is_warming_up(const struct directory *d, uint64_t now_ms) {
    return d->config->wait_for_service &&
           now_ms < d->started_ms + (uint64_t)d->config->wait_for_service_s * 1000;
}

int directory_handle_route(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice name = args_text(&a, "topic");
    if (a.status != CRK_OK) return a.status;
    if (directory_is_warming_up(d, loop_now_ms(request->loop)))
        return crk_fail(err, RESULT_SYSTEM_ERROR, "name server not ready");
    const struct route_topic *topic = table_get(&d->routes.topics, name);
    if (topic == NULL)
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST,
                        "No topic route info in name server for the topic: %.*s", SLICE_ARG(name));

    struct route_view view = {
        .quoted_ids = wants_quoted_ids(request->frame),
        .acting_masters =
            d->config->support_acting_master && !slice_starts_with(name, MEMBER_SYNC_TOPIC_PREFIX),
    };
    if (args_bool_or(&a, "__ZONE_MODE", false))
        view.zone = slice_trim(frame_field(request->frame, "__ZONE_NAME"));
    struct buf order_conf = {0}, body = {0};
    if (d->config->order_message_enable && kv_get(d->kv, ORDER_TOPIC_NAMESPACE, name, &order_conf))
        view.order_conf = buf_slice(&order_conf);
    route_json_topic(&body, topic, &view);
    buf_free(&order_conf);
    return reply_and_free(request, &body);
}

int directory_handle_cluster_info(void *service, struct request *request, crk_error *err) {
    (void)err;
    struct directory *d = service;
    struct buf body = {0};
    route_json_clusters(&body, &d->routes, wants_quoted_ids(request->frame));
    return reply_and_free(request, &body);
}

int directory_handle_member_group(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice cluster = args_text(&a, "clusterName");
    struct slice name = args_text(&a, "brokerName");
    if (a.status != CRK_OK) return a.status;
    struct buf body = {0};
    route_json_members(&body, &d->routes, cluster, name, wants_quoted_ids(request->frame));
    return reply_and_free(request, &body);
}

/* Whether the listing that `frame` asks for has the topic. */
typedef bool topic_test(const struct route_topic *topic, const struct frame *frame);

/* A NULL `is_listed` lists them all. */
static int reply_with_topics(const struct directory *d, struct request *request,
                             topic_test *is_listed) {
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_begin_array(&w, "topicList");
    LIST_FOR_EACH (link, &d->routes.topics_by_age) {
        const struct route_topic *topic = CONTAINER_OF(link, struct route_topic, in_routes);
        if (is_listed == NULL || is_listed(topic, request->frame))
            json_add_text(&w, NULL, topic->name);
    }
    json_end_array(&w);
    json_end_object(&w);
    return reply_and_free(request, &body);
}

static int refuse_list(const char *setting, crk_error *err) {
    return crk_fail(err, RESULT_SYSTEM_ERROR, "disabled: the NameServer has %s=false", setting);
}

int directory_handle_all_topics(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    if (!d->config->enable_all_topic_list) return refuse_list("enableAllTopicList", err);
    return reply_with_topics(d, request, NULL);
}

static bool is_in_cluster(const struct route_topic *topic, const struct frame *frame) {
    struct slice cluster = frame_field(frame, "cluster");
    for (struct list *link = topic->entries.next; link != &topic->entries; link = link->next)
        if (replica_set_is_in(TOPIC_ENTRY(link)->set, cluster)) return true;
    return false;
}

int directory_handle_cluster_topics(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    if (!d->config->enable_topic_list) return refuse_list("enableTopicList", err);
    struct args a = {request->frame, err, CRK_OK};
    args_text(&a, "cluster");
    return a.status == CRK_OK ? reply_with_topics(d, request, is_in_cluster) : a.status;
}

/* The topics named after clusters and brokers, and a broker that can be asked for the others. */
int directory_handle_system_topics(void *service, struct request *request, crk_error *err) {
    (void)err;
    struct directory *d = service;
    struct table names = {0};
    const struct member *chosen = NULL;
    TABLE_FOR_EACH (slot, &d->routes.sets) {
        struct member *lowest = replica_set_lowest(slot->value);
        table_put(&names, slot->key, lowest);
        table_put(&names, slice_text(lowest->cluster), lowest);
        if (chosen == NULL || lowest->id < chosen->id) chosen = lowest;
    }
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    if (chosen != NULL) json_add_text(&w, "brokerAddr", chosen->address);
    json_begin_array(&w, "topicList");
    TABLE_FOR_EACH (name, &names) json_add(&w, NULL, name->key);
    json_end_array(&w);
    json_end_object(&w);
    table_free(&names, NULL);
    return reply_and_free(request, &body);
}

static bool is_on_unit_list(const struct route_topic *topic, const struct frame *frame) {
    int32_t code = frame->code, sys_flag = TOPIC_ENTRY(topic->entries.next)->registered.sys_flag;
    if (code == REQ_GET_UNIT_TOPIC_LIST) return sys_flag & TOPIC_FLAG_UNIT;
    if (code == REQ_GET_HAS_UNIT_SUB_UNUNIT_TOPIC_LIST && (sys_flag & TOPIC_FLAG_UNIT))
        return false;
    return sys_flag & TOPIC_FLAG_UNIT_SUBSCRIBED;
}

int directory_handle_unit_topics(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    if (!d->config->enable_topic_list) return refuse_list("enableTopicList", err);
    return reply_with_topics(d, request, is_on_unit_list);
}
