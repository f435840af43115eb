/* modes.h: whether a group pulls or pops a topic. Each choice is one entry of the store's metadata,
 * keyed "topic@group", whose value is Apache's JSON.
 * Thread: any, apart from create and free. */
#ifndef CROCKET_BROKER_ASSIGN_MODES_H
#define CROCKET_BROKER_ASSIGN_MODES_H

#include "broker/catalog/update.h"
#include "broker/config.h"
#include "common/net/request.h"

enum { MODES_MAX = 100000 };

struct commit_wait;
struct groups;
struct modes;
struct topics;

struct mode {
    int32_t pop;   /* 0 or 1. No bool, as a catalog would compare the padding after it. */
    int32_t share; /* popShareQueueNum */
};

struct modes_needs {
    const struct broker_config *config;
    struct store *store;
    struct commit_wait *commit_wait;
    struct topics *topics;
    struct groups *groups;
};

struct modes *modes_create(const struct modes_needs *needs);
void modes_free(struct modes *modes); /* Before the store closes. */

/* What an admin chose, or else the settings' default. */
struct mode modes_find(struct modes *modes, struct slice topic, struct slice group);
const char *mode_name(struct mode mode);

/* config/messageRequestMode.json, as offsets.h has them for its file. */
uint64_t modes_version(struct modes *modes);
void modes_write_json(struct modes *modes, struct buf *out);
int modes_import(struct modes *modes, const struct json *root, struct meta_batch *changes,
                 crk_error *err);

request_handler modes_handle_set; /* REQ_SET_MESSAGE_REQUEST_MODE */

#endif
