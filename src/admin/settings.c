#include "admin/settings.h"

#include <stdlib.h>

#include "common/base/config_file.h"

static int add_entry(void *context, const struct config_entry *entry, crk_error *err) {
    (void)err;
    struct server_settings *settings = context;
    ARRAY_RESERVE(settings->items, settings->capacity, settings->count + 1);
    settings->items[settings->count++] =
        (struct server_setting){slice_dup(entry->key), slice_dup(entry->value)};
    return CRK_OK;
}

static int by_key(const void *left, const void *right) {
    const struct server_setting *a = left, *b = right;
    return strcmp(a->key, b->key);
}

int admin_settings_fetch(struct remoting *r, enum server_kind kind, const char *address,
                         struct server_settings *settings, crk_error *err) {
    *settings = (struct server_settings){0};
    struct call call = {.code =
                            kind == SERVER_BROKER ? REQ_GET_BROKER_CONFIG : REQ_GET_NAMESRV_CONFIG};
    struct frame *reply;
    int status = remoting_ask(r, address, &call, &reply, err);
    if (status != CRK_OK) return status;
    status = config_file_parse(reply->body, "the reply", add_entry, settings, err);
    free(reply);
    if (status != CRK_OK) server_settings_free(settings);
    if (settings->count > 1)
        qsort(settings->items, settings->count, sizeof *settings->items, by_key);
    return status;
}

int admin_setting_update(struct remoting *r, enum server_kind kind, const char *address,
                         struct slice key, struct slice value, crk_error *err) {
    struct buf body = {0};
    config_file_add(&body, key, value);
    struct call call = {.code = kind == SERVER_BROKER ? REQ_UPDATE_BROKER_CONFIG
                                                      : REQ_UPDATE_NAMESRV_CONFIG,
                        .body = buf_slice(&body)};
    int status = remoting_ask(r, address, &call, NULL, err);
    buf_free(&body);
    return status;
}

void server_settings_free(struct server_settings *settings) {
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->items[i].key);
        free(settings->items[i].value);
    }
    free(settings->items);
    *settings = (struct server_settings){0};
}

struct slice server_setting_text(const struct server_settings *settings, const char *key) {
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i].key, key) == 0) return slice_text(settings->items[i].value);
    return SLICE_NONE;
}

int64_t server_setting_int(const struct server_settings *settings, const char *key,
                           int64_t fallback) {
    int64_t value;
    return slice_to_i64(server_setting_text(settings, key), &value) ? value : fallback;
}

bool server_setting_is(const struct server_settings *settings, const char *key, const char *value) {
    return slice_is_nocase(server_setting_text(settings, key), value);
}

void server_settings_write_json(const struct server_settings *settings, struct json_writer *w) {
    json_begin_object(w, "settings");
    for (size_t i = 0; i < settings->count; i++)
        json_add_text(w, settings->items[i].key, settings->items[i].value);
    json_end_object(w);
}
