#include "common/protocol/unsupported.h"

#include "common/base/core.h"
#include "common/protocol/codes.h"

enum { FEATURE_CODES_MAX = 16 };

/* tools/compatibility-doc reads these rows. */
static const struct feature {
    const char *name;
    int32_t codes[FEATURE_CODES_MAX]; /* Up to the first 0. */
} features[] = {
    {"a RocksDB store",
     {REQ_CHECK_ROCKSDB_CQ_WRITE_PROGRESS, REQ_EXPORT_ROCKSDB_CONFIG_TO_JSON,
      REQ_SWITCH_TIMER_ENGINE}},
    {"broker containers", {REQ_ADD_BROKER, REQ_REMOVE_BROKER}},
    {"static topics", {REQ_UPDATE_AND_CREATE_STATIC_TOPIC}},
    {"lite topics",
     {REQ_POP_LITE_MESSAGE, REQ_LITE_SUBSCRIPTION_CTL, REQ_NOTIFY_UNSUBSCRIBE_LITE,
      REQ_GET_BROKER_LITE_INFO, REQ_GET_PARENT_TOPIC_INFO, REQ_GET_LITE_TOPIC_INFO,
      REQ_GET_LITE_CLIENT_INFO, REQ_GET_LITE_GROUP_INFO, REQ_TRIGGER_LITE_DISPATCH}},
    {"cold-data flow control or its read-ahead switch",
     {REQ_UPDATE_COLD_DATA_FLOW_CTR_CONFIG, REQ_REMOVE_COLD_DATA_FLOW_CTR_CONFIG,
      REQ_GET_COLD_DATA_FLOW_CTR_INFO, REQ_SET_COMMITLOG_READ_MODE}},
    {"slaves that act as masters", {REQ_NOTIFY_MIN_BROKER_ID_CHANGE, REQ_EXCHANGE_BROKER_HA_INFO}},
    {"an external controller",
     {REQ_CONTROLLER_ALTER_SYNC_STATE_SET, REQ_CONTROLLER_REGISTER_BROKER,
      REQ_CONTROLLER_GET_REPLICA_INFO, REQ_NOTIFY_BROKER_ROLE_CHANGED, REQ_UPDATE_CONTROLLER_CONFIG,
      REQ_GET_CONTROLLER_CONFIG, REQ_CLEAN_BROKER_DATA, REQ_CONTROLLER_GET_NEXT_BROKER_ID,
      REQ_CONTROLLER_APPLY_BROKER_ID, REQ_BROKER_CLOSE_CHANNEL_REQUEST,
      REQ_CHECK_NOT_ACTIVE_BROKER_REQUEST, REQ_GET_BROKER_LIVE_INFO_REQUEST,
      REQ_RAFT_BROKER_HEART_BEAT_EVENT_REQUEST}},
};

const char *unsupported_feature(int32_t code) {
    for (const struct feature *f = features; f < features + ARRAY_SIZE(features); f++)
        for (size_t i = 0; i < FEATURE_CODES_MAX && f->codes[i] != 0; i++)
            if (f->codes[i] == code) return f->name;
    return NULL;
}
