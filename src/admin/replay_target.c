#include "admin/replay_target.h"

#include <stdlib.h>

#include "admin/connections.h"
#include "admin/document.h"
#include "admin/message_json.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

/* Java's push consumer pulls its group's retry topic even when it pops its own topics. */
static int ask_members(struct remoting *r, const char *address, const char *retry_topic,
                       struct group_habits *habits, crk_error *err) {
    struct group_connections members = {0};
    int status = admin_consumers_at(r, address, slice_text(habits->group), &members, err);
    if (status == CRK_OK && strcmp(members.consume_type, "CONSUME_POP") == 0)
        habits->mode = REPLAY_POP;
    for (size_t i = 0; i < members.subscriptions.count; i++)
        if (strcmp(members.subscriptions.items[i].topic, retry_topic) == 0)
            habits->mode = REPLAY_PULL;
    group_connections_free(&members);
    return status == RESULT_CONSUMER_NOT_ONLINE ? CRK_OK : status;
}

/* Whether the broker serves the call. A refusal is no failure. */
static int probe(struct remoting *r, const char *address, const struct call *call, bool *served,
                 crk_error *err) {
    int status = remoting_ask(r, address, call, NULL, err);
    *served = status == CRK_OK;
    return status > 0 ? CRK_OK : status;
}

static int ask_config(struct remoting *r, const char *address, struct group_habits *habits,
                      crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("group", slice_text(habits->group))};
    struct call call = {.code = REQ_GET_SUBSCRIPTIONGROUP_CONFIG, CALL_FIELDS(fields)};
    struct document config;
    int status = document_fetch(r, address, &call, &config, err);
    habits->is_ordered = json_bool(json_get(config.root, "consumeMessageOrderly"), false);
    document_free(&config);
    if (status != RESULT_NOT_SUPPORTED) return status;
    habits->mode = REPLAY_PULL; /* A broker that old cannot pop. */
    return CRK_OK;
}

int group_habits_fetch(struct remoting *r, const char *address, const char *group,
                       enum replay_mode mode, struct group_habits *habits, crk_error *err) {
    *habits = (struct group_habits){.group = group, .mode = mode};
    char *retry_topic = mem_printf("%s%s", RETRY_TOPIC_PREFIX, group);
    struct call_field fields[] = {CALL_TEXT("topic", slice_text(retry_topic))};
    struct call stats = {.code = REQ_GET_TOPIC_STATS_INFO, CALL_FIELDS(fields)};
    struct call ours = {.code = REQ_GET_REPLICATION_INFO};
    int status = mode == REPLAY_AUTO ? ask_members(r, address, retry_topic, habits, err) : CRK_OK;
    if (status == CRK_OK) status = ask_config(r, address, habits, err);
    if (status == CRK_OK) status = probe(r, address, &stats, &habits->has_retry_topic, err);
    if (status == CRK_OK) status = probe(r, address, &ours, &habits->on_crocket, err);
    free(retry_topic);
    return status;
}

static bool was_popped(const struct group_habits *habits, const struct record *letter) {
    if (habits->mode != REPLAY_AUTO) return habits->mode == REPLAY_POP;
    return !habits->has_retry_topic ||
           properties_get(letter->properties, SLICE("1ST_POP_TIME")).size > 0 ||
           properties_get(letter->properties, SLICE("ORIGIN_GROUP")).size > 0;
}

int replay_target_choose(const struct group_habits *habits, const struct record *letter,
                         struct buf *topic, bool *pops, crk_error *err) {
    *pops = was_popped(habits, letter);
    topic->size = 0;
    buf_printf(topic, "%s%s", RETRY_TOPIC_PREFIX, habits->group);
    if (!*pops) return CRK_OK;
    if (habits->is_ordered)
        return crk_fail(err, CRK_ENOTSUP,
                        "group %s pops in order, and so reads no retry topic: export its letters "
                        "and send them again",
                        habits->group);
    struct slice origin = message_origin_topic(letter);
    if (slice_equal(origin, letter->topic))
        return crk_fail(err, CRK_EINVAL,
                        "it names no original topic, which a group that pops needs");
    /* Only a plus sign cannot be part of another group's name, but Apache ignores it by default. */
    buf_printf(topic, "%c%.*s", habits->on_crocket ? '+' : '_', SLICE_ARG(origin));
    return name_check_topic(buf_slice(topic), err);
}
