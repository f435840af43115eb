/* What operators' requests want to know of the members. */
#include "broker/clients/internal.h"
#include "common/base/clock.h"

struct named_client *clients_name_consumers(struct clients *clients, struct slice group,
                                            struct slice client_id, size_t *count) {
    struct table freshest = {0};
    uv_rwlock_rdlock(&clients->lock);
    const struct member_group *found = membership_group(&clients->members, ROLE_CONSUMER, group);
    if (found != NULL) {
        LIST_FOR_EACH (link, &found->members) {
            struct member *member = CONTAINER_OF(link, struct member, in_group);
            struct slice id = slice_text(member->client_id);
            const struct member *rival = table_get(&freshest, id);
            if ((client_id.size == 0 || slice_equal(id, client_id)) &&
                (rival == NULL || rival->heard_ms <= member->heard_ms))
                table_put(&freshest, id, member);
        }
    }
    struct named_client *named = mem_alloc((freshest.count + 1) * sizeof *named);
    *count = 0;
    TABLE_FOR_EACH (entry, &freshest) {
        named[*count].link = ((const struct member *)entry->value)->link;
        memcpy(named[(*count)++].id, entry->key.data, MIN(entry->key.size, CLIENT_ID_MAX));
    }
    uv_rwlock_rdunlock(&clients->lock);
    table_free(&freshest, NULL);
    return named;
}

void clients_write_subscription(struct clients *clients, struct slice group, struct slice topic,
                                struct json_writer *w, const char *key) {
    uv_rwlock_rdlock(&clients->lock);
    const struct topic_subscription *found = membership_subscription(
        membership_group(&clients->members, ROLE_CONSUMER, group), topic, 0);
    if (found != NULL) subscription_write_json(found, w, key);
    uv_rwlock_rdunlock(&clients->lock);
}

static void write_producer(const struct member *member, int64_t wall_lead_ms,
                           struct json_writer *w) {
    json_begin_object(w, NULL);
    json_add_text(w, "clientId", member->client_id);
    json_add_text(w, "language", language_name(member->link.language));
    json_add_int(w, "lastUpdateTimestamp", (int64_t)member->heard_ms + wall_lead_ms);
    json_add_text(w, "remoteIP", member->address);
    json_add_int(w, "version", MAX(member->link.version, 0));
    json_end_object(w);
}

void clients_write_producers(struct clients *clients, struct json_writer *w, const char *key) {
    int64_t wall_lead_ms = clock_wall_ms() - (int64_t)clock_monotonic_ms();
    json_begin_object(w, key);
    uv_rwlock_rdlock(&clients->lock);
    TABLE_FOR_EACH (entry, &clients->members.groups[ROLE_PRODUCER]) {
        const struct member_group *group = entry->value;
        json_key(w, entry->key);
        json_begin_array(w, NULL);
        LIST_FOR_EACH (link, &group->members) {
            if (w->out->size > FRAME_SIZE_MAX) break; /* The reply will be refused as too large. */
            write_producer(CONTAINER_OF(link, struct member, in_group), wall_lead_ms, w);
        }
        json_end_array(w);
        if (w->out->size > FRAME_SIZE_MAX) break;
    }
    uv_rwlock_rdunlock(&clients->lock);
    json_end_object(w);
}
