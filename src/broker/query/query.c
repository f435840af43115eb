#include "broker/query/query.h"

#include <stdlib.h>

#include "store/index/index.h"

enum {
    INDEX_WAIT_MS = 1000, /* Well within the 3 s that clients wait. */
    REPLY_HEADER_ROOM = 4 * KIB,
};

struct query {
    const struct broker_config *config;
    struct store *store;
    struct readers *readers;
};

struct query *query_create(const struct broker_config *config, struct store *store,
                           struct readers *readers) {
    struct query *query = mem_alloc(sizeof *query);
    *query = (struct query){config, store, readers};
    return query;
}

void query_free(struct query *query) {
    free(query);
}

static int parse(const struct broker_config *config, const struct frame *frame,
                 struct index_query *q, crk_error *err) {
    struct args a = {frame, err, CRK_OK};
    *q = (struct index_query){.bytes_max = FRAME_SIZE_MAX - REPLY_HEADER_ROOM,
                              .wait_ms = INDEX_WAIT_MS};
    q->topic = args_text(&a, "topic");
    q->key = args_text(&a, "key");
    q->begin_ms = args_int(&a, "beginTimestamp", INT64_MIN, INT64_MAX);
    q->end_ms = args_int(&a, "endTimestamp", INT64_MIN, INT64_MAX);
    int64_t count = args_int(&a, "maxNum", 0, INT32_MAX);
    if (a.status != CRK_OK) return a.status;
    struct slice type = frame_field(frame, "indexType");
    if (type.size > 0 && !slice_is(type, "K") && !slice_is(type, "U") && !slice_is(type, "T"))
        return crk_fail(err, CRK_EINVAL, "indexType must be K, U or T");
    q->unique = slice_is(frame_field(frame, "_UNIQUE_KEY_QUERY"), "true") || slice_is(type, "U");
    q->by_tag = slice_is(type, "T") && !q->unique;
    if (q->unique) count = config->query_unique_count;
    q->count_max = (size_t)MIN(count, config->query_count_max);
    return CRK_OK;
}

static int look_up(const struct lookup *l, crk_error *err) {
    const struct query *query = l->service;
    struct index_query q;
    struct index_result result = {0};
    int status = parse(query->config, l->frame, &q, err);
    if (status == CRK_OK) status = index_find(query->store, l->reader, &q, &result, err);
    if (status == CRK_OK && result.count == 0)
        status = crk_fail(err, RESULT_QUERY_NOT_FOUND,
                          "no message of the topic has that key within the time range");
    if (status == CRK_OK) {
        frame_add_int(l->reply, "indexLastUpdateTimestamp", result.last_ms);
        frame_add_int(l->reply, "indexLastUpdatePhyoffset", result.last_offset);
        frame_body(l->reply);
        buf_add(l->reply->out, buf_slice(&result.records));
    }
    buf_free(&result.records);
    return status;
}

int query_handle(void *service, struct request *request, crk_error *err) {
    struct query *query = service;
    return readers_look_up_cold(query->readers, request, look_up, query, err);
}
