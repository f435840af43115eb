/* Applies a config file: settings, Apache's other keys, and mistakes. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/config_file.h"
#include "common/base/log.h"
#include "common/base/nearest.h"
#include "common/base/settings.h"

enum { NOTED_KEYS_SHOWN = 20 };

struct loader {
    const struct settings_schema *schema;
    void *config;
    const char *path;
    size_t *set_on_line; /* By row; 0 until it is set. */
    struct buf not_needed;
    size_t entry_count, not_needed_count;
};

struct foreign_key {
    const struct foreign_keys *group;
    struct slice key, harmless, rest;
};

/* Steps through the schema's foreign keys, starting from a zeroed `k`. */
static bool next_foreign_key(const struct settings_schema *schema, struct foreign_key *k) {
    while (!slice_split(&k->rest, ' ', &k->harmless)) {
        k->group = k->group == NULL ? schema->foreign : k->group + 1;
        if (k->group == NULL || k->group->keys == NULL) return false;
        k->rest = slice_text(k->group->keys);
    }
    if (memchr(k->harmless.data, '=', k->harmless.size) != NULL) {
        slice_split(&k->harmless, '=', &k->key);
    } else {
        k->key = k->harmless;
        k->harmless = SLICE_NONE;
    }
    return true;
}

static bool find_foreign_key(const struct settings_schema *schema, struct slice key,
                             struct foreign_key *k) {
    *k = (struct foreign_key){0};
    while (next_foreign_key(schema, k))
        if (slice_equal(k->key, key)) return true;
    return false;
}

static bool is_harmless(const struct foreign_key *k, struct slice value) {
    if (value.size == 0) return true;
    char *word = slice_dup(value);
    for (char *space = word; (space = strchr(space, ' ')) != NULL;) *space = '+';
    bool harmless = settings_find_choice(k->harmless, slice_text(word)) >= 0;
    free(word);
    return harmless;
}

static void note_not_needed(struct loader *l, struct slice key) {
    if (l->not_needed_count++ >= NOTED_KEYS_SHOWN) return;
    buf_printf(&l->not_needed, "%s%.*s", l->not_needed.size > 0 ? ", " : "", SLICE_ARG(key));
}

/* The value is not shown, as it may be a password. */
static int apply_foreign(struct loader *l, const struct config_entry *entry,
                         const struct foreign_key *k, crk_error *err) {
    if (k->group->kind == FOREIGN_NOT_NEEDED) note_not_needed(l, k->key);
    if (k->group->kind == FOREIGN_NOT_NEEDED || is_harmless(k, entry->value)) return CRK_OK;
    if (k->group->kind == FOREIGN_UNSAFE)
        return crk_fail(err, CRK_ENOTSUP,
                        "%.*s is not supported: Crocket does not have %s, and will not run with "
                        "less protection than was asked for; remove the line%s%.*s",
                        SLICE_ARG(k->key), k->group->feature,
                        k->harmless.size > 0 ? " or set it to " : "", SLICE_ARG(k->harmless));
    log_warn("%s:%zu: %.*s is not supported and has no effect: Crocket does not have %s", l->path,
             entry->line, SLICE_ARG(k->key), k->group->feature);
    return CRK_OK;
}

static void warn_unknown(const struct loader *l, const struct config_entry *entry) {
    struct nearest nearest = {.typed = entry->key};
    for (size_t i = 0; i < l->schema->row_count; i++)
        nearest_offer(&nearest, slice_text(l->schema->rows[i].key));
    for (struct foreign_key k = {0}; next_foreign_key(l->schema, &k);)
        nearest_offer(&nearest, k.key);
    bool found = nearest.best.data != NULL;
    log_warn("%s:%zu: unknown key \"%.*s\" is ignored%s%.*s%s", l->path, entry->line,
             SLICE_ARG(entry->key), found ? "; did you mean " : "", SLICE_ARG(nearest.best),
             found ? "?" : "");
}

/* As in Java, the last line wins. Apache prints some keys twice, so agreeing lines are fine. */
static int apply_setting(struct loader *l, const struct config_entry *entry,
                         const struct setting *s, crk_error *err) {
    size_t *earlier_line = &l->set_on_line[s - l->schema->rows];
    struct buf before = {0}, after = {0};
    setting_format(s, l->config, &before);
    int status = setting_set(s, l->config, entry->value, err);
    setting_format(s, l->config, &after);
    if (*earlier_line > 0 && !slice_equal(buf_slice(&before), buf_slice(&after)))
        log_warn("%s:%zu: %s overrides the value on line %zu", l->path, entry->line, s->key,
                 *earlier_line);
    *earlier_line = entry->line;
    struct setting_origin *origin = setting_origin(l->schema, s, l->config);
    free(origin->written);
    origin->written = s->live ? mem_strdup(buf_text(&after)) : NULL;
    buf_free(&before);
    buf_free(&after);
    return status;
}

/* Apache's -p prints through its logger: "<time> INFO main - key=value", among "<time> |-INFO ..."
 * lines about the logger itself. Returns false for those. */
static bool strip_log_prefix(struct config_entry *entry) {
    struct slice text = entry->value;
    if (entry->key.size == 0 || !isdigit(entry->key.data[0])) return true;
    if (memmem(text.data, text.size, " |-", strlen(" |-")) != NULL) return false;
    const uint8_t *dash = memmem(text.data, text.size, " - ", strlen(" - "));
    if (dash == NULL) return true;
    entry->value = slice_skip(text, (size_t)(dash - text.data) + strlen(" - "));
    return slice_split(&entry->value, '=', &entry->key);
}

static int apply_entry(void *context, const struct config_entry *written, crk_error *err) {
    struct loader *l = context;
    struct config_entry stripped = *written, *entry = &stripped;
    if (!strip_log_prefix(entry)) return CRK_OK;
    l->entry_count++;
    const struct setting *s = settings_find(l->schema, entry->key);
    if (s != NULL) return apply_setting(l, entry, s, err);
    struct foreign_key k;
    if (find_foreign_key(l->schema, entry->key, &k)) return apply_foreign(l, entry, &k, err);
    warn_unknown(l, entry);
    return CRK_OK;
}

static void report_not_needed(struct loader *l) {
    if (l->not_needed_count == 0) return;
    if (l->not_needed_count > NOTED_KEYS_SHOWN)
        buf_printf(&l->not_needed, " and %zu more", l->not_needed_count - NOTED_KEYS_SHOWN);
    log_info("%s: not needed, as they tune the JVM or Apache's internals: %s", l->path,
             buf_text(&l->not_needed));
}

/* Not file_load, because the file may be a pipe, whose size is unknown. */
static int read_stream(const char *path, struct buf *text, crk_error *err) {
    FILE *stream = fopen(path, "rbe");
    if (stream != NULL)
        text->size =
            fread(buf_reserve(text, CONFIG_FILE_SIZE_MAX + 1), 1, CONFIG_FILE_SIZE_MAX + 1, stream);
    int status = CRK_OK;
    if (stream == NULL || ferror(stream))
        status = crk_fail(err, CRK_EIO, "cannot read %s: %s", path, strerror(errno));
    else if (text->size > CONFIG_FILE_SIZE_MAX)
        status =
            crk_fail(err, CRK_ELIMIT, "%s is larger than the %d bytes that a config file may have",
                     path, CONFIG_FILE_SIZE_MAX);
    if (stream != NULL) fclose(stream);
    return status;
}

int settings_load(const struct settings_schema *schema, void *config, const char *path,
                  crk_error *err) {
    struct loader l = {.schema = schema, .config = config, .path = path};
    l.set_on_line = mem_alloc(schema->row_count * sizeof *l.set_on_line);
    struct buf text = {0};
    int status = read_stream(path, &text, err);
    if (status == CRK_OK) status = config_file_parse(buf_slice(&text), path, apply_entry, &l, err);
    if (status == CRK_OK && l.entry_count == 0) log_warn("%s has no settings", path);
    if (status == CRK_OK) report_not_needed(&l);
    buf_free(&text);
    buf_free(&l.not_needed);
    free(l.set_on_line);
    return status;
}
