#include "admin/offsets.h"

#include <stdlib.h>

#include "common/protocol/message_queue.h"

enum { RESET_TIMEOUT_MS = 30000 }; /* It searches each queue, maybe on disk, and then syncs. */

static void add(struct queue_offsets *moved, int32_t queue_id, int64_t offset) {
    ARRAY_RESERVE(moved->items, moved->capacity, moved->count + 1);
    moved->items[moved->count++] = (struct queue_offset){queue_id, offset};
}

static int by_queue(const void *a, const void *b) {
    const struct queue_offset *x = a, *y = b;
    return (x->queue_id > y->queue_id) - (x->queue_id < y->queue_id);
}

static int read_table(struct slice body, struct queue_offsets *moved, crk_error *err) {
    struct json *root = NULL;
    int status = json_parse(body, &root, err);
    JSON_FOR_EACH (entry, json_get(root, "offsetTable")) {
        struct message_queue queue;
        if (status == CRK_OK) status = message_queue_read(entry->key, &queue, err);
        if (status == CRK_OK) add(moved, queue.queue_id, json_int(entry, -1));
    }
    json_free(root);
    if (moved->count > 0) qsort(moved->items, moved->count, sizeof *moved->items, by_queue);
    return status == CRK_OK ? CRK_OK : call_malformed(err);
}

/* The three requests that answer with an offset each take some of these fields. */
static int ask_offset(struct remoting *r, const char *address, int32_t code,
                      const struct reset_spec *spec, int64_t *offset, crk_error *err) {
    struct call_field fields[] = {
        CALL_TEXT("topic", spec->topic), CALL_INT("queueId", spec->queue_id),
        CALL_TEXT("consumerGroup", spec->group), CALL_INT("timestamp", spec->time_ms)};
    struct frame *reply;
    int status = remoting_ask(r, address, &(struct call){code, CALL_FIELDS(fields)}, &reply, err);
    if (status != CRK_OK) return status;
    struct args a = {reply, err, CRK_OK};
    *offset = args_int(&a, "offset", INT64_MIN, INT64_MAX);
    free(reply);
    return a.status == CRK_OK ? CRK_OK : call_malformed(err);
}

static int find_target(struct remoting *r, const char *address, const struct reset_spec *spec,
                       int64_t *target, crk_error *err) {
    bool by_time = spec->offset == RESET_BY_TIME && spec->time_ms != RESET_TO_END;
    int status =
        ask_offset(r, address, by_time ? REQ_SEARCH_OFFSET_BY_TIMESTAMP : REQ_GET_MAX_OFFSET, spec,
                   target, err);
    if (status != CRK_OK) return status;
    if (spec->offset > *target)
        return crk_fail(err, CRK_EINVAL, "offset %jd is past the queue's end, %jd",
                        (intmax_t)spec->offset, (intmax_t)*target);
    if (spec->offset != RESET_BY_TIME) *target = spec->offset;
    if (spec->offset != RESET_BY_TIME || spec->force) return CRK_OK;
    int64_t committed = *target;
    status = ask_offset(r, address, REQ_QUERY_CONSUMER_OFFSET, spec, &committed, err);
    *target = MIN(*target, committed);
    return status == RESULT_QUERY_NOT_FOUND ? CRK_OK : status;
}

/* For a broker that resets only through live consumers, when there are none. */
static int commit_directly(struct remoting *r, const char *address, const struct reset_spec *spec,
                           struct queue_offsets *moved, crk_error *err) {
    int64_t target = 0;
    int status = find_target(r, address, spec, &target, err);
    if (status != CRK_OK) return status;
    struct call_field fields[] = {
        CALL_TEXT("topic", spec->topic), CALL_INT("queueId", spec->queue_id),
        CALL_TEXT("consumerGroup", spec->group), CALL_INT("commitOffset", target)};
    struct call call = {.code = REQ_UPDATE_CONSUMER_OFFSET, CALL_FIELDS(fields)};
    status = remoting_ask(r, address, &call, NULL, err);
    if (status == CRK_OK) add(moved, spec->queue_id, target);
    return status;
}

int admin_offsets_reset(struct remoting *r, const char *address, int32_t queue_count,
                        const struct reset_spec *spec, struct queue_offsets *moved,
                        crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", spec->topic),
                                  CALL_TEXT("group", spec->group),
                                  CALL_INT("queueId", spec->queue_id),
                                  CALL_INT("offset", spec->offset),
                                  CALL_INT("timestamp", spec->time_ms),
                                  CALL_TEXT("isForce", slice_text(spec->force ? "true" : "false"))};
    struct call call = {.code = REQ_INVOKE_BROKER_TO_RESET_OFFSET,
                        .timeout_ms = RESET_TIMEOUT_MS,
                        CALL_FIELDS(fields)};
    struct frame *reply = NULL;
    int status = remoting_ask(r, address, &call, &reply, err);
    if (status == CRK_OK) {
        status = read_table(reply->body, moved, err);
        free(reply);
    }
    if (status != RESULT_CONSUMER_NOT_ONLINE) return status;
    if (spec->queue_id != RESET_ALL_QUEUES) return commit_directly(r, address, spec, moved, err);
    struct reset_spec one = *spec;
    for (one.queue_id = 0; one.queue_id < queue_count; one.queue_id++)
        if (commit_directly(r, address, &one, moved, err) != CRK_OK) return err->code;
    return CRK_OK;
}
