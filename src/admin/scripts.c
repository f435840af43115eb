#include "admin/scripts.h"

#include <stdlib.h>

#include "admin/document.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/protocol/script_wire.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

enum { ASK_TIMEOUT_MS = 30000 }; /* The broker waits for mqfiltersrv and the disk. */
enum { TRIAL_BATCH = 64 };

/* Lua would take any bytes, but text in another encoding would never equal a message's. */
static int check_text(const char *path, struct slice rest, crk_error *err) {
    if (slice_trim(rest).size == 0)
        return crk_fail(err, CRK_EINVAL, "%s is empty, or no regular file", path);
    for (size_t line = 1; rest.size > 0;) {
        struct slice before = rest;
        uint32_t code_point = utf8_take(&rest);
        struct slice taken = slice_of(before.data, before.size - rest.size);
        if (code_point == 0 ||
            (code_point == UTF8_REPLACEMENT && !slice_is(taken, REPLACEMENT_CHARACTER)))
            return crk_fail(err, CRK_EINVAL,
                            "%s:%zu: this is not UTF-8 text; save the script as UTF-8", path, line);
        line += code_point == '\n';
    }
    return CRK_OK;
}

int admin_script_read_file(const char *path, struct buf *source, crk_error *err) {
    int status = file_load(path, SCRIPT_SOURCE_SIZE_MAX, source, err);
    if (status != CRK_OK) return status;
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (source->size >= mark && memcmp(source->data, BYTE_ORDER_MARK, mark) == 0) {
        source->size -= mark;
        memmove(source->data, source->data + mark, source->size);
    }
    return check_text(path, buf_slice(source), err);
}

static int explain(int status, crk_error *err) {
    if (status == RESULT_NOT_SUPPORTED)
        error_wrap(err, "only Crocket's brokers have filter scripts");
    return status;
}

static int change(struct remoting *r, const char *address, int32_t code, struct slice name,
                  struct slice source, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("name", name)};
    struct call call = {code, ASK_TIMEOUT_MS, CALL_FIELDS(fields), .body = source};
    return explain(remoting_ask(r, address, &call, NULL, err), err);
}

int admin_script_update(struct remoting *r, const char *address, struct slice name,
                        struct slice source, crk_error *err) {
    return change(r, address, REQ_UPDATE_FILTER_SCRIPT, name, source, err);
}

int admin_script_delete(struct remoting *r, const char *address, struct slice name,
                        crk_error *err) {
    return change(r, address, REQ_DELETE_FILTER_SCRIPT, name, SLICE_NONE, err);
}

int admin_scripts_list(struct remoting *r, const char *address, struct slice name,
                       void (*visit)(void *context, const struct script_info *info), void *context,
                       crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("name", name)};
    struct call call = {.code = REQ_LIST_FILTER_SCRIPTS, CALL_FIELDS(fields)};
    struct document list;
    int status = document_fetch(r, address, &call, &list, err);
    if (status != CRK_OK) return explain(status, err);
    JSON_FOR_EACH (item, json_get(list.root, "scripts")) {
        struct script_info info = {.name = json_text(json_get(item, "name")),
                                   .hash = json_text(json_get(item, "hash")),
                                   .source = json_text(json_get(item, "source")),
                                   .size = json_int(json_get(item, "size"), 0),
                                   .updated_ms = json_int(json_get(item, "updateTimestamp"), 0)};
        visit(context, &info);
    }
    document_free(&list);
    return CRK_OK;
}

static int visit_outcomes(const struct script_trial *t, const struct route_queue *queue,
                          const struct json *results, int64_t *left, crk_error *err) {
    JSON_FOR_EACH (item, results) {
        struct trial_outcome outcome = {.queue = queue,
                                        .offset = json_int(json_get(item, "queueOffset"), -1),
                                        .tags = json_text(json_get(item, "tags")),
                                        .keys = json_text(json_get(item, "keys")),
                                        .matched = json_bool(json_get(item, "matched"), false)};
        struct slice cause = json_text(json_get(item, "error"));
        if (cause.data != NULL)
            return crk_fail(err, CRK_EINVAL, "offset %jd: %.*s", (intmax_t)outcome.offset,
                            SLICE_ARG(cause));
        t->visit(t->context, &outcome);
        --*left;
    }
    return CRK_OK;
}

static int try_batch(struct remoting *r, const struct script_trial *t,
                     const struct route_queue *queue, int64_t *next, int64_t *end, int64_t *left,
                     crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("name", t->name), CALL_TEXT("topic", t->topic),
                                  CALL_INT("queueId", queue->id), CALL_INT("offset", *next),
                                  CALL_INT("maxCount", MIN(*left, TRIAL_BATCH))};
    struct call call = {REQ_TEST_FILTER_SCRIPT, ASK_TIMEOUT_MS, CALL_FIELDS(fields),
                        .body = t->source};
    struct document reply;
    int status = document_fetch(r, queue->address, &call, &reply, err);
    if (status != CRK_OK) return explain(status, err);
    int64_t asked = *next;
    *next = MAX(asked, json_int(json_get(reply.root, "nextOffset"), 0));
    *end = MIN(*end, json_int(json_get(reply.root, "maxOffset"), 0));
    status = visit_outcomes(t, queue, json_get(reply.root, "results"), left, err);
    document_free(&reply);
    if (status == CRK_OK && *next == asked && asked < *end)
        return crk_fail(err, CRK_EBUSY, "offset %jd is not served", (intmax_t)asked);
    return status;
}

static int try_queue(struct remoting *r, const struct script_trial *t,
                     const struct route_queue *queue, int64_t *left, crk_error *err) {
    int64_t next = t->offset, end = INT64_MAX;
    int status = CRK_OK;
    while (status == CRK_OK && *left > 0 && next < end)
        status = try_batch(r, t, queue, &next, &end, left, err);
    if (status != CRK_OK) error_wrap(err, "queue %d of %s", queue->id, queue->broker->name);
    return status;
}

int admin_script_try(struct remoting *r, const struct script_trial *t, crk_error *err) {
    struct route route;
    int status = route_fetch(r, t->topic, &route, err);
    if (status != CRK_OK) return status;
    size_t count;
    struct route_queue *queues = route_read_queues(&route, &count);
    status = queue_choice_narrow(queues, &count, t->choice, t->topic, "read", err);
    int64_t left = t->count_max;
    for (size_t i = 0; i < count && status == CRK_OK && left > 0; i++)
        status = try_queue(r, t, &queues[i], &left, err);
    free(queues);
    route_free(&route);
    return status;
}
