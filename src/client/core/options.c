#include "client/core/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/core/status.h"
#include "common/base/nearest.h"

enum { NAMESPACE_SIZE_MAX = 100, INSTANCE_SIZE_MAX = 128 };

#define ROW(...) SETTING_ROW(struct crk_options, __VA_ARGS__)
static const struct setting rows[] = {CLIENT_OPTIONS(ROW)};

const struct settings_schema options_schema = {
    .rows = rows,
    .row_count = ARRAY_SIZE(rows),
    .config_size = sizeof(struct crk_options),
};

static bool has_only(struct slice text, const char *punctuation) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
        if (!plain && strchr(punctuation, c) == NULL) return false;
    }
    return true;
}

static int check_name(struct slice name, size_t size_max, const char *punctuation, crk_error *err) {
    if (name.size <= size_max && has_only(name, punctuation)) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "use up to %zu letters, digits and \"%s\", not \"%.*s\"",
                    size_max, punctuation, SLICE_ARG(name));
}

int options_check_namespace(struct slice value, crk_error *err) {
    return check_name(value, NAMESPACE_SIZE_MAX, "_-|", err);
}

/* It becomes part of a path, for local offsets. */
int options_check_instance(struct slice value, crk_error *err) {
    return check_name(value, INSTANCE_SIZE_MAX, "_-.#@:", err);
}

crk_options *crk_options_new(void) {
    return settings_create(&options_schema);
}

void crk_options_free(crk_options *options) {
    if (options != NULL) settings_free(&options_schema, options);
}

crk_options *options_copy(const crk_options *options) {
    return options != NULL ? settings_copy(&options_schema, options) : crk_options_new();
}

#define SHARE_BOOL(field) to->field = from->field;
#define SHARE_TEXT(field) free(to->field), to->field = mem_strdup(from->field);
#define SHARE_PATH SHARE_TEXT
#define SHARE(kind, field, ...) SHARE_##kind(field)

void options_share_protection(crk_options *to, const crk_options *from) {
    PROTECTION_OPTIONS(SHARE)
}

static crk_status refuse_unknown(const char *name) {
    struct nearest nearest = {.typed = slice_text(name)};
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) nearest_offer(&nearest, slice_text(rows[i].key));
    if (nearest.best.size == 0) return status_invalid("there is no option \"%s\"", name);
    return status_invalid("there is no option \"%s\"; did you mean %.*s?", name,
                          SLICE_ARG(nearest.best));
}

crk_status crk_options_set(crk_options *options, const char *name, const char *value) {
    if (options == NULL || name == NULL || value == NULL)
        return status_invalid("the options, the name and the value must not be NULL");
    const struct setting *row = settings_find(&options_schema, slice_text(name));
    if (row == NULL) return refuse_unknown(name);
    crk_error err;
    return status_report(setting_set(row, options, slice_text(value), &err), &err);
}

crk_status crk_options_set_int(crk_options *options, const char *name, int64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    return crk_options_set(options, name, text);
}

crk_status crk_options_set_bool(crk_options *options, const char *name, bool value) {
    return crk_options_set(options, name, value ? "true" : "false");
}

void crk_options_set_selector(crk_options *options, crk_select_fn *select, void *context) {
    if (options == NULL) return;
    options->select = select;
    options->select_context = context;
}

void crk_options_set_checker(crk_options *options, crk_verdict_fn *check, void *context) {
    if (options == NULL) return;
    options->check = check;
    options->check_context = context;
}
