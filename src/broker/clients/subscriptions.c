#include "broker/clients/subscriptions.h"

#include <stdlib.h>

#include "common/protocol/names.h"
#include "common/protocol/properties.h"

/* For counting memory: table entries and allocators' headers. */
enum { SUBSCRIPTION_OVERHEAD = 256, TAG_OVERHEAD = 32, SQL_BYTES_PER_CHARACTER = 32 };

static bool is_retry_topic(const char *topic) {
    return slice_starts_with(slice_text(topic), SLICE(RETRY_TOPIC_PREFIX));
}

static uint64_t meaning_of(const struct topic_subscription *s) {
    uint64_t parts[] = {table_hash(slice_text(s->topic)), table_hash(slice_text(s->type)), 0};
    if (s->filter == NULL || strcmp(s->type, "TAG") != 0) {
        parts[2] = table_hash(slice_trim(slice_text(s->expression)));
    } else {
        for (size_t i = 0; i < filter_tag_count(s->filter); i++)
            parts[2] += table_hash(filter_tag(s->filter, i));
    }
    return table_hash(slice_of(parts, sizeof parts));
}

/* The text counts twice, because the filter has its own copy. */
static size_t bytes_of(const struct topic_subscription *s, size_t text_size) {
    size_t compiled =
        s->filter != NULL ? filter_tag_count(s->filter) * TAG_OVERHEAD : sizeof *s->problem;
    if (s->filter != NULL && filter_sql(s->filter) != NULL)
        compiled = filter_expression(s->filter).size * SQL_BYTES_PER_CHARACTER;
    return sizeof *s + SUBSCRIPTION_OVERHEAD + compiled + 2 * text_size;
}

/* `codeSet` is ignored: Go and C++ do not compute it as Java does. */
static struct topic_subscription *subscription_create(const struct json *data, struct slice topic) {
    struct slice type = json_text(json_get(data, "expressionType"));
    struct slice expression = json_text(json_get(data, "subString"));
    struct topic_subscription *s = mem_alloc(sizeof *s);
    s->topic = slice_dup(topic);
    s->type = slice_dup(type.size > 0 ? type : SLICE("TAG"));
    s->expression = slice_dup(expression);
    s->version = json_int(json_get(data, "subVersion"), 0);
    s->class_filter = json_bool(json_get(data, "classFilterMode"), false);
    list_init(&s->in_group);
    crk_error err;
    if (filter_compile(type, expression, &s->filter, &err) != CRK_OK) {
        s->filter = NULL;
        s->problem = mem_alloc(sizeof *s->problem);
        *s->problem = err;
    }
    s->meaning = meaning_of(s);
    s->bytes = bytes_of(s, topic.size + type.size + expression.size);
    return s;
}

static void subscription_free(void *value) {
    struct topic_subscription *s = value;
    CRK_ASSERT(list_is_empty(&s->in_group));
    filter_unref(s->filter);
    free(s->problem);
    free(s->expression);
    free(s->type);
    free(s->topic);
    free(s);
}

static int set_add(struct subscription_set *set, const struct json *data, size_t *allowance,
                   crk_error *err) {
    struct slice topic = json_text(json_get(data, "topic"));
    if (topic.size == 0 || topic.size > RETRY_TOPIC_NAME_MAX || memchr(topic.data, 0, topic.size))
        return crk_fail(err, CRK_EINVAL, "a subscription's topic must be text of 1 to %d bytes",
                        RETRY_TOPIC_NAME_MAX);
    const struct topic_subscription *twin = table_get(&set->by_topic, topic);
    if (twin != NULL && twin->version >= json_int(json_get(data, "subVersion"), 0)) return CRK_OK;
    struct topic_subscription *s = subscription_create(data, topic);
    void *replaced = table_put(&set->by_topic, topic, s);
    if (replaced != NULL) subscription_free(replaced);
    if (s->bytes > *allowance)
        return crk_fail(err, CRK_EINVAL, "one heartbeat's subscriptions may take at most %d MiB",
                        SUBSCRIPTION_ALLOWANCE / MIB);
    *allowance -= s->bytes;
    return CRK_OK;
}

int subscription_set_parse(const struct json *list, size_t *allowance,
                           struct subscription_set **set, crk_error *err) {
    struct subscription_set *made = mem_alloc(sizeof *made);
    JSON_FOR_EACH (data, list) {
        if (set_add(made, data, allowance, err) == CRK_OK) continue;
        subscription_set_free(made);
        return err->code;
    }
    TABLE_FOR_EACH (entry, &made->by_topic) {
        const struct topic_subscription *s = entry->value;
        made->bytes += s->bytes;
        if (!is_retry_topic(s->topic)) made->meaning += s->meaning;
    }
    *set = made;
    return CRK_OK;
}

void subscription_set_free(struct subscription_set *set) {
    if (set == NULL) return;
    table_free(&set->by_topic, subscription_free);
    free(set);
}

struct topic_subscription *subscription_set_find(const struct subscription_set *set,
                                                 struct slice topic) {
    return set != NULL ? table_get(&set->by_topic, topic) : NULL;
}

static size_t topic_count(const struct subscription_set *set) {
    return set != NULL ? set->by_topic.count : 0;
}

bool subscription_sets_share_all_topics(const struct subscription_set *a,
                                        const struct subscription_set *b) {
    if (topic_count(a) != topic_count(b)) return false;
    if (a == NULL) return true;
    TABLE_FOR_EACH (entry, &a->by_topic) {
        if (subscription_set_find(b, entry->key) == NULL) return false;
    }
    return true;
}

static const char *first_unmatched(const struct subscription_set *set,
                                   const struct subscription_set *other) {
    TABLE_FOR_EACH (entry, &set->by_topic) {
        const struct topic_subscription *s = entry->value;
        const struct topic_subscription *match = subscription_set_find(other, entry->key);
        if (!is_retry_topic(s->topic) && (match == NULL || match->meaning != s->meaning))
            return s->topic;
    }
    return NULL;
}

const char *subscription_sets_differ_on(const struct subscription_set *a,
                                        const struct subscription_set *b) {
    const char *topic = first_unmatched(a, b);
    return topic != NULL ? topic : first_unmatched(b, a);
}

void subscription_write_json(const struct topic_subscription *s, struct json_writer *w,
                             const char *key) {
    size_t tag_count = s->filter != NULL ? filter_tag_count(s->filter) : 0;
    json_begin_object(w, key);
    json_add_bool(w, "classFilterMode", s->class_filter);
    json_begin_array(w, "codeSet");
    for (size_t i = 0; i < tag_count; i++)
        json_add_int(w, NULL, java_hash(0, filter_tag(s->filter, i)));
    json_end_array(w);
    json_add_text(w, "expressionType", s->type);
    json_add_text(w, "subString", s->expression);
    json_add_int(w, "subVersion", s->version);
    json_begin_array(w, "tagsSet");
    for (size_t i = 0; i < tag_count; i++) json_add(w, NULL, filter_tag(s->filter, i));
    json_end_array(w);
    json_add_text(w, "topic", s->topic);
    json_end_object(w);
}
