#include "access/users_json.h"

enum { WORD_SHOWN_MAX = 80 };

/* In the order of their bits. */
#define ACTION_NAMES "Pub|Sub|Create|Update|Delete|Get|List|All"

static int choose(const char *choices, struct slice word, int *index, crk_error *err) {
    *index = settings_find_choice(slice_text(choices), word);
    if (*index >= 0) return CRK_OK;
    word.size = MIN(word.size, (size_t)WORD_SHOWN_MAX);
    return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not one of %s", SLICE_ARG(word), choices);
}

int resource_parse(struct slice text, struct resource *r, crk_error *err) {
    *r = (struct resource){.reach = REACH_EVERYTHING, .name = SLICE("")};
    if (slice_is(text, "*")) return CRK_OK;
    struct slice type;
    int index;
    if (!slice_split(&text, ':', &type) || text.size == 0)
        return crk_fail(err, CRK_EINVAL, "a resource is *, or is written like Topic:orders");
    if (choose("Cluster|Namespace|Topic|Group", type, &index, err) != CRK_OK) return err->code;
    *r = (struct resource){REACH_NAME, (enum access_resource)index, text};
    const uint8_t *star = memchr(text.data, '*', text.size);
    if (star == NULL) return CRK_OK;
    if (star != text.data + text.size - 1)
        return crk_fail(err, CRK_EINVAL, "a * can only end the name of a resource");
    r->reach = --r->name.size > 0 ? REACH_PREFIX : REACH_TYPE;
    return CRK_OK;
}

static void resource_format(const struct resource *r, struct buf *out) {
    if (r->reach != REACH_EVERYTHING)
        buf_printf(out, "%s:%.*s", resource_type_name(r->type), SLICE_ARG(r->name));
    if (r->reach != REACH_NAME) buf_add_u8(out, '*');
}

int policy_type_parse(struct slice text, bool *is_default, crk_error *err) {
    int index = 0;
    int status = text.size > 0 ? choose("Custom|Default", text, &index, err) : CRK_OK;
    *is_default = index == 1;
    return status;
}

static int read_entry(const struct json *object, struct entry *e, crk_error *err) {
    int index;
    if (resource_parse(json_text(json_get(object, "resource")), &e->resource, err) != CRK_OK ||
        choose("Allow|Deny", json_text(json_get(object, "decision")), &index, err) != CRK_OK)
        return err->code;
    e->denies = index == 1;
    JSON_FOR_EACH (action, json_get(object, "actions")) {
        if (choose(ACTION_NAMES, slice_trim(json_text(action)), &index, err) != CRK_OK)
            return err->code;
        e->actions |= 1U << index;
    }
    if (e->actions == 0) return crk_fail(err, CRK_EINVAL, "an entry needs a list of actions");
    /* No sources means any source, so a malformed list must not pass for an empty one. */
    const struct json *sources = json_get(object, "sourceIps");
    if (sources != NULL && sources->type != JSON_ARRAY)
        return crk_fail(err, CRK_EINVAL, "sourceIps must be a list");
    JSON_FOR_EACH (source, sources) {
        if (slice_trim(json_text(source)).size == 0)
            return crk_fail(err, CRK_EINVAL, "sourceIps has a blank address");
        if (addresses_add(&e->sources, json_text(source), err) != CRK_OK) return err->code;
    }
    return CRK_OK;
}

/* `given` holds this request's entries: of two for one resource, neither may silently be lost. */
static int add_entry(struct user *user, struct table *given, const struct entry *e,
                     crk_error *err) {
    struct buf key = {0};
    buf_add_u8(&key, e->is_default);
    resource_format(&e->resource, &key);
    const struct entry *old = user_find_entry(user, &e->resource, e->is_default);
    bool repeated = table_put(given, buf_slice(&key), user) != NULL;
    bool same = old != NULL && old->actions == e->actions && old->denies == e->denies &&
                old->sources.range_count + e->sources.range_count == 0;
    int status = repeated && !same ? crk_fail(err, CRK_EINVAL, "a policy has two entries for %s",
                                              buf_text(&key) + 1)
                                   : user_put_entry(user, e, err);
    buf_free(&key);
    return status;
}

static int read_policy(struct user *user, struct table *given, const struct json *policy,
                       crk_error *err) {
    bool is_default;
    int status = policy_type_parse(json_text(json_get(policy, "policyType")), &is_default, err);
    JSON_FOR_EACH (object, json_get(policy, "entries")) {
        struct entry e = {.is_default = is_default};
        if (status == CRK_OK) status = read_entry(object, &e, err);
        if (status == CRK_OK) status = add_entry(user, given, &e, err);
        addresses_free(&e.sources);
    }
    if (status == CRK_OK && json_count(json_get(policy, "entries")) == 0)
        return crk_fail(err, CRK_EINVAL, "a policy needs a list of entries");
    return status;
}

int policies_read_json(struct user *user, const struct json *object, crk_error *err) {
    struct table given = {0};
    int status = CRK_OK;
    JSON_FOR_EACH (policy, json_get(object, "policies")) {
        if (status == CRK_OK) status = read_policy(user, &given, policy, err);
    }
    table_free(&given, NULL);
    return status;
}

void addresses_write_json(const struct addresses *set, const char *key, struct json_writer *w) {
    json_begin_array(w, key);
    for (size_t i = 0; i < set->pattern_count; i++) json_add_text(w, NULL, set->patterns[i]);
    json_end_array(w);
}

static void write_entry(const struct entry *e, struct json_writer *w) {
    struct buf resource = {0};
    resource_format(&e->resource, &resource);
    json_begin_object(w, NULL);
    json_begin_array(w, "actions");
    struct slice names = SLICE(ACTION_NAMES), name;
    for (unsigned bit = 1; slice_split(&names, '|', &name); bit <<= 1)
        if ((e->actions & bit) != 0) json_add(w, NULL, name);
    json_end_array(w);
    json_add_text(w, "decision", e->denies ? "Deny" : "Allow");
    json_add(w, "resource", buf_slice(&resource));
    if (e->sources.pattern_count > 0) addresses_write_json(&e->sources, "sourceIps", w);
    json_end_object(w);
    buf_free(&resource);
}

static bool passes(const struct entry *e, struct slice filter) {
    if (filter.size == 0) return true;
    struct buf text = {0};
    resource_format(&e->resource, &text);
    bool found = memmem(text.data, text.size, filter.data, filter.size) != NULL;
    buf_free(&text);
    return found;
}

bool policies_have(const struct user *user, struct slice filter) {
    for (size_t i = 0; i < user->entry_count; i++)
        if (passes(&user->entries[i], filter)) return true;
    return false;
}

static void write_policy(const struct user *user, bool is_default, struct slice filter,
                         struct json_writer *w) {
    bool begun = false;
    for (size_t i = 0; i < user->entry_count; i++) {
        const struct entry *e = &user->entries[i];
        if (e->is_default != is_default || !passes(e, filter)) continue;
        if (!begun) {
            json_begin_object(w, NULL);
            json_add_text(w, "policyType", is_default ? "Default" : "Custom");
            json_begin_array(w, "entries");
        }
        begun = true;
        write_entry(e, w);
    }
    if (!begun) return;
    json_end_array(w);
    json_end_object(w);
}

void policies_write_json(const struct user *user, struct slice filter, struct json_writer *w) {
    json_begin_array(w, "policies");
    write_policy(user, false, filter, w);
    write_policy(user, true, filter, w);
    json_end_array(w);
}
