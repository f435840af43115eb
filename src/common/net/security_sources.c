/* Apache takes its tls.* settings from the JVM's flags and from a file of their own. Both are read
 * here too, so that a deployment which moves over keeps its protection. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/config_file.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/net/security.h"

struct source {
    const struct settings_schema *schema;
    void *config;
    const char *name;
};

/* Their choices run from the least protection to the most. */
static bool only_tightens(const struct setting *s) {
    return strcmp(s->key, "tls.server.mode") == 0 ||
           strcmp(s->key, "tls.server.need.client.auth") == 0;
}

static int apply(const struct source *source, struct slice key, struct slice value,
                 crk_error *err) {
    const struct setting *s = settings_find(source->schema, key);
    if (s == NULL || !slice_starts_with(key, SLICE("tls."))) {
        log_warn("%s: unknown key \"%.*s\" is ignored", source->name, SLICE_ARG(key));
        return CRK_OK;
    }
    if (only_tightens(s)) {
        struct slice choices = slice_text(s->choices);
        int present = *(const int *)setting_field(s, source->config);
        int asked = settings_find_choice(choices, value);
        if (asked >= 0 && asked < present &&
            present > settings_find_choice(choices, slice_text(s->initial))) {
            log_warn("%s: %s=%.*s is ignored, since a stricter value is set elsewhere",
                     source->name, s->key, SLICE_ARG(value));
            return CRK_OK;
        }
    }
    return setting_set(s, source->config, value, err);
}

/* Split at blanks, as Apache's scripts leave it to the shell to do. */
static int apply_variable(struct source *source, const char *name, crk_error *err) {
    source->name = name;
    const char *at = getenv(name);
    while (at != NULL && *(at += strspn(at, " \t\r\n")) != '\0') {
        struct slice word = slice_of(at, strcspn(at, " \t\r\n")), key;
        at += word.size;
        if (!slice_starts_with(word, SLICE("-Dtls."))) continue;
        struct slice value = slice_skip(word, strlen("-D"));
        slice_split(&value, '=', &key);
        if (apply(source, key, value, err) != CRK_OK) return error_wrap(err, "%s", name);
    }
    return CRK_OK;
}

static int apply_entry(void *context, const struct config_entry *entry, crk_error *err) {
    if (slice_is(entry->key, "tls.config.file")) return CRK_OK; /* It has been chosen by now. */
    return apply(context, entry->key, entry->value, err);
}

static int apply_file(struct source *source, const char *path, crk_error *err) {
    if (strcmp(path, TLS_CONFIG_FILE_DEFAULT) == 0 && access(path, F_OK) != 0 && errno == ENOENT)
        return CRK_OK;
    source->name = path;
    struct buf text = {0};
    int status = file_load(path, CONFIG_FILE_SIZE_MAX, &text, err);
    if (status == CRK_OK)
        status = config_file_parse(buf_slice(&text), path, apply_entry, source, err);
    buf_free(&text);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "tls.config.file");
}

int security_gather(const struct settings_schema *schema, void *config, crk_error *err) {
    const struct setting *file = settings_find(schema, SLICE("tls.config.file"));
    if (file == NULL) return CRK_OK;
    struct source source = {schema, config, NULL};
    if (apply_variable(&source, "JAVA_OPT", err) != CRK_OK ||
        apply_variable(&source, "JAVA_OPT_EXT", err) != CRK_OK)
        return err->code;
    return apply_file(&source, *(char *const *)setting_field(file, config), err);
}
