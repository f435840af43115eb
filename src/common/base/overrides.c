#include "common/base/overrides.h"

#include <stdlib.h>

#include "common/base/config_file.h"
#include "common/base/file.h"
#include "common/base/log.h"

/* "key.replaces" holds the value in the user's file. Without it, that file did not set the key. */
#define REPLACES "replaces"

static const char preamble[] =
    "# Settings that were changed while the daemon ran. It rewrites this file.\n"
    "# To undo one, change it in the config file, or stop the daemon and remove its lines here.\n";

struct stored {
    char *value, *replaces;
};

struct reader {
    const struct settings_schema *schema;
    const char *path;
    struct stored *by_row;
};

static int read_entry(void *context, const struct config_entry *entry, crk_error *err) {
    struct reader *r = context;
    struct slice suffix = entry->key, key = SLICE_NONE;
    slice_split(&suffix, '.', &key);
    const struct setting *s = settings_find(r->schema, key);
    if (s == NULL || !s->live || (suffix.size > 0 && !slice_is(suffix, REPLACES)))
        return crk_fail(err, CRK_EINVAL,
                        "\"%.*s\" is no setting that can be overridden; remove the line",
                        SLICE_ARG(entry->key));
    struct stored *stored = &r->by_row[s - r->schema->rows];
    char **text = suffix.size > 0 ? &stored->replaces : &stored->value;
    free(*text);
    *text = slice_dup(entry->value);
    return CRK_OK;
}

static bool same_text(const char *a, const char *b) {
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static int apply_stored(const struct reader *r, size_t row, void *config, crk_error *err) {
    const struct setting *s = &r->schema->rows[row];
    const struct stored *stored = &r->by_row[row];
    struct setting_origin *origin = setting_origin(r->schema, s, config);
    if (stored->value == NULL) return CRK_OK;
    origin->lapsed = !same_text(stored->replaces, origin->written);
    if (origin->lapsed) return CRK_OK;
    if (overrides_set(r->schema, s, config, slice_text(stored->value), err) == CRK_OK)
        return CRK_OK;
    return error_wrap(err, "%s", r->path);
}

int overrides_load(const struct settings_schema *schema, void *config, crk_error *err) {
    if (schema->overrides_path == NULL) return CRK_OK;
    char *path = schema->overrides_path(config);
    struct reader r = {schema, path, mem_alloc(schema->row_count * sizeof *r.by_row)};
    struct buf text = {0};
    int status = file_exists(path) ? file_load(path, CONFIG_FILE_SIZE_MAX, &text, err) : CRK_OK;
    if (status == CRK_OK && text.size > 0)
        status = config_file_parse(buf_slice(&text), path, read_entry, &r, err);
    for (size_t row = 0; row < schema->row_count; row++) {
        if (status == CRK_OK) status = apply_stored(&r, row, config, err);
        free(r.by_row[row].value);
        free(r.by_row[row].replaces);
    }
    buf_free(&text);
    free(r.by_row);
    free(path);
    return status;
}

void overrides_announce(const struct settings_schema *schema, void *config) {
    char *path = schema->overrides_path(config);
    bool any_lapsed = false;
    for (const struct setting *s = schema->rows; s < schema->rows + schema->row_count; s++) {
        struct setting_origin *origin = setting_origin(schema, s, config);
        char *value = setting_text(s, config);
        if (origin->overridden)
            log_notice("%s=%s was set remotely, and overrides %s%s (see %s)", s->key, value,
                       origin->written != NULL ? "the config file's " : "the default",
                       origin->written != NULL ? origin->written : "", path);
        if (origin->lapsed)
            log_notice(
                "%s=%s: the config file was edited, so the value that was set remotely is dropped",
                s->key, value);
        any_lapsed |= origin->lapsed;
        origin->lapsed = false;
        free(value);
    }
    /* Or undoing the edit would bring the override back. */
    crk_error err;
    if (any_lapsed && overrides_save(schema, config, &err) != CRK_OK) log_warn("%s", err.message);
    free(path);
}

int overrides_set(const struct settings_schema *schema, const struct setting *s, void *config,
                  struct slice value, crk_error *err) {
    CRK_ASSERT(s->live);
    if (setting_set(s, config, value, err) != CRK_OK) return err->code;
    struct setting_origin *origin = setting_origin(schema, s, config);
    char *text = setting_text(s, config);
    origin->overridden = !same_text(text, origin->written != NULL ? origin->written : s->initial);
    free(text);
    return CRK_OK;
}

static void write_override(const struct setting *s, const struct setting_origin *origin,
                           const void *config, struct buf *out) {
    char *value = setting_text(s, config), *key = mem_printf("%s." REPLACES, s->key);
    config_file_add(out, slice_text(s->key), slice_text(value));
    if (origin->written != NULL) config_file_add(out, slice_text(key), slice_text(origin->written));
    free(value);
    free(key);
}

static int make_parent(const char *path, crk_error *err) {
    const char *slash = strrchr(path, '/');
    if (slash == NULL || slash == path) return CRK_OK;
    char *directory = mem_printf("%.*s", (int)(slash - path), path);
    int status = file_make_directories(directory, err);
    free(directory);
    return status;
}

int overrides_save(const struct settings_schema *schema, const void *config, crk_error *err) {
    struct buf text = {0};
    buf_add_text(&text, preamble);
    for (const struct setting *s = schema->rows; s < schema->rows + schema->row_count; s++) {
        const struct setting_origin *origin = setting_origin(schema, s, config);
        if (origin->overridden) write_override(s, origin, config, &text);
    }
    char *path = schema->overrides_path(config);
    int status = make_parent(path, err);
    if (status == CRK_OK) status = file_replace(path, buf_slice(&text), NULL, err);
    free(path);
    buf_free(&text);
    return status;
}
