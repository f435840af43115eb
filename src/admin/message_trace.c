#include "admin/message_trace.h"

#include <stdlib.h>

#include "common/net/address.h"
#include "common/protocol/body.h"

enum { FIELD_END = 0x01, RECORD_END = 0x02, FIELDS_MAX = 16, TEXT_SIZE_MAX = 256 };

/* Where a record of each type has its fields. 0 stands for nowhere, being the type's own place. */
static const struct layout {
    const char *name;
    uint8_t id, time, group, cost, success, request, retries, state;
} layouts[] = {
    [EVENT_PUB] = {"Pub", .id = 5, .time = 1, .group = 3, .cost = 10, .success = 13},
    [EVENT_SUB_BEFORE] = {"SubBefore", .id = 5, .time = 1, .group = 3, .request = 4, .retries = 6},
    [EVENT_SUB_AFTER] = {"SubAfter", .id = 2, .time = 7, .group = 8, .cost = 3, .success = 4,
                         .request = 1},
    [EVENT_VERDICT] = {"EndTransaction", .id = 5, .time = 1, .group = 3, .state = 11},
    [EVENT_RECALL] = {"Recall", .id = 5, .time = 1, .group = 3, .success = 6},
};

static int64_t number_or(struct slice text, int64_t fallback) {
    int64_t value;
    return slice_to_i64(text, &value) ? value : fallback;
}

static char *copy_text(struct slice text) {
    return slice_dup(slice_of(text.data, MIN(text.size, (size_t)TEXT_SIZE_MAX)));
}

/* Anyone may write to the trace topic, so a record that is not understood is passed over. */
static void add_event(struct message_trace *trace, struct slice id, struct slice line,
                      const struct record *carrier) {
    struct slice name = SLICE_NONE, fields[FIELDS_MAX] = {0};
    slice_split(&line, FIELD_END, &name);
    size_t count = 1, type = 0;
    while (count < FIELDS_MAX && slice_split(&line, FIELD_END, &fields[count])) count++;
    while (type < ARRAY_SIZE(layouts) && !slice_is(name, layouts[type].name)) type++;
    if (type == ARRAY_SIZE(layouts) || !slice_equal(fields[layouts[type].id], id)) return;
    if (trace->count == TRACE_EVENTS_MAX) {
        trace->truncated = true;
        return;
    }
    const struct layout *at = &layouts[type];
    /* The oldest clients leave the offset id out of a Pub, so its result comes one field sooner. */
    struct slice success = fields[count == at->success ? count - 1 : at->success];
    char host[ADDRESS_TEXT_SIZE];
    struct slice client = slice_text(host_format(&carrier->born_host, host));
    client.size = (size_t)(strrchr(host, ':') - host);
    ARRAY_RESERVE(trace->events, trace->capacity, trace->count + 1);
    trace->events[trace->count++] =
        (struct trace_event){.type = (enum trace_event_type)type,
                             .time_ms = number_or(fields[at->time], carrier->born_ms),
                             .cost_ms = number_or(fields[at->cost], 0),
                             .retries = number_or(fields[at->retries], 0),
                             .success = at->success == 0 || slice_is(success, "true"),
                             .group = copy_text(fields[at->group]),
                             .client_host = copy_text(client),
                             .request_id = copy_text(fields[at->request]),
                             .state = copy_text(fields[at->state])};
}

static void add_events(struct message_trace *trace, struct slice id, const struct record *carrier) {
    struct buf scratch = {0};
    struct slice body, line;
    crk_error err;
    if (body_unpack(carrier, BODY_SIZE_MAX_DEFAULT, &scratch, &body, &err) == CRK_OK)
        while (slice_split(&body, RECORD_END, &line)) add_event(trace, id, line, carrier);
    buf_free(&scratch);
}

/* The end of a delivery has no retry count, and from some clients no group. */
static void complete_end(const struct message_trace *trace, struct trace_event *end) {
    for (size_t i = 0; i < trace->count; i++) {
        const struct trace_event *begin = &trace->events[i];
        if (begin->type != EVENT_SUB_BEFORE || strcmp(begin->request_id, end->request_id) != 0)
            continue;
        end->retries = begin->retries;
        if (end->group[0] != '\0') return;
        free(end->group);
        end->group = mem_strdup(begin->group);
        return;
    }
}

static int compare_events(const void *left, const void *right) {
    const struct trace_event *a = left, *b = right;
    if (a->time_ms != b->time_ms) return a->time_ms < b->time_ms ? -1 : 1;
    return (int)a->type - (int)b->type;
}

int admin_message_trace(struct remoting *r, const struct message_search *search,
                        struct message_trace *trace, crk_error *err) {
    struct message_search carriers = *search;
    carriers.index = SEARCH_BY_KEY;
    if (carriers.topic.size == 0) carriers.topic = SLICE(TRACE_TOPIC_DEFAULT);
    struct found_messages found = {0};
    int status = admin_search_by_key(r, &carriers, &found, err);
    if (status == RESULT_TOPIC_NOT_EXIST)
        status = crk_fail(err, CRK_ENOTFOUND,
                          "there is no trace topic %.*s: set traceTopicEnable=true on a broker, "
                          "and turn tracing on in the clients",
                          SLICE_ARG(carriers.topic));
    trace->truncated = found.truncated || found.gap.code != CRK_OK;
    for (size_t i = 0; i < found.count; i++) add_events(trace, search->key, &found.items[i].record);
    found_messages_free(&found);
    for (size_t i = 0; i < trace->count; i++)
        if (trace->events[i].type == EVENT_SUB_AFTER) complete_end(trace, &trace->events[i]);
    if (trace->count > 0) qsort(trace->events, trace->count, sizeof *trace->events, compare_events);
    return status;
}

void message_trace_free(struct message_trace *trace) {
    for (size_t i = 0; i < trace->count; i++) {
        free(trace->events[i].group);
        free(trace->events[i].client_host);
        free(trace->events[i].request_id);
        free(trace->events[i].state);
    }
    free(trace->events);
    *trace = (struct message_trace){0};
}

void message_trace_write_json(struct json_writer *w, const char *key,
                              const struct message_trace *trace) {
    json_begin_array(w, key);
    for (size_t i = 0; i < trace->count; i++) {
        const struct trace_event *event = &trace->events[i];
        json_begin_object(w, NULL);
        json_add_text(w, "type", layouts[event->type].name);
        json_add_int(w, "timestamp", event->time_ms);
        json_add_text(w, "group", event->group);
        json_add_text(w, "clientHost", event->client_host);
        json_add_bool(w, "success", event->success);
        json_add_int(w, "costMs", event->cost_ms);
        json_add_int(w, "retryTimes", event->retries);
        if (event->type == EVENT_VERDICT) json_add_text(w, "transactionState", event->state);
        json_end_object(w);
    }
    json_end_array(w);
}
