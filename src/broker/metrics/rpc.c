/* rpc.c: how long each kind of request takes, from being read to being answered. */
#include <stdio.h>

#include "broker/metrics/scrape.h"
#include "common/base/clock.h"
#include "common/net/request.h"

/* A detail is the request's place in `requests`, these flags, and then the result. */
enum { PLACE_MASK = 0xFF, WAITED = 1 << 8, ONEWAY = 1 << 9, RESULT_SHIFT = 10 };
enum { NUMBER_SIZE = 16 };

struct named_code {
    int32_t code;
    const char *name;
};

#define REQUEST(name)                                                                              \
    { REQ_##name, #name }
#define RESULT(name)                                                                               \
    { RESULT_##name, #name }

/* What clients send. A peer may choose any code, so all the others share one label. */
static const struct named_code requests[] = {
    REQUEST(SEND_MESSAGE_V2),
    REQUEST(PULL_MESSAGE),
    REQUEST(SEND_BATCH_MESSAGE),
    REQUEST(POP_MESSAGE),
    REQUEST(ACK_MESSAGE),
    REQUEST(SEND_MESSAGE),
    REQUEST(LITE_PULL_MESSAGE),
    REQUEST(BATCH_ACK_MESSAGE),
    REQUEST(CHANGE_MESSAGE_INVISIBLETIME),
    REQUEST(END_TRANSACTION),
    REQUEST(CONSUMER_SEND_MSG_BACK),
    REQUEST(UPDATE_CONSUMER_OFFSET),
    REQUEST(QUERY_CONSUMER_OFFSET),
    REQUEST(SEND_REPLY_MESSAGE),
    REQUEST(SEND_REPLY_MESSAGE_V2),
    REQUEST(RECALL_MESSAGE),
    REQUEST(HEART_BEAT),
    REQUEST(UNREGISTER_CLIENT),
    REQUEST(GET_CONSUMER_LIST_BY_GROUP),
    REQUEST(LOCK_BATCH_MQ),
    REQUEST(UNLOCK_BATCH_MQ),
    REQUEST(GET_MAX_OFFSET),
    REQUEST(GET_MIN_OFFSET),
    REQUEST(SEARCH_OFFSET_BY_TIMESTAMP),
    REQUEST(QUERY_MESSAGE),
    REQUEST(VIEW_MESSAGE_BY_ID),
    REQUEST(QUERY_ASSIGNMENT),
    REQUEST(PEEK_MESSAGE),
    REQUEST(NOTIFICATION),
    REQUEST(CHECK_CLIENT_CONFIG),
};

static const struct named_code results[] = {
    {RESULT_OK, "SUCCESS"},
    {RESULT_NOT_SUPPORTED, "REQUEST_CODE_NOT_SUPPORTED"},
    {RESULT_GROUP_NOT_EXIST, "SUBSCRIPTION_GROUP_NOT_EXIST"},
    RESULT(SYSTEM_ERROR),
    RESULT(SYSTEM_BUSY),
    RESULT(FLUSH_DISK_TIMEOUT),
    RESULT(SLAVE_NOT_AVAILABLE),
    RESULT(FLUSH_SLAVE_TIMEOUT),
    RESULT(MESSAGE_ILLEGAL),
    RESULT(SERVICE_NOT_AVAILABLE),
    RESULT(NO_PERMISSION),
    RESULT(TOPIC_NOT_EXIST),
    RESULT(PULL_NOT_FOUND),
    RESULT(PULL_RETRY_IMMEDIATELY),
    RESULT(PULL_OFFSET_MOVED),
    RESULT(QUERY_NOT_FOUND),
    RESULT(SUBSCRIPTION_PARSE_FAILED),
    RESULT(SUBSCRIPTION_NOT_EXIST),
    RESULT(SUBSCRIPTION_NOT_LATEST),
    RESULT(INVALID_PARAMETER),
    RESULT(CONSUMER_NOT_ONLINE),
    RESULT(NO_MESSAGE),
    RESULT(POLLING_FULL),
    RESULT(POLLING_TIMEOUT),
    RESULT(FLOW_CONTROL),
    RESULT(ILLEGAL_OPERATION),
};

/* `count` if it is not there. */
static size_t place_of(const struct named_code *codes, size_t count, int32_t code) {
    size_t place = 0;
    while (place < count && codes[place].code != code) place++;
    return place;
}

static void time_reply(const struct reply_to *to, int32_t result) {
    uint32_t detail = (uint32_t)place_of(requests, ARRAY_SIZE(requests), to->code) |
                      (to->has_waited ? WAITED : 0) | (to->oneway ? ONEWAY : 0) |
                      (uint32_t)result << RESULT_SHIFT;
    series_add_one(&(struct series_key){.kind = SERIES_REQUESTS, .detail = detail},
                   (clock_monotonic_ns() - to->received_ns) / 1000);
}

void rpc_time_replies(bool on) {
    reply_observe(on ? time_reply : NULL);
}

void label_request(struct buf *labels, uint32_t detail) {
    size_t request = detail & PLACE_MASK;
    int32_t code = (int32_t)(detail >> RESULT_SHIFT);
    size_t result = place_of(results, ARRAY_SIZE(results), code);
    char number[NUMBER_SIZE];
    snprintf(number, sizeof number, "%d", code);
    label_add_flag(labels, "is_long_polling", (detail & WAITED) != 0);
    buf_add_text(labels, PROTOCOL_LABEL);
    label_add_lowered(labels, "request_code",
                      request < ARRAY_SIZE(requests) ? requests[request].name : "other");
    label_add_lowered(labels, "response_code",
                      result < ARRAY_SIZE(results) ? results[result].name : number);
    label_add_lowered(labels, "result", (detail & ONEWAY) != 0 ? "oneway" : "success");
}
