#include "namesrv/route_json.h"

#include <stdlib.h>

#include "common/protocol/json_writer.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

enum { JAVA_MAP_BUCKETS_MIN = 16 };

struct shown_entry {
    const struct route_entry *entry;
    uint32_t bucket;
};

static int compare_shown(const void *left, const void *right) {
    const struct shown_entry *a = left, *b = right;
    if (a->bucket != b->bucket) return a->bucket < b->bucket ? -1 : 1;
    return strcmp(a->entry->set->name, b->entry->set->name);
}

static bool is_in_view(const struct replica_set *set, const struct route_view *view) {
    return view->zone.size == 0 || replica_set_lowest(set)->id != MASTER_ID ||
           slice_is_nocase(view->zone, set->zone);
}

/* A client that does not sort a route maps keys to queues by its order, which therefore must not
 * depend on who registered first. The order of a Java HashMap is also the one that Apache gives. */
static struct shown_entry *shown_entries(const struct route_topic *topic,
                                         const struct route_view *view, size_t *count) {
    size_t total = 0, buckets = JAVA_MAP_BUCKETS_MIN;
    LIST_FOR_EACH (link, &topic->entries) total++;
    while (total > buckets / 4 * 3) buckets *= 2;
    struct shown_entry *shown = mem_resize(NULL, total, sizeof *shown);
    *count = 0;
    LIST_FOR_EACH (link, &topic->entries) {
        const struct route_entry *entry = TOPIC_ENTRY(link);
        if (!is_in_view(entry->set, view)) continue;
        uint32_t hash = (uint32_t)java_hash(0, slice_text(entry->set->name));
        shown[(*count)++] = (struct shown_entry){entry, (uint32_t)((hash ^ hash >> 16) % buckets)};
    }
    qsort(shown, *count, sizeof *shown, compare_shown);
    return shown;
}

static void add_addresses(struct json_writer *w, const struct replica_set *set, bool quoted_ids,
                          bool lowest_as_master) {
    json_begin_object(w, "brokerAddrs");
    if (set != NULL) {
        LIST_FOR_EACH (link, &set->members) {
            const struct member *member = SET_MEMBER(link);
            bool as_master = lowest_as_master && member == replica_set_lowest(set);
            json_key_int(w, as_master ? MASTER_ID : member->id, quoted_ids);
            json_add_text(w, NULL, member->address);
        }
    }
    json_end_object(w);
}

static void add_broker_data(struct json_writer *w, const struct replica_set *set, bool quoted_ids,
                            bool lowest_as_master) {
    json_begin_object(w, NULL);
    add_addresses(w, set, quoted_ids, lowest_as_master);
    json_add_text(w, "brokerName", set->name);
    json_add_text(w, "cluster", replica_set_lowest(set)->cluster);
    json_add_bool(w, "enableActingMaster", set->acting_master);
    if (set->zone[0] != '\0') json_add_text(w, "zoneName", set->zone);
    json_end_object(w);
}

static void add_queue_data(struct json_writer *w, const struct route_entry *entry) {
    json_begin_object(w, NULL);
    json_add_text(w, "brokerName", entry->set->name);
    json_add_int(w, "perm", entry->perm);
    json_add_int(w, "readQueueNums", entry->registered.read_count);
    json_add_int(w, "topicSysFlag", entry->registered.sys_flag);
    json_add_int(w, "writeQueueNums", entry->registered.write_count);
    json_end_object(w);
}

static void add_filter_servers(struct json_writer *w, const struct replica_set *set) {
    LIST_FOR_EACH (link, &set->members) {
        const struct member *member = SET_MEMBER(link);
        if (member->filter_servers[0] != '\0')
            json_add_raw(w, member->address, slice_text(member->filter_servers));
    }
}

static void add_mappings(struct json_writer *w, const struct shown_entry *shown, size_t count) {
    bool begun = false;
    for (size_t i = 0; i < count; i++) {
        const struct route_entry *entry = shown[i].entry;
        if (entry->mapping == NULL) continue;
        if (!begun) json_begin_object(w, "topicQueueMappingByBroker");
        begun = true;
        json_add_raw(w, entry->set->name, slice_text(entry->mapping));
    }
    if (begun) json_end_object(w);
}

void route_json_topic(struct buf *out, const struct route_topic *topic,
                      const struct route_view *view) {
    size_t count;
    struct shown_entry *shown = shown_entries(topic, view, &count);
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_array(&w, "brokerDatas");
    for (size_t i = 0; i < count; i++) {
        const struct route_entry *entry = shown[i].entry;
        bool acts =
            view->acting_masters && entry->set->acting_master && !(entry->perm & PERM_WRITE);
        add_broker_data(&w, entry->set, view->quoted_ids, acts);
    }
    json_end_array(&w);
    json_begin_object(&w, "filterServerTable");
    for (size_t i = 0; i < count; i++) add_filter_servers(&w, shown[i].entry->set);
    json_end_object(&w);
    if (view->order_conf.data != NULL) json_add(&w, "orderTopicConf", view->order_conf);
    json_begin_array(&w, "queueDatas");
    for (size_t i = 0; i < count; i++) add_queue_data(&w, shown[i].entry);
    json_end_array(&w);
    add_mappings(&w, shown, count);
    json_end_object(&w);
    free(shown);
}

static int compare_sets(const void *left, const void *right) {
    const struct replica_set *const *a = left, *const *b = right;
    int order = strcmp(replica_set_lowest(*a)->cluster, replica_set_lowest(*b)->cluster);
    return order != 0 ? order : strcmp((*a)->name, (*b)->name);
}

/* `sets` is sorted by cluster. */
static void add_cluster_table(struct json_writer *w, const struct replica_set **sets,
                              size_t count) {
    json_begin_object(w, "clusterAddrTable");
    for (size_t i = 0; i < count;) {
        const char *cluster = replica_set_lowest(sets[i])->cluster;
        json_begin_array(w, cluster);
        for (; i < count && replica_set_is_in(sets[i], slice_text(cluster)); i++)
            json_add_text(w, NULL, sets[i]->name);
        json_end_array(w);
    }
    json_end_object(w);
}

void route_json_clusters(struct buf *out, const struct routes *routes, bool quoted_ids) {
    const struct replica_set **sets = mem_resize(NULL, routes->sets.count + 1, sizeof *sets);
    size_t count = 0;
    TABLE_FOR_EACH (slot, &routes->sets) sets[count++] = slot->value;
    qsort(sets, count, sizeof *sets, compare_sets);

    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "brokerAddrTable");
    for (size_t i = 0; i < count; i++) {
        json_key(&w, slice_text(sets[i]->name));
        add_broker_data(&w, sets[i], quoted_ids, false);
    }
    json_end_object(&w);
    add_cluster_table(&w, sets, count);
    json_end_object(&w);
    free(sets);
}

void route_json_members(struct buf *out, const struct routes *routes, struct slice cluster,
                        struct slice name, bool quoted_ids) {
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "brokerMemberGroup");
    add_addresses(&w, table_get(&routes->sets, name), quoted_ids, false);
    json_add(&w, "brokerName", name);
    json_add(&w, "cluster", cluster);
    json_end_object(&w);
    json_end_object(&w);
}
