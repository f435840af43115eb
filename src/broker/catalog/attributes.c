#include "broker/catalog/attributes.h"

#include "common/protocol/codes.h"

/* Apache's lite topics take a family of attributes, on topics and on groups. */
#define LITE_PREFIX "lite."

static const struct attribute_rule *find_rule(const struct attributes *a, struct slice name) {
    for (const struct attribute_rule *rule = a->rules; rule->name != NULL; rule++) {
        CRK_ASSERT(rule - a->rules < ATTRIBUTE_RULES_MAX);
        if (slice_is(name, rule->name)) return rule;
    }
    return NULL;
}

static bool is_among(struct slice value, const char *choices) {
    struct slice rest = slice_text(choices), choice;
    while (slice_split(&rest, '|', &choice))
        if (slice_equal(choice, value)) return true;
    return false;
}

static int check_value(const struct attribute_rule *rule, struct slice value, crk_error *err) {
    if (is_among(value, rule->unsupported))
        return crk_fail(err, CRK_ENOTSUP, "attribute %s=%.*s is not supported", rule->name,
                        SLICE_ARG(value));
    if (rule->choices != NULL) {
        if (is_among(value, rule->choices)) return CRK_OK;
        return crk_fail(err, RESULT_SYSTEM_ERROR, "attribute %s: \"%.*s\" is not one of %s",
                        rule->name, SLICE_ARG(value), rule->choices);
    }
    int64_t number;
    if (slice_to_i64(value, &number) && number >= rule->min && number <= rule->max) return CRK_OK;
    return crk_fail(err, RESULT_SYSTEM_ERROR,
                    "attribute %s: \"%.*s\" is not an integer in %jd..%jd", rule->name,
                    SLICE_ARG(value), (intmax_t)rule->min, (intmax_t)rule->max);
}

static int edit(struct attributes *a, struct slice key, struct slice value, crk_error *err) {
    bool sets = slice_starts_with(key, SLICE("+"));
    if (!sets && (!slice_starts_with(key, SLICE("-")) || value.size > 0))
        return crk_fail(err, RESULT_SYSTEM_ERROR,
                        "attribute edit \"%.*s\" is neither +key=value nor -key", SLICE_ARG(key));
    struct slice name = slice_skip(key, 1);
    if (slice_starts_with(name, SLICE(LITE_PREFIX)))
        return crk_fail(err, CRK_ENOTSUP, "attribute %.*s is not supported", SLICE_ARG(name));
    const struct attribute_rule *rule = find_rule(a, name);
    if (rule == NULL)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "unknown attribute \"%.*s\"", SLICE_ARG(name));

    size_t index = (size_t)(rule - a->rules);
    if (a->edits[index].made)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "attribute %s is edited twice", rule->name);
    if (!sets && json_get(a->stored, rule->name) == NULL)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "cannot remove attribute %s: it is not set",
                        rule->name);
    a->edits[index].made = true;
    a->edits[index].value = sets ? value : SLICE_NONE;
    return sets ? check_value(rule, value, err) : CRK_OK;
}

int attributes_edit_list(struct attributes *a, struct slice list, crk_error *err) {
    struct slice item;
    int status = CRK_OK;
    while (status == CRK_OK && slice_split(&list, ',', &item)) {
        struct slice key = SLICE_NONE;
        slice_split(&item, '=', &key);
        status = edit(a, key, item, err);
    }
    return status;
}

int attributes_edit_map(struct attributes *a, const struct json *map, crk_error *err) {
    if (map != NULL && map->type != JSON_OBJECT)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "attributes is not an object");
    JSON_FOR_EACH (member, map) {
        int status = edit(a, json_text(member->key), json_text(member), err);
        if (status != CRK_OK) return status;
    }
    return CRK_OK;
}

int attributes_check_stored(const struct attributes *a, crk_error *err) {
    for (const struct attribute_rule *rule = a->rules; rule->name != NULL; rule++) {
        struct slice value = json_text(json_get(a->stored, rule->name));
        if (is_among(value, rule->unsupported)) return check_value(rule, value, err);
    }
    return CRK_OK;
}

struct slice attributes_edited(const struct attributes *a, const char *name) {
    const struct attribute_rule *rule = find_rule(a, slice_text(name));
    CRK_ASSERT(rule != NULL);
    return a->edits[rule - a->rules].value;
}

void attributes_write(const struct attributes *a, struct json_writer *w) {
    json_begin_object(w, "attributes");
    for (size_t i = 0; a->rules[i].name != NULL; i++) {
        const char *name = a->rules[i].name;
        struct slice value =
            a->edits[i].made ? a->edits[i].value : json_text(json_get(a->stored, name));
        if (value.data != NULL) json_add(w, name, value);
    }
    JSON_FOR_EACH (member, a->stored) {
        if (find_rule(a, json_text(member->key)) != NULL) continue;
        json_key(w, json_text(member->key));
        json_add(w, NULL, json_text(member));
    }
    json_end_object(w);
}
