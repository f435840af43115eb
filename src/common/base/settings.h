/* settings.h: one table of a daemon's settings, which gives its struct, defaults, validation and
 * documentation. A daemon lists them as
 *     #define MY_SETTINGS(X)                                                        \
 *         DAEMON_SETTINGS(X)                                                        \
 *         X(INT, listen_port, "listenPort", "9876", "Port.", .min = 1, .max = 65535)
 *     struct my_config { MY_SETTINGS(SETTING_FIELD) };
 * and, in one C file,
 *     #define ROW(...) SETTING_ROW(struct my_config, __VA_ARGS__)
 *     static const struct setting rows[] = {MY_SETTINGS(ROW)};
 * A kind that begins with LIVE_ can be changed while the daemon runs (see net/reconfigure.h), so it
 * must be harmless: never a path, an address, a secret, a role or a protection. Its field is atomic
 * and is read at each use. Live text is not: after the start only the changing thread reads it.
 * Thread: any; a loaded config is otherwise read-only. */
#ifndef CROCKET_COMMON_BASE_SETTINGS_H
#define CROCKET_COMMON_BASE_SETTINGS_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum setting_type {
    SETTING_INT,    /* Within `min` and `max`. */
    SETTING_BOOL,   /* "true" or "false", in any case. */
    SETTING_CHOICE, /* The position of the value among `choices`, in any case. */
    SETTING_TEXT,   /* Never NULL. An empty value asks for the default. */
    SETTING_PATH,   /* Text in which a leading "~/" is the home directory. */
};

#define SETTING_DECLARE_INT(field) int64_t field;
#define SETTING_DECLARE_BOOL(field) bool field;
#define SETTING_DECLARE_CHOICE(field) int field;
#define SETTING_DECLARE_TEXT(field) char *field;
#define SETTING_DECLARE_PATH(field) char *field;
#define SETTING_DECLARE_LIVE_INT(field) _Atomic int64_t field;
#define SETTING_DECLARE_LIVE_BOOL(field) _Atomic bool field;
#define SETTING_DECLARE_LIVE_CHOICE(field) _Atomic int field;
#define SETTING_DECLARE_LIVE_TEXT(field) char *field;
#define SETTING_LIVE_INT SETTING_INT, .live = true
#define SETTING_LIVE_BOOL SETTING_BOOL, .live = true
#define SETTING_LIVE_CHOICE SETTING_CHOICE, .live = true
#define SETTING_LIVE_TEXT SETTING_TEXT, .live = true
#define SETTING_FIELD(kind, field, ...) SETTING_DECLARE_##kind(field)
#define SETTING_ROW(config, kind, field, name, default_text, ...)                                  \
    {.type = SETTING_##kind,                                                                       \
     .offset = offsetof(config, field),                                                            \
     .key = (name),                                                                                \
     .initial = (default_text),                                                                    \
     .help = __VA_ARGS__},

struct setting {
    enum setting_type type;
    size_t offset;
    const char *key;
    const char *initial; /* As a file would spell it. With `compute`, a description instead. */
    const char *help;
    int64_t min, max;
    const char *choices;                              /* Separated by '|'. */
    void (*compute)(struct buf *initial);             /* For a default that the machine decides. */
    int (*check)(struct slice value, crk_error *err); /* A further test of non-empty text. */
    bool secret; /* Its value is never formatted, printed or quoted in an error. */
    bool live;
};

/* Where a live setting's value comes from. Every config carries one for each row. */
struct setting_origin {
    char *written;   /* The value in the user's file, or NULL. */
    bool overridden; /* A remote change has replaced that, or the default. */
    bool lapsed;     /* An edit of the user's file has just undone such a change. */
};

/* What becomes of a key of Apache's that is not a setting here. */
enum foreign_kind {
    FOREIGN_NOT_NEEDED,  /* It tunes something that does not exist here. Noted once. */
    FOREIGN_UNSUPPORTED, /* Warns unless it has a harmless value. */
    FOREIGN_UNSAFE,      /* Stops start-up unless it has a harmless value. */
};

struct foreign_keys {
    enum foreign_kind kind;
    const char *feature; /* Completes "Crocket does not have ...". */
    /* Separated by spaces. "key=a|b" gives the harmless values, with '+' for a space. An empty
     * value is always harmless. Keys that are not needed are bare. */
    const char *keys;
};

struct settings_schema {
    const struct setting *rows;
    size_t row_count;
    size_t config_size;
    const struct foreign_keys *foreign; /* Ends with a row whose `keys` is NULL. */
    /* Checks settings against each other, once all are in. May be NULL. */
    int (*check)(const void *config, crk_error *err);
    /* The file that keeps remote changes; the caller frees it. NULL if the daemon takes none. */
    char *(*overrides_path)(const void *config);
};

void *settings_create(const struct settings_schema *schema); /* A config of defaults. */
void *settings_copy(const struct settings_schema *schema, const void *config);
void settings_free(const struct settings_schema *schema, void *config);

const struct setting *settings_find(const struct settings_schema *schema, struct slice key);
/* CRK_EINVAL, with a cause that names the key, leaves the config as it was. */
int setting_set(const struct setting *s, void *config, struct slice value, crk_error *err);
void setting_format(const struct setting *s, const void *config, struct buf *out);
char *setting_text(const struct setting *s, const void *config); /* The same; the caller frees. */
struct setting_origin *setting_origin(const struct settings_schema *schema, const struct setting *s,
                                      const void *config);
const void *setting_field(const struct setting *s, const void *config);
/* Once everything is set: tests the computed defaults, and the settings against each other. */
int settings_check(const struct settings_schema *schema, const void *config, crk_error *err);

/* The position of `value` among "a|b|c", in any letter case, or -1. */
int settings_find_choice(struct slice choices, struct slice value);
const char *settings_home_directory(void);

/* Applies a Java-properties file, and logs what it has to say about keys that are not settings.
 * An error names the file and the line. */
int settings_load(const struct settings_schema *schema, void *config, const char *path,
                  crk_error *err);

/* Every setting but the secret ones, as a line of a file that loads again. */
void settings_print(const struct settings_schema *schema, const void *config, struct buf *out);
/* Every setting with its default, its range and its meaning. */
void settings_describe(const struct settings_schema *schema, struct buf *out);

#endif
