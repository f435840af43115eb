/* A run of a queue's entries, and whether a group's filter passes each. */
#include "broker/clients/clients.h"
#include "broker/filter/filter.h"
#include "broker/inspect/internal.h"

enum { ENTRIES_MAX = 32768 };

struct entries {
    struct json_writer w;
    struct filter *filter; /* Or NULL. */
    int64_t tags_code;     /* Of the entry being looked at. */
};

static bool note_entry(void *context, int64_t queue_offset, int64_t tags_code) {
    (void)queue_offset;
    ((struct entries *)context)->tags_code = tags_code;
    return true;
}

/* READ_STOP if a script decides. */
static enum read_verdict judge(const struct entries *e, const struct record *record) {
    if (e->filter == NULL) return READ_SKIP;
    struct read_filter f = filter_for_read(e->filter);
    if ((f.entry != NULL && !f.entry(f.entry_context, record->queue_offset, e->tags_code)) ||
        (f.glance != NULL && !f.glance(f.glance_context, record)))
        return READ_SKIP;
    return f.record != NULL ? f.record(f.record_context, record) : READ_TAKE;
}

static enum read_verdict write_entry(void *context, const struct record *record) {
    struct entries *e = context;
    enum read_verdict verdict = judge(e, record);
    json_begin_object(&e->w, NULL);
    json_add_bool(&e->w, "eval", verdict == READ_TAKE);
    if (verdict == READ_STOP) json_add_text(&e->w, "msg", "depends on a script, which was not run");
    json_add_int(&e->w, "physicOffset", record->log_offset);
    json_add_int(&e->w, "physicSize", (int64_t)record->bytes.size);
    json_add_int(&e->w, "tagsCode", e->tags_code);
    json_end_object(&e->w);
    return READ_SKIP;
}

static void describe_filter(const struct inspector *in, struct entries *e, struct slice group,
                            struct slice topic) {
    struct subscription found;
    crk_error err;
    clients_write_subscription(in->clients, group, topic, &e->w, "subscriptionData");
    if (clients_find_subscription(in->clients, group, topic, 0, &found, &err) != CRK_OK) {
        json_add_text(&e->w, "filterData", err.message);
        return;
    }
    e->filter = found.filter;
    json_add(&e->w, "filterData", filter_expression(e->filter));
}

static int report_entries(const struct lookup *l, crk_error *err) {
    const struct inspector *in = l->service;
    struct args a = {l->frame, err, CRK_OK};
    struct slice topic = args_text(&a, "topic"), group = frame_field(l->frame, "consumerGroup");
    int32_t id = (int32_t)args_int(&a, "queueId", 0, STORE_QUEUES_PER_TOPIC_MAX - 1);
    struct entries e = {0};
    struct read_query query = {
        .queue = store_find_queue(in->store, topic, id),
        .offset = args_int(&a, "index", 0, INT64_MAX),
        .count_max = READ_COUNT_MAX,
        .scan_max = (size_t)args_int(&a, "count", 1, ENTRIES_MAX),
        .filter = {note_entry, &e, .record = write_entry, .record_context = &e}};
    if (a.status != CRK_OK) return a.status;
    e.w = inspect_begin(l);
    if (group.size > 0) describe_filter(in, &e, group, topic);
    json_begin_array(&e.w, "queueData");
    struct read_result result;
    int status = store_read(l->reader, &query, &result, err);
    json_end_array(&e.w);
    json_add_int(&e.w, "maxQueueIndex", result.max_offset);
    json_add_int(&e.w, "minQueueIndex", result.min_offset);
    json_end_object(&e.w);
    filter_unref(e.filter);
    return status;
}

int inspect_handle_queue_entries(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_entries, err);
}
