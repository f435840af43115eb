#include "broker/clients/heartbeat.h"

#include <stdlib.h>

#include "broker/clients/clients.h"

const char *const consume_type_names[] = {"CONSUME_ACTIVELY", "CONSUME_PASSIVELY", "CONSUME_POP"};
const char *const message_model_names[] = {"BROADCASTING", "CLUSTERING"};
const char *const consume_from_names[] = {
    "CONSUME_FROM_LAST_OFFSET",  "CONSUME_FROM_LAST_OFFSET_AND_FROM_MIN_WHEN_BOOT_FIRST",
    "CONSUME_FROM_MIN_OFFSET",   "CONSUME_FROM_MAX_OFFSET",
    "CONSUME_FROM_FIRST_OFFSET", "CONSUME_FROM_TIMESTAMP",
};

/* A name that we do not know gives the usual value: the broker only reports these. */
static struct consumer_style style_of(const struct json *data) {
    const struct json *type = json_get(data, "consumeType");
    /* Some clients send the enum's label instead of its name. */
    int labelled = slice_is(json_text(type), "PULL")  ? CONSUME_ACTIVELY
                   : slice_is(json_text(type), "POP") ? CONSUME_POP
                                                      : CONSUME_PASSIVELY;
    const struct json *model = json_get(data, "messageModel");
    /* Taking a broadcasting member for a clustering one would report false conflicts. */
    int spelt = slice_is_nocase(json_text(model), message_model_names[MODEL_BROADCASTING])
                    ? MODEL_BROADCASTING
                    : MODEL_CLUSTERING;
    return (struct consumer_style){
        (enum consume_type)json_enum(type, consume_type_names, CONSUME_TYPE_COUNT, labelled),
        (enum message_model)json_enum(model, message_model_names, MODEL_COUNT, spelt),
        json_enum(json_get(data, "consumeFromWhere"), consume_from_names, CONSUME_FROM_COUNT,
                  CONSUME_FROM_LAST_OFFSET),
    };
}

static int read_name(const struct json *object, const char *key, size_t size_max,
                     struct slice *name, crk_error *err) {
    *name = json_text(json_get(object, key));
    if (name->size > 0 && name->size <= size_max && memchr(name->data, 0, name->size) == NULL)
        return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s must be text of 1 to %zu bytes", key, size_max);
}

static int count_groups(const struct json *list, size_t *count, crk_error *err) {
    *count = json_count(list);
    if (*count <= HEARTBEAT_GROUPS_MAX) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "it names more than %d groups", HEARTBEAT_GROUPS_MAX);
}

static int read_producers(struct heartbeat *h, crk_error *err) {
    const struct json *list = json_get(h->root, "producerDataSet");
    size_t count;
    if (count_groups(list, &count, err) != CRK_OK) return err->code;
    if (count == 0) return CRK_OK;
    h->producer_groups = mem_alloc(count * sizeof *h->producer_groups);
    JSON_FOR_EACH (data, list) {
        /* A producer without a group must not cost the client its other memberships. */
        if (json_text(json_get(data, "groupName")).size == 0) continue;
        struct slice *group = &h->producer_groups[h->producer_count++];
        if (read_name(data, "groupName", MEMBER_GROUP_NAME_MAX, group, err) != CRK_OK)
            return err->code;
    }
    return CRK_OK;
}

static int read_consumers(struct heartbeat *h, crk_error *err) {
    const struct json *list = json_get(h->root, "consumerDataSet");
    bool without_subscriptions =
        h->fingerprint != 0 && json_bool(json_get(h->root, "withoutSub"), false);
    size_t count, allowance = SUBSCRIPTION_ALLOWANCE;
    if (count_groups(list, &count, err) != CRK_OK) return err->code;
    if (count == 0) return CRK_OK;
    h->consumers = mem_alloc(count * sizeof *h->consumers);
    JSON_FOR_EACH (data, list) {
        struct consumer_claim *claim = &h->consumers[h->consumer_count++];
        if (read_name(data, "groupName", MEMBER_GROUP_NAME_MAX, &claim->group, err) != CRK_OK)
            return err->code;
        claim->style = style_of(data);
        claim->unit_mode = json_bool(json_get(data, "unitMode"), false);
        if (without_subscriptions) continue;
        if (subscription_set_parse(json_get(data, "subscriptionDataSet"), &allowance,
                                   &claim->subscriptions, err) != CRK_OK)
            return error_wrap(err, "group %.*s", SLICE_ARG(claim->group));
    }
    return CRK_OK;
}

int heartbeat_parse(struct slice body, struct heartbeat *heartbeat, crk_error *err) {
    *heartbeat = (struct heartbeat){0};
    if (json_parse(body, &heartbeat->root, err) != CRK_OK) return error_wrap(err, "heartbeat");
    heartbeat->fingerprint = json_int(json_get(heartbeat->root, "heartbeatFingerprint"), 0);
    if (read_name(heartbeat->root, "clientID", CLIENT_ID_MAX, &heartbeat->client_id, err) ==
            CRK_OK &&
        read_producers(heartbeat, err) == CRK_OK && read_consumers(heartbeat, err) == CRK_OK)
        return CRK_OK;
    heartbeat_free(heartbeat);
    return error_wrap(err, "heartbeat");
}

void heartbeat_free(struct heartbeat *heartbeat) {
    for (size_t i = 0; i < heartbeat->consumer_count; i++)
        subscription_set_free(heartbeat->consumers[i].subscriptions);
    free(heartbeat->consumers);
    free(heartbeat->producer_groups);
    json_free(heartbeat->root);
    *heartbeat = (struct heartbeat){0};
}
