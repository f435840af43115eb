#include "admin/reset.h"

#include <stdlib.h>

#include "admin/each_broker.h"

/* `before` has an item for each queue that the reset names, in order. */
static int read_before(struct remoting *r, const char *address, int32_t queue_count,
                       const struct reset_spec *spec, struct queue_offsets *before,
                       crk_error *err) {
    bool all = spec->queue_id == RESET_ALL_QUEUES;
    struct reset_spec one = *spec;
    for (int32_t i = 0; i < (all ? queue_count : 1); i++) {
        if (all) one.queue_id = i;
        int64_t offset;
        if (admin_offset_query(r, address, &one, &offset, err) != CRK_OK) return err->code;
        ARRAY_RESERVE(before->items, before->capacity, before->count + 1);
        before->items[before->count++] = (struct queue_offset){one.queue_id, offset};
    }
    return CRK_OK;
}

static int64_t offset_in(const struct queue_offsets *before, int32_t queue_id) {
    int64_t index = before->count > 0 ? (int64_t)queue_id - before->items[0].queue_id : -1;
    return index >= 0 && (size_t)index < before->count ? before->items[index].offset
                                                       : RESET_NO_OFFSET;
}

int admin_reset_at(struct remoting *r, const char *broker_name, const char *address,
                   int32_t queue_count, const struct reset_spec *spec, bool dry_run,
                   struct reset_report *report, crk_error *err) {
    struct queue_offsets before = {0}, after = {0};
    int status = read_before(r, address, queue_count, spec, &before, err);
    if (status == CRK_OK)
        status = (dry_run ? admin_offsets_preview : admin_offsets_reset)(r, address, queue_count,
                                                                         spec, &after, err);
    for (size_t i = 0; i < after.count; i++) {
        int32_t id = after.items[i].queue_id;
        ARRAY_RESERVE(report->moves, report->capacity, report->count + 1);
        report->moves[report->count++] = (struct queue_move){
            mem_strdup(broker_name), id, offset_in(&before, id), MAX(after.items[i].offset, 0)};
    }
    free(before.items);
    free(after.items);
    return status;
}

struct job {
    const struct reset_spec *spec;
    bool dry_run;
    struct reset_report *report;
};

static int reset_on(struct remoting *r, const struct route_broker *broker, const char *address,
                    void *context, crk_error *err) {
    const struct job *job = context;
    if (route_broker_master(broker) == NULL)
        return crk_fail(err, CRK_ENOTFOUND, "it has no master");
    return admin_reset_at(r, broker->name, address, broker->read_queues, job->spec, job->dry_run,
                          job->report, err);
}

int admin_reset(struct remoting *r, const struct reset_spec *spec, bool dry_run,
                struct reset_report *report, crk_error *err) {
    struct route route = {0};
    int status = route_fetch(r, spec->topic, &route, err);
    if (status == CRK_OK)
        status = each_broker(r, &route, reset_on, &(struct job){spec, dry_run, report}, err);
    route_free(&route);
    return status;
}

void reset_report_free(struct reset_report *report) {
    for (size_t i = 0; i < report->count; i++) free(report->moves[i].broker_name);
    free(report->moves);
    *report = (struct reset_report){0};
}

void reset_report_count(const struct reset_report *report, int64_t *skipped, int64_t *repeated) {
    *skipped = *repeated = 0;
    for (size_t i = 0; i < report->count; i++) {
        const struct queue_move *move = &report->moves[i];
        if (move->from == RESET_NO_OFFSET) continue; /* Its consumers choose where they start. */
        int64_t *total = move->to > move->from ? skipped : repeated;
        *total += MIN(llabs(move->to - move->from), INT64_MAX - *total);
    }
}

void reset_report_write_json(const struct reset_report *report, struct json_writer *w) {
    int64_t skipped, repeated;
    reset_report_count(report, &skipped, &repeated);
    json_add_int(w, "skipped", skipped);
    json_add_int(w, "repeated", repeated);
    json_begin_array(w, "queues");
    for (size_t i = 0; i < report->count; i++) {
        const struct queue_move *move = &report->moves[i];
        json_begin_object(w, NULL);
        json_add_text(w, "brokerName", move->broker_name);
        json_add_int(w, "queueId", move->queue_id);
        if (move->from == RESET_NO_OFFSET)
            json_add_raw(w, "previousOffset", SLICE("null"));
        else
            json_add_int(w, "previousOffset", move->from);
        json_add_int(w, "offset", move->to);
        json_end_object(w);
    }
    json_end_array(w);
}
