#include "broker/export/documents.h"

#include "broker/assign/modes.h"
#include "broker/catalog/catalog.h"
#include "broker/delay/cursors.h"
#include "broker/groups/groups.h"
#include "broker/offsets/offsets.h"
#include "broker/pop/ordered.h"
#include "broker/scripts/library.h"
#include "broker/topics/topics.h"

static uint64_t version_of_topics(const struct document_owners *o) {
    return catalog_changes(topics_catalog(o->topics));
}

static void write_topics(const struct document_owners *o, struct buf *out) {
    topics_write_json(o->topics, out);
}

static int read_topics(const struct document_owners *o, const struct json *root,
                       struct meta_batch *changes, crk_error *err) {
    return topics_import(o->topics, root, changes, err);
}

static uint64_t version_of_groups(const struct document_owners *o) {
    return groups_version(o->groups);
}

static void write_groups(const struct document_owners *o, struct buf *out) {
    groups_write_json(o->groups, out);
}

static int read_groups(const struct document_owners *o, const struct json *root,
                       struct meta_batch *changes, crk_error *err) {
    return groups_import(o->groups, root, changes, err);
}

static uint64_t version_of_offsets(const struct document_owners *o) {
    return offsets_version(o->offsets);
}

static void write_offsets(const struct document_owners *o, struct buf *out) {
    offsets_write_json(o->offsets, out);
}

static int read_offsets(const struct document_owners *o, const struct json *root,
                        struct meta_batch *changes, crk_error *err) {
    return offsets_import(o->offsets, root, changes, err);
}

static uint64_t version_of_delays(const struct document_owners *o) {
    return delay_cursors_version(o->delay_cursors);
}

static void write_delays(const struct document_owners *o, struct buf *out) {
    delay_cursors_write_json(o->delay_cursors, out);
}

static int read_delays(const struct document_owners *o, const struct json *root,
                       struct meta_batch *changes, crk_error *err) {
    return delay_cursors_import(o->delay_cursors, root, changes, err);
}

static uint64_t version_of_modes(const struct document_owners *o) {
    return modes_version(o->modes);
}

static void write_modes(const struct document_owners *o, struct buf *out) {
    modes_write_json(o->modes, out);
}

static int read_modes(const struct document_owners *o, const struct json *root,
                      struct meta_batch *changes, crk_error *err) {
    return modes_import(o->modes, root, changes, err);
}

static uint64_t version_of_ordered(const struct document_owners *o) {
    return ordered_version(o->ordered);
}

static void write_ordered(const struct document_owners *o, struct buf *out) {
    ordered_write_json(o->ordered, out);
}

static int read_ordered(const struct document_owners *o, const struct json *root,
                        struct meta_batch *changes, crk_error *err) {
    return ordered_import(o->ordered, root, changes, err);
}

static uint64_t version_of_scripts(const struct document_owners *o) {
    return library_version(o->scripts);
}

static void write_scripts(const struct document_owners *o, struct buf *out) {
    library_write_json(o->scripts, out);
}

static int read_scripts(const struct document_owners *o, const struct json *root,
                        struct meta_batch *changes, crk_error *err) {
    return library_import(o->scripts, root, changes, err);
}

const struct document documents[] = {
    {"topics.json", "topicConfigTable", "topics", REQ_GET_ALL_TOPIC_CONFIG, version_of_topics,
     write_topics, read_topics},
    {"subscriptionGroup.json", "subscriptionGroupTable", "group settings",
     REQ_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, version_of_groups, write_groups, read_groups},
    {"consumerOffset.json", "offsetTable", "consumer offsets", REQ_GET_ALL_CONSUMER_OFFSET,
     version_of_offsets, write_offsets, read_offsets},
    {"delayOffset.json", "offsetTable", "record of the delayed messages that were delivered",
     REQ_GET_ALL_DELAY_OFFSET, version_of_delays, write_delays, read_delays},
    {"messageRequestMode.json", "messageRequestModeMap", "consume modes",
     REQ_GET_ALL_MESSAGE_REQUEST_MODE, version_of_modes, write_modes, read_modes},
    {"consumerOrderInfo.json", "table", "ordered pops in flight", 0, version_of_ordered,
     write_ordered, read_ordered},
    /* Our own. Apache leaves it alone, so the scripts are there again on a return. */
    {"filterScripts.json", "filterScriptTable", "filter scripts", 0, version_of_scripts,
     write_scripts, read_scripts},
};

char *document_path(const struct document *document, const char *store_root, const char *suffix) {
    return mem_printf("%s/config/%s%s", store_root, document->file_name, suffix);
}
