/* settings.h: reading and changing the settings of a running broker or NameServer.
 * Ownership: a zeroed struct is empty, as it is after a failure.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_SETTINGS_H
#define CROCKET_ADMIN_SETTINGS_H

#include "client/remoting.h"
#include "common/protocol/json_writer.h"

enum server_kind { SERVER_BROKER, SERVER_NAMESRV };

struct server_setting {
    char *key, *value;
};

struct server_settings {
    struct server_setting *items; /* By key. */
    size_t count, capacity;
};

int admin_settings_fetch(struct remoting *r, enum server_kind kind, const char *address,
                         struct server_settings *settings, crk_error *err);
int admin_setting_update(struct remoting *r, enum server_kind kind, const char *address,
                         struct slice key, struct slice value, crk_error *err);
void server_settings_free(struct server_settings *settings);

struct slice server_setting_text(const struct server_settings *settings,
                                 const char *key); /* Or NONE. */
int64_t server_setting_int(const struct server_settings *settings, const char *key,
                           int64_t fallback);
bool server_setting_is(const struct server_settings *settings, const char *key, const char *value);

/* Into the open object: "settings":{KEY:"value"}. */
void server_settings_write_json(const struct server_settings *settings, struct json_writer *w);

#endif
