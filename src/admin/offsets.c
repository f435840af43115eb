#include "admin/offsets.h"

#include <stdlib.h>

#include "admin/groups.h"
#include "admin/settings.h"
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

/* The requests that answer with an offset each take some of these fields. */
static int ask_offset(struct remoting *r, const char *address, int32_t code,
                      const struct reset_spec *spec, int64_t *offset, crk_error *err) {
    struct call_field fields[] = {
        CALL_TEXT("topic", spec->topic), CALL_INT("queueId", spec->queue_id),
        CALL_TEXT("consumerGroup", spec->group), CALL_INT("timestamp", spec->time_ms),
        CALL_TEXT("setZeroIfNotFound", SLICE("false"))};
    struct frame *reply;
    int status = remoting_ask(r, address, &(struct call){code, CALL_FIELDS(fields)}, &reply, err);
    if (status != CRK_OK) return status;
    struct args a = {reply, err, CRK_OK};
    *offset = args_int(&a, "offset", INT64_MIN, INT64_MAX);
    free(reply);
    return a.status == CRK_OK ? CRK_OK : call_malformed(err);
}

int admin_offset_query(struct remoting *r, const char *address, const struct reset_spec *spec,
                       int64_t *offset, crk_error *err) {
    *offset = OFFSET_ABSENT;
    int status = ask_offset(r, address, REQ_QUERY_CONSUMER_OFFSET, spec, offset, err);
    *offset = MAX(*offset, OFFSET_ABSENT);
    return status == RESULT_QUERY_NOT_FOUND ? CRK_OK : status;
}

int admin_offset_commit(struct remoting *r, const char *address, const struct reset_spec *spec,
                        int64_t offset, crk_error *err) {
    struct call_field fields[] = {
        CALL_TEXT("topic", spec->topic), CALL_INT("queueId", spec->queue_id),
        CALL_TEXT("consumerGroup", spec->group), CALL_INT("commitOffset", offset)};
    struct call call = {.code = REQ_UPDATE_CONSUMER_OFFSET, CALL_FIELDS(fields)};
    return remoting_ask(r, address, &call, NULL, err);
}

static int check_exact(struct remoting *r, const char *address, const struct reset_spec *spec,
                       crk_error *err) {
    int64_t min = 0, max = 0;
    int status = ask_offset(r, address, REQ_GET_MIN_OFFSET, spec, &min, err);
    if (status == CRK_OK) status = ask_offset(r, address, REQ_GET_MAX_OFFSET, spec, &max, err);
    if (status != CRK_OK || (spec->offset >= min && spec->offset <= max)) return status;
    if (spec->offset > max)
        return crk_fail(err, CRK_EINVAL, "offset %jd is past the queue's end, %jd",
                        (intmax_t)spec->offset, (intmax_t)max);
    return crk_fail(err, CRK_EINVAL, "offset %jd is before the queue's start, %jd",
                    (intmax_t)spec->offset, (intmax_t)min);
}

static int find_target(struct remoting *r, const char *address, const struct reset_spec *spec,
                       int64_t *target, crk_error *err) {
    *target = spec->offset;
    if (spec->offset != RESET_BY_TIME) return check_exact(r, address, spec, err);
    int32_t code =
        spec->time_ms == RESET_TO_END ? REQ_GET_MAX_OFFSET : REQ_SEARCH_OFFSET_BY_TIMESTAMP;
    int status = ask_offset(r, address, code, spec, target, err);
    if (status != CRK_OK || spec->force) return status;
    int64_t committed;
    status = admin_offset_query(r, address, spec, &committed, err);
    if (committed != OFFSET_ABSENT) *target = MIN(*target, committed);
    return status;
}

/* Does the broker's work: for a preview, and for a broker that resets only through live consumers,
 * when there are none. */
static int work_out(struct remoting *r, const char *address, int32_t queue_count,
                    const struct reset_spec *spec, bool commit, struct queue_offsets *moved,
                    crk_error *err) {
    bool all = spec->queue_id == RESET_ALL_QUEUES;
    struct reset_spec one = *spec;
    for (int32_t i = 0; i < (all ? queue_count : 1); i++) {
        if (all) one.queue_id = i;
        int64_t target;
        int status = find_target(r, address, &one, &target, err);
        if (status == CRK_OK && commit) status = admin_offset_commit(r, address, &one, target, err);
        if (status != CRK_OK) return status;
        add(moved, one.queue_id, target);
    }
    return CRK_OK;
}

static int check_group(struct remoting *r, const char *address, struct slice group,
                       crk_error *err) {
    struct document configs;
    char *name = slice_dup(group);
    int status = admin_group_configs(r, address, &configs, err);
    if (status == CRK_OK && json_get(group_configs_table(&configs), name) == NULL)
        status = crk_fail(err, RESULT_GROUP_NOT_EXIST, "group %s does not exist", name);
    document_free(&configs);
    free(name);
    return status;
}

/* A broker that resets offsets itself moves them in either direction, forced or not. */
static int ask_if_always_forced(struct remoting *r, const char *address, bool *forced,
                                crk_error *err) {
    struct server_settings settings = {0};
    int status = admin_settings_fetch(r, SERVER_BROKER, address, &settings, err);
    *forced = server_setting_is(&settings, "useServerSideResetOffset", "true");
    server_settings_free(&settings);
    return status;
}

int admin_offsets_preview(struct remoting *r, const char *address, int32_t queue_count,
                          const struct reset_spec *spec, struct queue_offsets *moved,
                          crk_error *err) {
    struct reset_spec actual = *spec;
    if (spec->queue_id >= queue_count)
        return crk_fail(err, CRK_EINVAL, "there is no queue %d: topic %.*s has %d to read",
                        spec->queue_id, SLICE_ARG(spec->topic), queue_count);
    int status = check_group(r, address, spec->group, err);
    if (status == CRK_OK && !spec->force)
        status = ask_if_always_forced(r, address, &actual.force, err);
    return status == CRK_OK ? work_out(r, address, queue_count, &actual, false, moved, err)
                            : status;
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
    return work_out(r, address, queue_count, spec, true, moved, err);
}
