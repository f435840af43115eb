#include "common/base/daemon_flags.h"

#include "common/base/nearest.h"

enum flag_id { FLAG_CONFIG, FLAG_NAMESRV, FLAG_PRINT, FLAG_CHECK, FLAG_HELP, FLAG_VERSION };

/* Where Apache has the flag, both spellings are its own. */
static const struct flag {
    const char *letter, *name, *argument, *help;
    enum daemon_action action;
} known_flags[] = {
    [FLAG_CONFIG] = {"-c", "--configFile", "FILE", "Read settings from a Java-properties file.",
                     ACTION_RUN},
    [FLAG_NAMESRV] = {"-n", "--namesrvAddr", "ADDRS",
                      "NameServers, as 'host:port;host:port'. Overrides the file.", ACTION_RUN},
    [FLAG_PRINT] = {"-p", "--printConfigItem", NULL, "Print the effective settings and exit.",
                    ACTION_PRINT},
    [FLAG_CHECK] = {NULL, "--check", NULL, "Validate the settings and exit.", ACTION_CHECK},
    [FLAG_HELP] = {"-h", "--help", NULL, "Print this help and exit.", ACTION_HELP},
    [FLAG_VERSION] = {NULL, "--version", NULL, "Print the version and exit.", ACTION_VERSION},
};

static bool is_offered(const struct daemon *daemon, size_t id) {
    return id != FLAG_NAMESRV || settings_find(daemon->schema, SLICE("namesrvAddr")) != NULL;
}

/* `*value` is set if the word has one joined to it: --name=value or -xvalue. */
static bool matches(const struct flag *flag, const char *word, const char **value) {
    size_t name_size = strlen(flag->name);
    if (strcmp(word, flag->name) == 0) return true;
    if (flag->letter != NULL && strcmp(word, flag->letter) == 0) return true;
    if (flag->argument == NULL) return false;
    if (strncmp(word, flag->name, name_size) == 0 && word[name_size] == '=')
        *value = word + name_size + 1;
    else if (flag->letter != NULL && strncmp(word, flag->letter, 2) == 0)
        *value = word + (word[2] == '=' ? 3 : 2);
    return *value != NULL;
}

static int refuse(const struct daemon *daemon, const char *word, crk_error *err) {
    if (word[0] != '-')
        return crk_fail(err, CRK_EINVAL, "unexpected argument \"%s\"; a config file follows -c",
                        word);
    struct nearest nearest = {.typed = slice_text(word)};
    for (size_t id = 0; id < ARRAY_SIZE(known_flags); id++)
        if (is_offered(daemon, id)) nearest_offer(&nearest, slice_text(known_flags[id].name));
    if (nearest.best.data == NULL) return crk_fail(err, CRK_EINVAL, "unknown option %s", word);
    return crk_fail(err, CRK_EINVAL, "unknown option %s; did you mean %.*s?", word,
                    SLICE_ARG(nearest.best));
}

static int apply(size_t id, const char *value, struct daemon_flags *flags, crk_error *err) {
    const struct flag *flag = &known_flags[id];
    if (flag->argument == NULL) {
        flags->action = MAX(flags->action, flag->action);
        return CRK_OK;
    }
    const char **slot = id == FLAG_CONFIG ? &flags->config_path : &flags->namesrv_addr;
    if (value == NULL || value[0] == '\0')
        return crk_fail(err, CRK_EINVAL, "%s needs %s", flag->letter, flag->argument);
    if (*slot != NULL) return crk_fail(err, CRK_EINVAL, "%s is given twice", flag->letter);
    *slot = value;
    return CRK_OK;
}

int daemon_flags_parse(const struct daemon *daemon, int argc, char **argv,
                       struct daemon_flags *flags, crk_error *err) {
    *flags = (struct daemon_flags){0};
    for (int i = 1; i < argc; i++) {
        const char *value = NULL;
        size_t id = 0;
        while (id < ARRAY_SIZE(known_flags) &&
               !(is_offered(daemon, id) && matches(&known_flags[id], argv[i], &value)))
            id++;
        if (id == ARRAY_SIZE(known_flags)) return refuse(daemon, argv[i], err);
        if (known_flags[id].argument != NULL && value == NULL && i + 1 < argc) value = argv[++i];
        if (apply(id, value, flags, err) != CRK_OK) return err->code;
    }
    return CRK_OK;
}

void daemon_flags_help(const struct daemon *daemon, struct buf *out) {
    buf_printf(out, "Usage: %s [-c FILE]%s [-p | --check]\n%s\n\nOptions:\n", daemon->name,
               is_offered(daemon, FLAG_NAMESRV) ? " [-n ADDRS]" : "", daemon->summary);
    for (size_t id = 0; id < ARRAY_SIZE(known_flags); id++) {
        const struct flag *flag = &known_flags[id];
        if (!is_offered(daemon, id)) continue;
        buf_printf(out, "  %2s%c %-17s %-5s  %s\n", flag->letter != NULL ? flag->letter : "",
                   flag->letter != NULL ? ',' : ' ', flag->name,
                   flag->argument != NULL ? flag->argument : "", flag->help);
    }
    buf_add_text(out, "\nSettings, as key=value lines in FILE:\n");
    settings_describe(daemon->schema, out);
}
