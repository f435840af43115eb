#include "common/base/settings.h"

#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/config_file.h"

static void *field_of(const struct setting *s, void *config) {
    return (char *)config + s->offset;
}

static bool is_text(const struct setting *s) {
    return s->type == SETTING_TEXT || s->type == SETTING_PATH;
}

static int set_int(const struct setting *s, void *field, struct slice text, crk_error *err) {
    int64_t value;
    if (!slice_to_i64(text, &value) || value < s->min || value > s->max)
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not an integer in %jd..%jd", SLICE_ARG(text),
                        (intmax_t)s->min, (intmax_t)s->max);
    if (s->live)
        *(_Atomic int64_t *)field = value;
    else
        *(int64_t *)field = value;
    return CRK_OK;
}

static int set_bool(const struct setting *s, void *field, struct slice text, crk_error *err) {
    if (!slice_is_nocase(text, "true") && !slice_is_nocase(text, "false"))
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" is neither true nor false", SLICE_ARG(text));
    bool value = slice_is_nocase(text, "true");
    if (s->live)
        *(_Atomic bool *)field = value;
    else
        *(bool *)field = value;
    return CRK_OK;
}

int settings_find_choice(struct slice choices, struct slice value) {
    struct slice choice;
    for (int i = 0; slice_split(&choices, '|', &choice); i++)
        if (value.size > 0 && choice.size == value.size &&
            strncasecmp((const char *)choice.data, (const char *)value.data, value.size) == 0)
            return i;
    return -1;
}

static int set_choice(const struct setting *s, void *field, struct slice text, crk_error *err) {
    int position = settings_find_choice(slice_text(s->choices), text);
    if (position < 0)
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not one of %s", SLICE_ARG(text), s->choices);
    if (s->live)
        *(_Atomic int *)field = position;
    else
        *(int *)field = position;
    return CRK_OK;
}

static void store_text(const struct setting *s, char **field, struct slice text) {
    free(*field);
    if (s->type == SETTING_PATH && slice_starts_with(text, SLICE("~/")))
        *field = mem_printf("%s%.*s", settings_home_directory(), SLICE_ARG(slice_skip(text, 1)));
    else
        *field = mem_printf("%.*s", SLICE_ARG(text));
}

/* A computed default comes from outside, so settings_check tests it if it is still in force. */
static void store_default_text(const struct setting *s, char **field) {
    struct buf computed = {0};
    if (s->compute != NULL) s->compute(&computed);
    store_text(s, field,
               s->compute != NULL ? slice_trim(buf_slice(&computed)) : slice_text(s->initial));
    buf_free(&computed);
}

/* Java would take quotes and a comment as part of the value, which is never what was meant: the
 * store, say, would quietly be made somewhere else. */
static int check_text(const struct setting *s, struct slice text, crk_error *err) {
    if (slice_starts_with(text, SLICE("\"")) || slice_starts_with(text, SLICE("'")))
        return crk_fail(err, CRK_EINVAL, "%.*s has quotes; leave them out",
                        SLICE_ARG(s->secret ? SLICE("the value") : text));
    for (size_t i = 1; i < text.size; i++)
        if (text.data[i] == '#' && text.data[i - 1] <= ' ')
            return crk_fail(err, CRK_EINVAL, "a comment must have a line of its own");
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ')
            return crk_fail(err, CRK_EINVAL,
                            "the value has a control character; write \\\\ for a backslash");
    return text.size > 0 && s->check != NULL ? s->check(text, err) : CRK_OK;
}

static int set_text(const struct setting *s, char **field, struct slice text, crk_error *err) {
    if (check_text(s, text, err) != CRK_OK) return err->code;
    if (text.size == 0)
        store_default_text(s, field);
    else
        store_text(s, field, text);
    return CRK_OK;
}

static int set_field(const struct setting *s, void *field, struct slice text, crk_error *err) {
    switch (s->type) {
    case SETTING_INT: return set_int(s, field, text, err);
    case SETTING_BOOL: return set_bool(s, field, text, err);
    case SETTING_CHOICE: return set_choice(s, field, text, err);
    default: return set_text(s, field, text, err);
    }
}

int setting_set(const struct setting *s, void *config, struct slice value, crk_error *err) {
    if (set_field(s, field_of(s, config), value, err) == CRK_OK) return CRK_OK;
    err->code = CRK_EINVAL;
    return error_wrap(err, "%s", s->key);
}

static char account_home[PATH_MAX] = ".";

static void find_account_home(void) {
    struct passwd entry, *user = NULL;
    char room[4 * PATH_MAX];
    if (getpwuid_r(getuid(), &entry, room, sizeof room, &user) == 0 && user != NULL)
        snprintf(account_home, sizeof account_home, "%s", user->pw_dir);
}

const char *settings_home_directory(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *home = getenv("HOME");
    if (home != NULL && home[0] != '\0') return home;
    pthread_once(&once, find_account_home);
    return account_home;
}

/* The origins follow the daemon's struct, whose pointers align them. */
static size_t whole_size(const struct settings_schema *schema) {
    return schema->config_size + schema->row_count * sizeof(struct setting_origin);
}

struct setting_origin *setting_origin(const struct settings_schema *schema, const struct setting *s,
                                      const void *config) {
    void *origins = (char *)config + schema->config_size;
    return (struct setting_origin *)origins + (s - schema->rows);
}

void *settings_create(const struct settings_schema *schema) {
    void *config = mem_alloc(whole_size(schema));
    for (size_t i = 0; i < schema->row_count; i++) {
        const struct setting *s = &schema->rows[i];
        crk_error err;
        int status = setting_set(s, config, is_text(s) ? SLICE("") : slice_text(s->initial), &err);
        CRK_ASSERT(status == CRK_OK);
    }
    return config;
}

static void own_text(char **text) {
    if (*text != NULL) *text = mem_strdup(*text);
}

void *settings_copy(const struct settings_schema *schema, const void *config) {
    void *copy = memcpy(mem_alloc(whole_size(schema)), config, whole_size(schema));
    for (const struct setting *s = schema->rows; s < schema->rows + schema->row_count; s++) {
        if (is_text(s)) own_text(field_of(s, copy));
        own_text(&setting_origin(schema, s, copy)->written);
    }
    return copy;
}

void settings_free(const struct settings_schema *schema, void *config) {
    for (const struct setting *s = schema->rows; s < schema->rows + schema->row_count; s++) {
        if (is_text(s)) free(*(char **)field_of(s, config));
        free(setting_origin(schema, s, config)->written);
    }
    free(config);
}

const struct setting *settings_find(const struct settings_schema *schema, struct slice key) {
    for (size_t i = 0; i < schema->row_count; i++)
        if (slice_is(key, schema->rows[i].key)) return &schema->rows[i];
    return NULL;
}

const void *setting_field(const struct setting *s, const void *config) {
    return (const char *)config + s->offset;
}

int settings_check(const struct settings_schema *schema, const void *config, crk_error *err) {
    for (size_t i = 0; i < schema->row_count; i++) {
        const struct setting *s = &schema->rows[i];
        if (s->compute == NULL) continue;
        if (check_text(s, slice_text(*(char *const *)setting_field(s, config)), err) != CRK_OK)
            return error_wrap(err, "%s, taken from %s", s->key, s->initial);
    }
    return schema->check != NULL ? schema->check(config, err) : CRK_OK;
}

static struct slice choice_at(const struct setting *s, int position) {
    struct slice rest = slice_text(s->choices), choice = SLICE_NONE;
    for (int i = 0; i <= position; i++) slice_split(&rest, '|', &choice);
    return choice;
}

void setting_format(const struct setting *s, const void *config, struct buf *out) {
    const void *field = setting_field(s, config);
    if (s->secret) return;
    switch (s->type) {
    case SETTING_INT: buf_add_decimal(out, *(const int64_t *)field); break;
    case SETTING_BOOL: buf_add_text(out, *(const bool *)field ? "true" : "false"); break;
    case SETTING_CHOICE: buf_add(out, choice_at(s, *(const int *)field)); break;
    default: buf_add_text(out, *(char *const *)field);
    }
}

char *setting_text(const struct setting *s, const void *config) {
    struct buf value = {0};
    setting_format(s, config, &value);
    char *text = mem_strdup(buf_text(&value));
    buf_free(&value);
    return text;
}

void settings_print(const struct settings_schema *schema, const void *config, struct buf *out) {
    struct buf value = {0};
    for (size_t i = 0; i < schema->row_count; i++) {
        if (schema->rows[i].secret) continue;
        value.size = 0;
        setting_format(&schema->rows[i], config, &value);
        config_file_add(out, slice_text(schema->rows[i].key), buf_slice(&value));
    }
    buf_free(&value);
}

static void describe_values(const struct setting *s, struct buf *out) {
    switch (s->type) {
    case SETTING_INT:
        buf_printf(out, "%jd..", (intmax_t)s->min);
        if (s->max < INT64_MAX) buf_add_decimal(out, s->max);
        break;
    case SETTING_BOOL: buf_add_text(out, "true|false"); break;
    case SETTING_CHOICE: buf_add_text(out, s->choices); break;
    case SETTING_TEXT: buf_add_text(out, "text"); break;
    case SETTING_PATH: buf_add_text(out, "path"); break;
    }
}

void settings_describe(const struct settings_schema *schema, struct buf *out) {
    for (size_t i = 0; i < schema->row_count; i++) {
        const struct setting *s = &schema->rows[i];
        buf_printf(out, "  %s (", s->key);
        describe_values(s, out);
        buf_printf(out, "; default: %s)\n      %s%s\n", s->initial[0] != '\0' ? s->initial : "none",
                   s->help,
                   s->live && schema->overrides_path != NULL ? " Can be changed remotely." : "");
    }
}
