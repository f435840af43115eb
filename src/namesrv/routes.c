/* routes.c: the brokers of routes.h. */
#include "namesrv/routes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/list_index.h"
#include "common/base/log.h"
#include "common/protocol/names.h"

#define ROUTES_MEMBER(link) CONTAINER_OF(link, struct member, in_routes)

void routes_init(struct routes *routes) {
    *routes = (struct routes){0};
    list_init(&routes->members);
    list_init(&routes->topics_by_age);
}

static void set_text(char **text, struct slice value) {
    free(*text);
    *text = slice_dup(value);
}

static struct member *member_with_id(const struct replica_set *set, int64_t id) {
    LIST_FOR_EACH (link, &set->members) {
        if (SET_MEMBER(link)->id == id) return SET_MEMBER(link);
    }
    return NULL;
}

struct member *routes_find(const struct routes *routes, struct slice name, struct slice address) {
    struct replica_set *set = table_get(&routes->sets, name);
    if (set == NULL) return NULL;
    LIST_FOR_EACH (link, &set->members) {
        if (slice_is(address, SET_MEMBER(link)->address)) return SET_MEMBER(link);
    }
    return NULL;
}

static struct slice connection_key(const uint64_t *connection) {
    return slice_of(connection, sizeof *connection);
}

static void leave_connection(struct routes *routes, struct member *member) {
    if (list_is_empty(&member->on_connection)) return;
    list_index_remove(&routes->connections, connection_key(&member->connection),
                      &member->on_connection);
}

static void move_to_connection(struct routes *routes, struct member *member, uint64_t connection) {
    leave_connection(routes, member);
    member->connection = connection;
    list_append(list_index_ensure(&routes->connections, connection_key(&connection)),
                &member->on_connection);
}

static void free_set(struct routes *routes, struct replica_set *set) {
    TABLE_FOR_EACH (entry, &set->entries) routes_remove_entry(routes, entry->value);
    table_free(&set->entries, NULL);
    table_remove(&routes->sets, slice_text(set->name));
    free(set->name);
    free(set->zone);
    free(set);
}

static void free_member(struct routes *routes, struct member *member) {
    struct replica_set *set = member->set;
    list_remove(&member->in_set);
    list_remove(&member->in_routes);
    leave_connection(routes, member);
    routes->member_count--;
    free(member->cluster);
    free(member->address);
    free(member->ha_address);
    free(member->filter_servers);
    free(member);
    if (list_is_empty(&set->members))
        free_set(routes, set);
    else if (set->acting_master && replica_set_lowest(set)->id != MASTER_ID)
        replica_set_allow_writes(set, false);
}

void routes_remove(struct routes *routes, struct member *member, const char *reason) {
    log_info("removed broker %s id %" PRId64 " at %s: %s", member->set->name, member->id,
             member->address, reason);
    free_member(routes, member);
}

void routes_free(struct routes *routes) {
    LIST_FOR_EACH (link, &routes->members) free_member(routes, ROUTES_MEMBER(link));
    table_free(&routes->sets, NULL);
    table_free(&routes->topics, NULL);
    table_free(&routes->connections, NULL);
    table_free(&routes->epochs, free);
}

static struct member *add_member(struct routes *routes, const struct registration *r) {
    struct replica_set *set = table_get(&routes->sets, r->name);
    if (set == NULL) {
        set = mem_alloc(sizeof *set);
        set->name = slice_dup(r->name);
        list_init(&set->members);
        table_put(&routes->sets, r->name, set);
    }
    struct member *member = mem_alloc(sizeof *member);
    member->set = set;
    member->address = slice_dup(r->address);
    list_init(&member->in_set);
    list_init(&member->on_connection);
    list_append(&routes->members, &member->in_routes);
    routes->member_count++;
    return member;
}

static void assign_id(struct member *member, int64_t id) {
    struct list *head = &member->set->members;
    list_remove(&member->in_set);
    struct list *higher = head->next;
    while (higher != head && SET_MEMBER(higher)->id <= id) higher = higher->next;
    list_append(higher, &member->in_set);
    member->id = id;
    log_info("registered broker %s id %" PRId64 " at %s", member->set->name, id, member->address);
}

static void describe_member(struct member *member, const struct registration *r) {
    set_text(&member->cluster, r->cluster);
    set_text(&member->ha_address, r->ha_address);
    set_text(&member->filter_servers, buf_slice(&r->filter_servers));
    set_text(&member->set->zone, r->zone);
    member->set->acting_master = r->acting_master;
    member->version = r->version;
    member->timeout_ms = r->timeout_ms;
}

/* The master speaks for its set's topics. Without one, the lowest slave does if it is a 5.x. */
static void apply_topics(struct routes *routes, const struct member *member,
                         const struct registration *r, bool unchanged) {
    bool is_master = member->id == MASTER_ID;
    if (!is_master && (!r->knows_acting_master || member != replica_set_lowest(member->set)))
        return;
    for (size_t i = 0; i < r->topic_count; i++) {
        struct registered_topic topic = r->topics[i];
        if (!is_master && r->acting_master) topic.config.perm &= ~PERM_WRITE;
        struct route_entry *entry = routes_put_entry(routes, member->set, &topic, unchanged);
        const char *mapping = table_get(&r->mappings, topic.name);
        if (mapping != NULL) routes_set_mapping(routes, entry, mapping);
    }
}

static size_t count_new_topics(const struct replica_set *set, const struct registration *r) {
    size_t count = 0;
    for (size_t i = 0; i < r->topic_count; i++)
        count += set == NULL || table_get(&set->entries, r->topics[i].name) == NULL;
    return count;
}

static int check_admission(const struct routes *routes, const struct registration *r,
                           bool id_is_new, crk_error *err) {
    /* That is the shape of an incremental registration. Taking it would publish a broker with most
     * of its topics missing; refusing it leaves the way to a full one. */
    if (id_is_new && r->topic_count == 1)
        return crk_fail(err, CRK_EPROTO,
                        "register broker failed: a first registration must list every topic");
    if (id_is_new && routes->member_count >= ROUTES_BROKERS_MAX)
        return crk_fail(err, CRK_ELIMIT, "the NameServer holds its limit of %d brokers",
                        ROUTES_BROKERS_MAX);
    if (routes->mapping_bytes + r->mapping_bytes > ROUTES_MAPPING_BYTES_MAX)
        return crk_fail(err, CRK_ELIMIT, "the NameServer holds at most %d bytes of static topics",
                        ROUTES_MAPPING_BYTES_MAX);
    if (routes->entry_count + r->topic_count <= ROUTES_ENTRIES_MAX) return CRK_OK;
    return routes_check_room(routes, count_new_topics(table_get(&routes->sets, r->name), r), err);
}

/* A master that was not elected has the stateVersion 0, which says nothing of its age. */
static bool is_elected(const struct registration *r) {
    return r->id == MASTER_ID && r->version.state_version > 0;
}

static int check_epoch(const struct routes *routes, const struct registration *r, crk_error *err) {
    const int64_t *latest = is_elected(r) ? table_get(&routes->epochs, r->name) : NULL;
    if (latest == NULL || r->version.state_version >= *latest) return CRK_OK;
    return crk_fail(err, CRK_EPROTO,
                    "%.*s has had a master of epoch %" PRId64 ", and %.*s has only %" PRId64
                    "; if the group was made anew, restart this NameServer",
                    SLICE_ARG(r->name), *latest, SLICE_ARG(r->address), r->version.state_version);
}

static void forget_absent_groups(struct routes *routes) {
    TABLE_FOR_EACH (entry, &routes->epochs) {
        if (table_get(&routes->sets, entry->key) == NULL)
            free(table_remove(&routes->epochs, entry->key));
    }
}

static void remember_epoch(struct routes *routes, const struct registration *r) {
    int64_t *latest = table_get(&routes->epochs, r->name);
    if (latest == NULL) {
        if (routes->epochs.count >= ROUTES_EPOCHS_MAX) forget_absent_groups(routes);
        latest = mem_alloc(sizeof *latest);
        table_put(&routes->epochs, r->name, latest);
    }
    *latest = r->version.state_version;
}

int routes_register(struct routes *routes, const struct registration *r, uint64_t connection,
                    uint64_t now_ms, struct member **member, crk_error *err) {
    *member = NULL;
    const struct replica_set *set = table_get(&routes->sets, r->name);
    struct member *holder = set != NULL ? member_with_id(set, r->id) : NULL;
    struct member *self = routes_find(routes, r->name, r->address);
    int status = check_admission(routes, r, holder == NULL, err);
    if (status != CRK_OK) return status;
    if (holder != NULL && holder != self &&
        holder->version.state_version > r->version.state_version) {
        log_limited(LOG_LEVEL_WARN,
                    "ignored %.*s as broker %s id %" PRId64 ": %s has a higher stateVersion",
                    SLICE_ARG(r->address), holder->set->name, r->id, holder->address);
        if (self != NULL) routes_remove(routes, self, "it has left that id");
        return CRK_OK;
    }
    if (check_epoch(routes, r, err) != CRK_OK) return err->code;

    if (is_elected(r)) remember_epoch(routes, r);
    if (self == NULL) self = add_member(routes, r);
    bool unchanged = self == holder && data_version_equal(&self->version, &r->version);
    if (self != holder) assign_id(self, r->id);
    if (self != holder && holder != NULL)
        routes_remove(routes, holder, "another address has registered with its name and id");
    describe_member(self, r);
    move_to_connection(routes, self, connection);
    routes_renew(self, now_ms);
    apply_topics(routes, self, r, unchanged);
    *member = self;
    return CRK_OK;
}

void routes_renew(struct member *member, uint64_t now_ms) {
    member->expires_ms = now_ms + member->timeout_ms;
}

void routes_drop_connection(struct routes *routes, uint64_t connection) {
    struct slice key = connection_key(&connection);
    for (struct list *head; (head = table_get(&routes->connections, key)) != NULL;)
        routes_remove(routes, CONTAINER_OF(head->next, struct member, on_connection),
                      "its connection closed");
}

uint64_t routes_expire(struct routes *routes, uint64_t now_ms,
                       void (*abandoned)(void *context, uint64_t connection), void *context) {
    uint64_t next_ms = ROUTES_NEVER;
    LIST_FOR_EACH (link, &routes->members) {
        struct member *member = ROUTES_MEMBER(link);
        if (member->expires_ms > now_ms) {
            next_ms = MIN(next_ms, member->expires_ms);
            continue;
        }
        if (list_index_is_alone(&member->on_connection)) abandoned(context, member->connection);
        routes_remove(routes, member, "it has been silent for too long");
    }
    return next_ms;
}
