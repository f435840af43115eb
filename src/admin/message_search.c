#include "admin/message_search.h"

#include <stdlib.h>

#include "admin/clusters.h"
#include "client/pull.h"
#include "common/net/address.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

enum {
    QUERY_TIMEOUT_MS = 15000,
    /* What brokers give at most by default. They do not say whether there is more. */
    KEY_REPLY_MAX = 64,
    UNIQUE_KEY_REPLY_MAX = 32,
    SHOWN_ID_MAX = 128,
};

/* Apache's brokers compare only hashes. */
static bool has_key(const struct message_search *search, const struct record *record) {
    if (!slice_equal(record->topic, search->topic)) return false;
    if (search->index == SEARCH_BY_TAG)
        return slice_equal(properties_get(record->properties, PROPERTY_TAGS), search->key);
    if (slice_equal(properties_get(record->properties, PROPERTY_UNIQUE_KEY), search->key))
        return true;
    struct slice keys = properties_get(record->properties, PROPERTY_KEYS), key;
    while (search->index == SEARCH_BY_KEY && slice_split(&keys, ' ', &key))
        if (slice_equal(key, search->key)) return true;
    return false;
}

static int add_matches(const struct message_search *search, const struct route_broker *broker,
                       struct slice records, struct found_messages *found, crk_error *err) {
    struct pull_result result = {.records = records};
    int32_t count = 0;
    for (; result.records.size > 0; count++) {
        struct record record;
        int status = pull_result_next(&result, &record, err);
        if (status != CRK_OK) return status;
        if (has_key(search, &record))
            found_messages_add(found, broker->name, broker->members[0].address, &record);
    }
    int32_t reply_max =
        search->index == SEARCH_BY_UNIQUE_KEY ? UNIQUE_KEY_REPLY_MAX : KEY_REPLY_MAX;
    if (count >= search->count_max || count == reply_max) found->truncated = true;
    return CRK_OK;
}

static int search_broker(struct remoting *r, const struct message_search *search,
                         const struct route_broker *broker, struct found_messages *found,
                         crk_error *err) {
    static const char *const types[] = {
        [SEARCH_BY_KEY] = "K", [SEARCH_BY_UNIQUE_KEY] = "U", [SEARCH_BY_TAG] = "T"};
    bool unique = search->index == SEARCH_BY_UNIQUE_KEY;
    struct call_field fields[] = {
        CALL_TEXT("topic", search->topic),
        CALL_TEXT("key", search->key),
        CALL_INT("maxNum", search->count_max),
        CALL_INT("beginTimestamp", search->begin_ms),
        CALL_INT("endTimestamp", search->end_ms > 0 ? search->end_ms : INT64_MAX),
        CALL_TEXT("indexType", slice_text(types[search->index])),
        CALL_TEXT("_UNIQUE_KEY_QUERY", slice_text(unique ? "true" : "false"))};
    struct call call = {
        .code = REQ_QUERY_MESSAGE, .timeout_ms = QUERY_TIMEOUT_MS, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(r, broker->members[0].address, &call, &reply, err);
    if (status != CRK_OK) return status == RESULT_QUERY_NOT_FOUND ? CRK_OK : status;
    status = add_matches(search, broker, reply->body, found, err);
    free(reply);
    return status;
}

static int check_search(const struct message_search *search, crk_error *err) {
    if (search->count_max < 1 || search->count_max > FOUND_COUNT_MAX)
        return crk_fail(err, CRK_EINVAL, "a search gives 1 to %d messages", FOUND_COUNT_MAX);
    if (search->end_ms > 0 && search->begin_ms > search->end_ms)
        return crk_fail(err, CRK_EINVAL, "the time range ends before it begins");
    return name_check_topic(search->topic, err);
}

int admin_search_by_key(struct remoting *r, const struct message_search *search,
                        struct found_messages *found, crk_error *err) {
    struct route route;
    int status = check_search(search, err);
    if (status == CRK_OK) status = route_fetch(r, search->topic, &route, err);
    if (status != CRK_OK) return status;
    size_t asked = 0;
    for (size_t i = 0; i < route.broker_count; i++) {
        const struct route_broker *broker = &route.brokers[i];
        if (broker->member_count == 0) continue;
        if (search->cluster != NULL && strcmp(search->cluster, broker->cluster) != 0) continue;
        asked++;
        if (search_broker(r, search, broker, found, err) != CRK_OK) {
            error_wrap(err, "broker %s was not searched", broker->name);
            found->gap = *err;
        }
        found_messages_keep_newest(found, (size_t)search->count_max);
    }
    route_free(&route);
    if (asked == 0)
        return crk_fail(err, CRK_ENOTFOUND, "topic %.*s is on no broker of that cluster",
                        SLICE_ARG(search->topic));
    if (found->count > 0 || found->gap.code == CRK_OK) return CRK_OK;
    *err = found->gap;
    return err->code;
}

/* A broker may register a name, while its ids hold an address. */
static bool member_is_at(const struct route_member *member, const struct host *host) {
    struct address address;
    struct host resolved;
    crk_error err;
    char ours[ADDRESS_TEXT_SIZE], theirs[ADDRESS_TEXT_SIZE];
    return address_parse(slice_text(member->address), &address, &err) == CRK_OK &&
           address.port == host->port && host_resolve(&address, &resolved, &err) == CRK_OK &&
           strcmp(host_format(&resolved, ours), host_format(host, theirs)) == 0;
}

static int view(struct remoting *r, struct slice topic, const char *broker, const char *address,
                int64_t log_offset, struct found_messages *found, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", topic), CALL_INT("offset", log_offset)};
    struct call call = {.code = REQ_VIEW_MESSAGE_BY_ID, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(r, address, &call, &reply, err);
    if (status == RESULT_SYSTEM_ERROR) status = err->code = CRK_ENOTFOUND; /* As brokers put it. */
    if (status != CRK_OK) return error_wrap(err, "broker %s", broker);
    struct pull_result result = {.records = reply->body};
    struct record record;
    status = pull_result_next(&result, &record, err);
    if (status == CRK_OK) found_messages_add(found, broker, address, &record);
    free(reply);
    return status;
}

/* Whoever made up the id chose its host, so only a registered address is ever dialled. Adds nothing
 * if there is none: a unique key looks just like an offset id. */
static int view_if_registered(struct remoting *r, const struct message_search *search,
                              const struct host *host, int64_t log_offset,
                              struct found_messages *found, crk_error *err) {
    struct route brokers;
    int status = clusters_fetch_brokers(r, search->cluster, &brokers, err);
    for (size_t i = 0; status == CRK_OK && i < brokers.broker_count; i++) {
        const struct route_broker *broker = &brokers.brokers[i];
        for (size_t m = 0; m < broker->member_count; m++) {
            if (!member_is_at(&broker->members[m], host)) continue;
            status = view(r, search->topic, broker->name, broker->members[m].address, log_offset,
                          found, err);
            goto done;
        }
    }
done:
    route_free(&brokers);
    return status;
}

int admin_search_by_id(struct remoting *r, const struct message_search *search,
                       struct found_messages *found, crk_error *err) {
    size_t before = found->count;
    struct host host;
    int64_t log_offset;
    bool names_host = message_id_parse(search->key, &host, &log_offset);
    int status = names_host ? view_if_registered(r, search, &host, log_offset, found, err) : CRK_OK;
    if (status != CRK_OK || found->count > before) return status;
    struct slice id = slice_of(search->key.data, MIN(search->key.size, (size_t)SHOWN_ID_MAX));
    if (search->topic.size == 0)
        return crk_fail(err, CRK_ENOTFOUND,
                        "%.*s is no offset id of a registered broker; to look for it as a unique "
                        "key, give its topic",
                        SLICE_ARG(id));
    struct message_search by_key = *search;
    by_key.index = SEARCH_BY_UNIQUE_KEY;
    status = admin_search_by_key(r, &by_key, found, err);
    if (status != CRK_OK || found->count > before) return status;
    return crk_fail(err, CRK_ENOTFOUND, "topic %.*s has no message with the id %.*s%s",
                    SLICE_ARG(search->topic), SLICE_ARG(id),
                    names_host ? ", which is no offset id of a registered broker either" : "");
}

struct period {
    struct browse browse;
    struct found_messages *found;
    size_t count_max;
};

/* Once a message is left out, no later one is wanted from any queue, so the period shrinks. */
static bool add_if_early(void *context, const struct route_queue *queue,
                         const struct record *record) {
    struct period *p = context;
    int64_t left_out_ms = found_messages_add_oldest(p->found, p->count_max, queue, record);
    if (left_out_ms == INT64_MAX) return true;
    if (left_out_ms <= MAX(p->browse.begin_ms, 1)) return false; /* None can be earlier. */
    p->browse.end_ms = left_out_ms - 1;
    return true;
}

int admin_search_by_time(struct remoting *r, const struct message_search *search,
                         struct found_messages *found, crk_error *err) {
    if (check_search(search, err) != CRK_OK) return err->code;
    struct period period = {.browse = {.topic = search->topic,
                                       .choice = {.id = ANY_QUEUE},
                                       .begin_ms = search->begin_ms,
                                       .end_ms = search->end_ms,
                                       .count_max = INT64_MAX,
                                       .visit = add_if_early,
                                       .context = &period},
                            .found = found,
                            .count_max = (size_t)search->count_max};
    return admin_messages_browse(r, &period.browse, err);
}

struct single {
    struct found_messages *found;
    int64_t offset;
};

/* A browse moves on to the next message that exists. */
static bool add_if_exact(void *context, const struct route_queue *queue,
                         const struct record *record) {
    const struct single *single = context;
    if (record->queue_offset == single->offset) found_messages_visit(single->found, queue, record);
    return false;
}

int admin_search_by_offset(struct remoting *r, struct slice topic, struct queue_choice queue,
                           int64_t offset, struct found_messages *found, crk_error *err) {
    size_t before = found->count;
    struct single single = {found, offset};
    struct browse browse = {.topic = topic,
                            .choice = queue,
                            .offset = offset,
                            .count_max = 1,
                            .visit = add_if_exact,
                            .context = &single};
    int status = admin_messages_browse(r, &browse, err);
    if (status != CRK_OK || found->count > before) return status;
    return crk_fail(err, CRK_ENOTFOUND, "that queue of topic %.*s has no message at offset %jd",
                    SLICE_ARG(topic), (intmax_t)offset);
}
