#include "broker/pop/sources.h"

#include "broker/bitmaps/bitmaps.h"
#include "broker/config.h"
#include "broker/filter/scan.h"
#include "broker/groups/groups.h"
#include "broker/scripts/scripts.h"
#include "common/base/table.h"
#include "common/protocol/properties.h"

enum { PERCENT = 100, NO_OFFSET = -1 };

#define PROPERTY_RECEIPT SLICE("POP_CK")

static int admit_topic(const struct pop_needs *needs, struct pop_scope *scope, crk_error *err) {
    if (!topics_find(needs->topics, scope->topic, &scope->config))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic[%.*s] not exist on this broker",
                        SLICE_ARG(scope->topic));
    if (!(scope->config.perm & PERM_READ) || scope->config.internal)
        return crk_fail(err, RESULT_NO_PERMISSION, "the topic[%.*s] may not be popped: %s",
                        SLICE_ARG(scope->topic),
                        scope->config.internal ? "it is the broker's own" : "it is not readable");
    if (scope->queue_id >= scope->config.read_queues)
        return crk_fail(err, RESULT_INVALID_PARAMETER,
                        "queueId[%d] is illegal: topic[%.*s] has %d queues to read",
                        scope->queue_id, SLICE_ARG(scope->topic), scope->config.read_queues);
    if (pop_is_guarded_retry(needs, scope->topic, scope->group))
        return crk_fail(err, RESULT_NO_PERMISSION,
                        "under access control, group %.*s gets the retries in %.*s only by popping "
                        "their own topic",
                        SLICE_ARG(scope->group), SLICE_ARG(scope->topic));
    size_t retry_size = sizeof RETRY_TOPIC_PREFIX + scope->group.size + scope->topic.size;
    if (pop_kind_of(scope->topic) == POP_KIND_TOPIC && retry_size > RETRY_TOPIC_NAME_MAX)
        return crk_fail(err, RESULT_INVALID_PARAMETER,
                        "the group's and the topic's names make a retry topic's of %zu bytes; the "
                        "limit is %d",
                        retry_size, RETRY_TOPIC_NAME_MAX);
    return CRK_OK;
}

int pop_scope_admit(const struct pop_needs *needs, struct pop_scope *scope, crk_error *err) {
    if (!(needs->config->broker_permission & PERM_READ))
        return crk_fail(err, RESULT_NO_PERMISSION,
                        "this broker may not be read: its brokerPermission is %jd",
                        (intmax_t)needs->config->broker_permission);
    struct group_config group;
    int status = admit_topic(needs, scope, err);
    if (status == CRK_OK) status = groups_ensure(needs->groups, scope->group, &group, err);
    if (status != CRK_OK) return status;
    if (!group.consume_enable ||
        (group.has_forbidden_topics && groups_forbids(needs->groups, scope->group, scope->topic)))
        return crk_fail(err, RESULT_NO_PERMISSION, "subscription group no permission, %.*s: %s",
                        SLICE_ARG(scope->group),
                        group.consume_enable ? "the topic is forbidden to it"
                                             : "its consumeEnable is false");
    scope->priority_factor = group.priority_factor;
    scope->bitmaps = needs->bitmaps;
    scope->scripts = needs->scripts;
    return CRK_OK;
}

void pop_topic_name(struct buf *out, enum pop_kind kind, struct slice group, struct slice topic) {
    if (kind != POP_KIND_TOPIC) {
        buf_add_text(out, RETRY_TOPIC_PREFIX);
        buf_add(out, group);
        buf_add_u8(out, kind == POP_KIND_RETRY_V1 ? '_' : '+');
    }
    buf_add(out, topic);
}

enum pop_kind pop_kind_of(struct slice topic) {
    if (!slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX))) return POP_KIND_TOPIC;
    return memchr(topic.data, '+', topic.size) != NULL ? POP_KIND_RETRY_V2 : POP_KIND_RETRY_V1;
}

struct slice pop_retry_origin(struct slice topic, struct slice group) {
    if (group.size == 0 || !slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX))) return SLICE_NONE;
    struct slice rest = slice_skip(topic, strlen(RETRY_TOPIC_PREFIX));
    if (!slice_starts_with(rest, group)) return SLICE_NONE;
    rest = slice_skip(rest, group.size);
    /* %RETRY%a_b+c is group a_b's alone. */
    struct slice separator = pop_kind_of(topic) == POP_KIND_RETRY_V2 ? SLICE("+") : SLICE("_");
    return slice_starts_with(rest, separator) ? slice_skip(rest, 1) : SLICE_NONE;
}

bool pop_is_guarded_retry(const struct pop_needs *needs, struct slice topic, struct slice group) {
    return (needs->config->acl_enable || needs->config->authorization_enabled) &&
           pop_kind_of(topic) == POP_KIND_RETRY_V1 && pop_retry_origin(topic, group).size > 0;
}

struct listing {
    const struct pop_needs *needs;
    const struct pop_scope *scope;
    struct store_reader *reader;
    struct pop_sources *sources;
};

/* As for a pull, a new group replays a queue whose first message still counts as in memory. */
static bool is_young(const struct listing *l, struct queue *queue) {
    struct store *store = l->needs->store;
    if (queue_min_offset(queue) > 0) return false;
    if (queue_max_offset(queue) == 0) return true;
    int64_t young_bytes =
        (int64_t)(uv_get_total_memory() / PERCENT) * l->needs->config->in_memory_percent;
    if (store_readable_offset(store) - store_min_offset(store) <= young_bytes) return true;
    struct record first;
    crk_error err;
    return store_read_one(l->reader, queue, 0, &first, &err) == CRK_OK &&
           store_readable_offset(store) - first.log_offset <= young_bytes;
}

/* `config` is NULL for a topic that does not exist. */
static void add_source(const struct listing *l, struct queue *queue, enum pop_kind kind,
                       const struct topic_config *config) {
    struct pop_source s = {.queue = queue,
                           .key = {l->scope->group, queue_topic(queue),
                                   config != NULL ? config->generation : TOPIC_GENERATION_PENDING,
                                   queue_id(queue)},
                           .kind = kind,
                           .stored = NO_OFFSET,
                           .exists = config != NULL};
    if (s.exists) {
        if (offsets_find(l->needs->offsets, &s.key, &s.stored))
            s.offset = s.stored;
        else if (kind == POP_KIND_TOPIC && !l->scope->from_first && !is_young(l, queue))
            s.offset = queue_max_offset(queue) - 1;
        s.offset = MAX(MIN(s.offset, queue_max_offset(queue)), queue_min_offset(queue));
    }
    ARRAY_RESERVE(l->sources->items, l->sources->capacity, l->sources->count + 1);
    l->sources->items[l->sources->count++] = s;
}

static void add_retries(const struct listing *l) {
    if (l->scope->ordered || pop_kind_of(l->scope->topic) != POP_KIND_TOPIC) return;
    struct buf name = {0};
    for (enum pop_kind kind = POP_KIND_RETRY_V1; kind <= POP_KIND_RETRY_V2; kind++) {
        name.size = 0;
        pop_topic_name(&name, kind, l->scope->group, l->scope->topic);
        struct topic_config config;
        bool exists = topics_find(l->needs->topics, buf_slice(&name), &config);
        for (int32_t id = 0; id < (exists ? MAX(config.read_queues, 1) : 1); id++)
            add_source(l, store_queue(l->needs->store, buf_slice(&name), id), kind,
                       exists ? &config : NULL);
    }
    buf_free(&name);
}

static void add_queues(const struct listing *l, bool by_priority, uint64_t turn) {
    const struct pop_scope *scope = l->scope;
    int32_t count = scope->queue_id < 0 ? scope->config.read_queues : 1;
    for (int32_t i = 0; i < count; i++) {
        int32_t id = (int32_t)((turn + (uint64_t)i) % (uint64_t)count);
        if (by_priority) id = l->needs->config->priority_ascending ? count - 1 - i : i;
        if (scope->queue_id >= 0) id = scope->queue_id;
        add_source(l, store_queue(l->needs->store, scope->topic, id), POP_KIND_TOPIC,
                   &scope->config);
    }
}

void pop_sources_list(const struct pop_needs *needs, const struct pop_scope *scope,
                      struct store_reader *reader, uint64_t turn, struct pop_sources *sources) {
    uint64_t dice = table_hash(slice_of(&turn, sizeof turn));
    bool by_priority = scope->config.message_type == MESSAGE_TYPE_PRIORITY && !scope->ordered &&
                       (int32_t)(dice % PERCENT) < scope->priority_factor;
    dice /= PERCENT;
    bool retries_first =
        (int64_t)(dice % PERCENT) < (by_priority ? needs->config->pop_priority_retry_percent
                                                 : needs->config->pop_retry_percent);
    struct listing listing = {needs, scope, reader, sources};
    sources->count = 0;
    if (retries_first) add_retries(&listing);
    add_queues(&listing, by_priority, dice / PERCENT);
    if (!retries_first) add_retries(&listing);
}

int64_t pop_sources_rest(const struct pop_sources *sources) {
    int64_t rest = 0;
    for (size_t i = 0; i < sources->count; i++)
        rest += MAX(queue_max_offset(sources->items[i].queue) - sources->items[i].offset, 0);
    return rest;
}

struct retry_filter {
    struct read_filter subscription;
    struct slice group;
};

/* %RETRY%g_a_b serves group g_a on topic b, group g on topic a_b, and the pulling group g_a_b.
 * Apache before 5.5 names no group, but its POP retries can still be told from a puller's. */
bool pop_retry_is_for(const struct record *record, struct slice group) {
    struct slice origin = properties_get(record->properties, PROPERTY_ORIGIN_GROUP);
    if (origin.size > 0) return slice_equal(origin, group);
    return properties_get(record->properties, PROPERTY_RETRY_TOPIC).size == 0 ||
           properties_get(record->properties, PROPERTY_FIRST_POP_TIME).size > 0;
}

static bool retry_record_passes(void *context, const struct record *record) {
    const struct retry_filter *filter = context;
    if (!pop_retry_is_for(record, filter->group)) return false;
    const struct read_filter *inner = &filter->subscription;
    return inner->glance == NULL || inner->glance(inner->glance_context, record);
}

void pop_scope_begin_scan(struct pop_scope *scope, const struct store_reader *reader) {
    if (scope->filter != NULL && filter_sql(scope->filter) != NULL)
        scope->scan_deadline_ns = filter_deadline_ns(reader);
}

bool pop_scope_scan_is_late(const struct pop_scope *scope) {
    return scope->scan_deadline_ns != 0 && uv_hrtime() >= scope->scan_deadline_ns;
}

int pop_source_read(const struct pop_scope *scope, const struct pop_source *source,
                    struct store_reader *reader, size_t count_max, size_t bytes_max,
                    struct read_result *result, crk_error *err) {
    struct read_query query = {.queue = source->exists ? source->queue : NULL,
                               .offset = source->offset,
                               .count_max = count_max,
                               .bytes_max = bytes_max,
                               .deadline_ns = scope->scan_deadline_ns};
    int status = filter_prepare(scope->filter, reader, &query, err);
    if (status != CRK_OK) return status;
    struct script_test test = {scope->scripts,
                               scope->filter != NULL ? filter_sql(scope->filter) : NULL};
    scripts_add_test(&test, &query.filter);
    struct retry_filter retry = {query.filter, scope->group};
    if (source->kind == POP_KIND_RETRY_V1) {
        query.filter.glance = retry_record_passes;
        query.filter.glance_context = &retry;
    }
    return bitmaps_read(scope->bitmaps, scope->filter, reader, &query, result, err);
}

static bool render_retry(struct buf *out, struct slice topic, struct slice bytes,
                         struct slice receipt) {
    struct record record;
    crk_error err;
    if (record_decode(bytes, &record, &err) != CRK_OK) return false;
    struct buf properties = {0};
    const struct slice dropped[] = {PROPERTY_TRAILER, PROPERTY_RECEIPT};
    properties_add_except(&properties, record.properties, dropped, ARRAY_SIZE(dropped));
    if (receipt.size > 0) properties_add(&properties, PROPERTY_RECEIPT, receipt);
    record.topic = topic;
    record.properties = buf_slice(&properties);
    size_t start = out->size;
    bool fits = record_encode(out, &record, SLICE_NONE, &err) == CRK_OK;
    if (fits)
        record_seal(out->data + start, record.queue_offset, record.log_offset, record.store_ms);
    buf_free(&properties);
    return fits;
}

/* A retry with no room for a receipt goes as it is: clients then build one from the header. */
void pop_render(struct buf *out, const struct pop_scope *scope, const struct pop_source *source,
                struct slice record, struct slice receipt) {
    if (source->kind == POP_KIND_TOPIC || !render_retry(out, scope->topic, record, receipt))
        buf_add(out, record);
}
