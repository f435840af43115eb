#include "driver.h"

const char *text_of(struct command *c, const struct json *value) {
    struct slice text = json_text(value);
    if (text.data == NULL) return NULL;
    ARRAY_RESERVE(c->texts, c->text_capacity, c->text_count + 1);
    return c->texts[c->text_count++] = slice_dup(text);
}

const char *arg_text(struct command *c, const char *key) {
    return text_of(c, json_get(c->args, key));
}

int64_t arg_int(const struct command *c, const char *key, int64_t fallback) {
    return json_int(json_get(c->args, key), fallback);
}

bool arg_flag(const struct command *c, const char *key) {
    return json_bool(json_get(c->args, key), false);
}

crk_status option_default(struct command *c, const char *name, const char *value) {
    if (json_get(json_get(c->args, "options"), name) != NULL) return CRK_OK;
    return crk_options_set(c->options, name, value);
}

static crk_status set_option(struct command *c, const struct json *option) {
    const char *name = text_of(c, option->key);
    if (option->type == JSON_NUMBER)
        return crk_options_set_int(c->options, name, json_int(option, 0));
    if (option->type == JSON_BOOL)
        return crk_options_set_bool(c->options, name, json_bool(option, false));
    return crk_options_set(c->options, name, text_of(c, option));
}

crk_status options_from_args(struct command *c) {
    crk_status status = CRK_OK;
    const char *refresh_ms = arg_text(c, "refresh_ms");
    if (refresh_ms != NULL) {
        status = option_default(c, "pollNameServerInterval", refresh_ms);
        if (status == CRK_OK) status = option_default(c, "heartbeatBrokerInterval", refresh_ms);
    }
    JSON_FOR_EACH (option, json_get(c->args, "options")) {
        if (status == CRK_OK) status = set_option(c, option);
    }
    return status;
}

crk_status subscribe_from_args(struct command *c) {
    const char *topic = arg_text(c, "topic"), *sql = arg_text(c, "sql");
    if (sql != NULL) return crk_consumer_subscribe_sql(c->actor->consumer, topic, sql);
    return crk_consumer_subscribe(c->actor->consumer, topic, arg_text(c, "tags"));
}
