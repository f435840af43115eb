#include "client/pull.h"

#include <stdlib.h>

enum { PULL_COMMITS = 1, PULL_MAY_WAIT = 2, PULL_HAS_SUBSCRIPTION = 4 };
enum { PULL_BYTES_MAX = 256 * KIB, PULL_REPLY_TIMEOUT_MS = 15000 }; /* The Java client's. */

struct call *pull_build(struct pull_call *storage, const struct pull_request *request) {
    int sys_flag = (request->commit_offset > 0 ? PULL_COMMITS : 0) |
                   (request->wait_ms > 0 ? PULL_MAY_WAIT : 0) |
                   (request->expression.data != NULL ? PULL_HAS_SUBSCRIPTION : 0);
    struct call_field *field = storage->fields;
    *field++ = CALL_TEXT("consumerGroup", request->group);
    *field++ = CALL_TEXT("topic", request->topic);
    *field++ = CALL_TEXT("bname", slice_text(request->queue->broker->name));
    *field++ = CALL_INT("queueId", request->queue->id);
    *field++ = CALL_INT("queueOffset", request->offset);
    *field++ = CALL_INT("maxMsgNums", request->count_max);
    *field++ = CALL_INT("maxMsgBytes", PULL_BYTES_MAX);
    *field++ = CALL_INT("sysFlag", sys_flag);
    *field++ = CALL_INT("commitOffset", MAX(request->commit_offset, 0));
    *field++ = CALL_INT("suspendTimeoutMillis", (int64_t)request->wait_ms);
    *field++ = CALL_TEXT("subscription", request->expression);
    *field++ = CALL_INT("subVersion", request->version);
    *field++ = CALL_TEXT("expressionType", slice_text(request->is_sql ? "SQL92" : "TAG"));
    CRK_ASSERT(field == storage->fields + PULL_FIELD_COUNT);
    storage->call = (struct call){.code = REQ_PULL_MESSAGE,
                                  .timeout_ms = request->wait_ms + PULL_REPLY_TIMEOUT_MS,
                                  CALL_FIELDS(storage->fields)};
    return &storage->call;
}

int pull_result_read(const struct frame *reply, struct pull_result *result, crk_error *err) {
    if (reply->code != RESULT_OK && reply->code != RESULT_PULL_NOT_FOUND &&
        reply->code != RESULT_PULL_RETRY_IMMEDIATELY && reply->code != RESULT_PULL_OFFSET_MOVED)
        return call_refused(reply, err);
    struct args a = {reply, err, CRK_OK};
    result->status = reply->code;
    result->next_offset = args_int(&a, "nextBeginOffset", 0, INT64_MAX);
    result->min_offset = args_int(&a, "minOffset", 0, INT64_MAX);
    result->max_offset = args_int(&a, "maxOffset", 0, INT64_MAX);
    result->suggested_broker_id =
        args_int_or(&a, "suggestWhichBrokerId", INT64_MIN, INT64_MAX, BROKER_ID_MASTER);
    result->records = reply->code == RESULT_OK ? reply->body : SLICE_NONE;
    return a.status == CRK_OK ? CRK_OK : call_malformed(err);
}

int pull_result_next(struct pull_result *result, struct record *record, crk_error *err) {
    int status = record_decode(result->records, record, err);
    if (status != CRK_OK) return status;
    result->records = slice_skip(result->records, record->bytes.size);
    if (!record_body_is_intact(record))
        return crk_fail(err, CRK_ECORRUPT, "the body at offset %jd of queue %d fails its checksum",
                        (intmax_t)record->queue_offset, record->queue_id);
    return CRK_OK;
}

static int fetch_offset(struct remoting *r, const struct route_queue *queue,
                        const struct call *call, int64_t *offset, crk_error *err) {
    struct frame *reply;
    int status = remoting_ask(r, queue->address, call, &reply, err);
    if (status != CRK_OK) return status;
    struct args a = {reply, err, CRK_OK};
    *offset = args_int(&a, "offset", 0, INT64_MAX);
    free(reply);
    return a.status == CRK_OK ? CRK_OK : call_malformed(err);
}

static int ask_offset(struct remoting *r, int32_t code, struct slice topic,
                      const struct route_queue *queue, int64_t time_ms, int64_t *offset,
                      crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", topic), CALL_INT("queueId", queue->id),
                                  CALL_INT("timestamp", time_ms)};
    struct call call = {.code = code, CALL_FIELDS(fields)};
    if (code != REQ_SEARCH_OFFSET_BY_TIMESTAMP) call.field_count--;
    return fetch_offset(r, queue, &call, offset, err);
}

int pull_queue_range(struct remoting *r, struct slice topic, const struct route_queue *queue,
                     int64_t *min_offset, int64_t *max_offset, crk_error *err) {
    int status = ask_offset(r, REQ_GET_MIN_OFFSET, topic, queue, 0, min_offset, err);
    if (status != CRK_OK) return status;
    return ask_offset(r, REQ_GET_MAX_OFFSET, topic, queue, 0, max_offset, err);
}

int pull_offset_at_time(struct remoting *r, struct slice topic, const struct route_queue *queue,
                        int64_t time_ms, int64_t *offset, crk_error *err) {
    return ask_offset(r, REQ_SEARCH_OFFSET_BY_TIMESTAMP, topic, queue, time_ms, offset, err);
}

int pull_group_offset(struct remoting *r, struct slice group, struct slice topic,
                      const struct route_queue *queue, int64_t *offset, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("consumerGroup", group), CALL_TEXT("topic", topic),
                                  CALL_INT("queueId", queue->id),
                                  CALL_TEXT("setZeroIfNotFound", SLICE("false"))};
    struct call call = {.code = REQ_QUERY_CONSUMER_OFFSET, CALL_FIELDS(fields)};
    *offset = -1;
    int status = fetch_offset(r, queue, &call, offset, err);
    return status == RESULT_QUERY_NOT_FOUND ? CRK_OK : status;
}
