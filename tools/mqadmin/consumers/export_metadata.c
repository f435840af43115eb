/* The command that saves a cluster's topics and groups. */
#include <stdlib.h>

#include "../masters.h"
#include "admin/groups.h"
#include "admin/plain_json.h"
#include "common/base/clock.h"
#include "export.h"

static const struct flag flags[] = {
    MASTERS_FLAGS,
    EXPORT_FOLDER_FLAG,
    {'t', "topic", FLAG_SWITCH, .help = "Only the topics, in topic.json."},
    {'g', "subscriptionGroup", FLAG_SWITCH, .help = "Only the groups, in subscriptionGroup.json."},
    {'s', "specialTopic", FLAG_SWITCH, .help = "Include retry and dead-letter topics."},
};

/* One broker's config of a topic or a group. */
struct entry {
    const struct json *config;
    size_t broker;
};

struct entries {
    struct entry *items;
    size_t count, capacity;
};

struct export {
    bool with_special;
    struct metadata *brokers; /* The entries borrow from their documents. */
    size_t count, capacity;
    struct entries topics, groups;
};

static void add_entry(struct entries *entries, const struct json *config, size_t broker) {
    if (config->key == NULL || config->type != JSON_OBJECT) return;
    ARRAY_RESERVE(entries->items, entries->capacity, entries->count + 1);
    entries->items[entries->count++] = (struct entry){config, broker};
}

static int collect(struct remoting *r, const char *address, void *context, crk_error *err) {
    struct export *e = context;
    ARRAY_RESERVE(e->brokers, e->capacity, e->count + 1);
    struct metadata *metadata = &e->brokers[e->count++];
    if (metadata_fetch(r, address, metadata, err) != CRK_OK) return err->code;
    JSON_FOR_EACH (topic, metadata_topics(metadata))
        if (metadata_is_user_topic(metadata, json_text(topic->key), e->with_special))
            add_entry(&e->topics, topic, e->count);
    JSON_FOR_EACH (group, group_configs_table(&metadata->groups))
        if (!group_is_system(json_text(group->key))) add_entry(&e->groups, group, e->count);
    return CRK_OK;
}

static struct slice name_of(const struct entry *entry) {
    return entry->config->key->text;
}

static int by_name(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    int order = slice_compare(name_of(a), name_of(b));
    return order != 0 ? order : (a->broker > b->broker) - (a->broker < b->broker);
}

static const char *summed_key(struct slice key) {
    static const char *const keys[] = {"readQueueNums", "writeQueueNums", "retryQueueNums"};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (slice_is(key, keys[i])) return keys[i];
    return NULL;
}

/* The first broker's config, with the queues of all. */
static void write_merged(const struct entry *entries, size_t count, struct json_writer *w) {
    json_key(w, name_of(entries));
    json_begin_object(w, NULL);
    JSON_FOR_EACH (member, entries->config) {
        const char *summed = summed_key(member->key->text);
        int64_t queues = 0;
        for (size_t i = 0; summed != NULL && i < count; i++)
            queues += (int32_t)json_int(json_get(entries[i].config, summed), 0);
        json_key(w, member->key->text);
        if (summed != NULL)
            json_add_int(w, NULL, queues);
        else
            json_add_value(w, NULL, member);
    }
    json_end_object(w);
}

static void write_table(struct entries *entries, const char *key, struct json_writer *w) {
    struct entry *items = entries->items;
    if (entries->count > 1) qsort(items, entries->count, sizeof *items, by_name);
    json_begin_object(w, key);
    for (size_t first = 0, end = 0; first < entries->count; first = end) {
        while (end < entries->count && slice_equal(name_of(&items[first]), name_of(&items[end])))
            end++;
        write_merged(&items[first], end - first, w);
    }
    json_end_object(w);
}

static int save(const struct invocation *in, struct export *e, crk_error *err) {
    bool only_topics = flag_given(in, 't'), only_groups = !only_topics && flag_given(in, 'g');
    struct buf json = {0};
    struct json_writer w = {.out = &json};
    json_begin_object(&w, NULL);
    json_add_int(&w, "exportTime", clock_wall_ms());
    if (!only_groups) write_table(&e->topics, "topicConfigTable", &w);
    if (!only_topics) write_table(&e->groups, "subscriptionGroupTable", &w);
    json_end_object(&w);
    const char *name = only_groups ? "subscriptionGroup.json" : "metadata.json";
    int status = export_save(in, only_topics ? "topic.json" : name, &json, err);
    buf_free(&json);
    return status;
}

static int export_metadata(const struct invocation *in, crk_error *err) {
    struct export e = {.with_special = flag_given(in, 's')};
    int status = masters_visit(in, collect, &e, err);
    if (status == CRK_OK) status = save(in, &e, err);
    for (size_t i = 0; i < e.count; i++) metadata_free(&e.brokers[i]);
    free(e.brokers);
    free(e.topics.items);
    free(e.groups.items);
    return status;
}

const struct command export_metadata_command = {
    "exportMetadata",
    "Save the users' topics and groups in metadata.json.",
    export_metadata,
    COMMAND_FLAGS(flags),
    .example = "-c DefaultCluster -f backup",
    .details = "Numbers of queues are summed over the masters. If one fails, nothing is written."};
