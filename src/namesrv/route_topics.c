/* route_topics.c: the topics of routes.h. */
#include <stdlib.h>

#include "common/protocol/names.h"
#include "namesrv/routes.h"

int routes_check_room(const struct routes *routes, size_t more, crk_error *err) {
    if (routes->entry_count + more <= ROUTES_ENTRIES_MAX) return CRK_OK;
    return crk_fail(err, CRK_ELIMIT, "the NameServer holds at most %d pairs of topic and broker",
                    ROUTES_ENTRIES_MAX);
}

static struct route_entry *add_entry(struct routes *routes, struct replica_set *set,
                                     struct slice name) {
    struct route_topic *topic = table_get(&routes->topics, name);
    if (topic == NULL) {
        topic = mem_alloc(sizeof *topic + name.size + 1);
        memcpy(topic->name, name.data, name.size);
        list_init(&topic->entries);
        list_append(&routes->topics_by_age, &topic->in_routes);
        table_put(&routes->topics, name, topic);
    }
    struct route_entry *entry = mem_alloc(sizeof *entry);
    entry->topic = topic;
    entry->set = set;
    list_append(&topic->entries, &entry->in_topic);
    table_put(&set->entries, name, entry);
    routes->entry_count++;
    return entry;
}

struct route_entry *routes_put_entry(struct routes *routes, struct replica_set *set,
                                     const struct registered_topic *topic, bool keep_perm) {
    struct route_entry *entry = table_get(&set->entries, topic->name);
    if (entry == NULL) entry = add_entry(routes, set, topic->name);
    /* A change can arrive under a version that we already know, when its own registration was lost
     * and a later incremental one was not. */
    if (!keep_perm || memcmp(&entry->registered, &topic->config, sizeof topic->config) != 0) {
        entry->registered = topic->config;
        entry->perm = topic->config.perm;
    }
    return entry;
}

void routes_set_mapping(struct routes *routes, struct route_entry *entry, const char *mapping) {
    if (entry->mapping != NULL) routes->mapping_bytes -= strlen(entry->mapping);
    free(entry->mapping);
    entry->mapping = mapping != NULL ? mem_strdup(mapping) : NULL;
    if (mapping != NULL) routes->mapping_bytes += strlen(mapping);
}

void routes_remove_entry(struct routes *routes, struct route_entry *entry) {
    struct route_topic *topic = entry->topic;
    table_remove(&entry->set->entries, slice_text(topic->name));
    list_remove(&entry->in_topic);
    routes->entry_count--;
    routes_set_mapping(routes, entry, NULL);
    free(entry);
    if (!list_is_empty(&topic->entries)) return;
    list_remove(&topic->in_routes);
    free(table_remove(&routes->topics, slice_text(topic->name)));
}

void routes_prune(struct routes *routes, struct replica_set *set, const struct registration *r) {
    for (size_t i = 0; i < r->topic_count; i++) {
        struct route_entry *entry = table_get(&set->entries, r->topics[i].name);
        if (entry != NULL) entry->listed = true;
    }
    TABLE_FOR_EACH (slot, &set->entries) {
        struct route_entry *entry = slot->value;
        if (entry->listed)
            entry->listed = false;
        else
            routes_remove_entry(routes, entry);
    }
}

void routes_delete_topic(struct routes *routes, struct slice topic, struct slice cluster) {
    struct route_topic *found = table_get(&routes->topics, topic);
    if (found == NULL) return;
    /* The topic, and with it the list's head, goes when its last entry does. */
    bool is_last = false;
    for (struct list *link = found->entries.next, *next; !is_last; link = next) {
        next = link->next;
        is_last = next == &found->entries;
        struct route_entry *entry = TOPIC_ENTRY(link);
        if (cluster.size == 0 || replica_set_is_in(entry->set, cluster))
            routes_remove_entry(routes, entry);
    }
}

size_t replica_set_allow_writes(struct replica_set *set, bool allow) {
    TABLE_FOR_EACH (slot, &set->entries) {
        struct route_entry *entry = slot->value;
        entry->perm = allow ? PERM_READ | PERM_WRITE : entry->perm & ~PERM_WRITE;
    }
    return set->entries.count;
}

bool replica_set_is_in(const struct replica_set *set, struct slice cluster) {
    return slice_is(cluster, replica_set_lowest(set)->cluster);
}
