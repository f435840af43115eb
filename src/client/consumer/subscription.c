#include "client/consumer/subscription.h"

#include <stdlib.h>

#include "common/protocol/properties.h"

static struct slice take_tag(struct slice *rest) {
    const uint8_t *bars = memmem(rest->data, rest->size, "||", 2);
    struct slice tag = slice_of(rest->data, bars ? (size_t)(bars - rest->data) : rest->size);
    *rest = slice_skip(*rest, bars ? tag.size + 2 : tag.size);
    return slice_trim(tag);
}

static void split_tags(struct subscription *s) {
    size_t capacity = 0;
    for (struct slice rest = slice_text(s->expression); rest.size > 0;) {
        struct slice tag = take_tag(&rest);
        if (tag.size == 0) continue;
        ARRAY_RESERVE(s->tags, capacity, s->tag_count + 1);
        s->tags[s->tag_count++] = tag;
    }
}

static bool names_tags(const struct subscription *s) {
    return !s->is_sql && strcmp(s->expression, "*") != 0;
}

static struct subscription *make(const char *topic, struct slice expression, bool is_sql,
                                 int64_t version) {
    struct subscription *s = mem_alloc(sizeof *s);
    *s = (struct subscription){mem_strdup(topic), slice_dup(expression), is_sql, version, NULL, 0};
    if (names_tags(s)) split_tags(s);
    return s;
}

int subscription_new(const char *topic, const char *expression, bool is_sql, int64_t version,
                     struct subscription **out, crk_error *err) {
    *out = NULL;
    struct slice text = slice_trim(slice_text(expression));
    if (text.size > EXPRESSION_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "the expression has %zu bytes, and the limit is %d",
                        text.size, EXPRESSION_SIZE_MAX);
    if (text.size == 0 && is_sql) return crk_fail(err, CRK_EINVAL, "the SQL92 expression is empty");
    struct subscription *s = make(topic, text.size > 0 ? text : SLICE("*"), is_sql, version);
    if (names_tags(s) && s->tag_count == 0) {
        subscription_free(s);
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" names no tag", SLICE_ARG(text));
    }
    *out = s;
    return CRK_OK;
}

struct subscription *subscription_copy(const struct subscription *s) {
    return make(s->topic, slice_text(s->expression), s->is_sql, s->version);
}

void subscription_free(struct subscription *s) {
    if (s == NULL) return;
    free(s->topic);
    free(s->expression);
    free(s->tags);
    free(s);
}

void subscriptions_free(struct subscription **array, size_t count) {
    for (size_t i = 0; i < count; i++) subscription_free(array[i]);
    free(array);
}

bool subscription_matches(const struct subscription *s, struct slice tag) {
    for (size_t i = 0; i < s->tag_count; i++)
        if (slice_equal(s->tags[i], tag)) return true;
    return s->tag_count == 0;
}

void subscription_write(struct json_writer *w, const char *key, const struct subscription *s) {
    json_begin_object(w, key);
    json_add_bool(w, "classFilterMode", false);
    json_begin_array(w, "codeSet");
    for (size_t i = 0; i < s->tag_count; i++) json_add_int(w, NULL, java_hash(0, s->tags[i]));
    json_end_array(w);
    json_add_text(w, "expressionType", s->is_sql ? "SQL92" : "TAG");
    json_add_text(w, "subString", s->expression);
    json_add_int(w, "subVersion", s->version);
    json_begin_array(w, "tagsSet");
    for (size_t i = 0; i < s->tag_count; i++) json_add(w, NULL, s->tags[i]);
    json_end_array(w);
    json_add_text(w, "topic", s->topic);
    json_end_object(w);
}
