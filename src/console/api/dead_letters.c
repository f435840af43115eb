#include "admin/dead_letters.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "console/api/handlers.h"

enum {
    LISTING_TIME_MAX_MS = 10000,
    LETTERS_LISTED_MAX = 256,
    REPLAY_COUNT_MAX = 1000, /* In one request. The page asks again, and shows the progress. */
};

static bool add_group(struct api_call *call, const char *group) {
    struct dlq dlq = {0};
    crk_error err;
    int status = admin_dlq_open(call->r, slice_text(group), SLICE_NONE, &dlq, &err);
    if (api_tolerate(call, status, &err)) {
        json_begin_object(call->out, NULL);
        dlq_write_json(call->out, &dlq);
        json_end_object(call->out);
    }
    dlq_close(&dlq);
    return status == CRK_OK;
}

static void add_uncounted_group(struct api_call *call, const char *group) {
    json_begin_object(call->out, NULL);
    json_add_text(call->out, "group", group);
    json_end_object(call->out);
}

int api_list_dead_letter_groups(struct api_call *call, crk_error *err) {
    struct names groups = {0};
    uint64_t deadline_ms = clock_monotonic_ms() + LISTING_TIME_MAX_MS;
    int status = admin_dlq_groups(call->r, &groups, err);
    json_begin_array(call->out, "groups");
    for (size_t i = 0; i < groups.count && status == CRK_OK; i++) {
        bool counted = clock_monotonic_ms() < deadline_ms && add_group(call, groups.items[i]);
        if (!counted) add_uncounted_group(call, groups.items[i]);
    }
    json_end_array(call->out);
    names_free(&groups);
    return status;
}

static int open_dlq(struct api_call *call, struct dlq *dlq, crk_error *err) {
    struct slice group;
    int status = api_group(call, &group, err);
    return status == CRK_OK ? admin_dlq_open(call->r, group, SLICE_NONE, dlq, err) : status;
}

int api_list_dead_letters(struct api_call *call, crk_error *err) {
    struct dlq dlq = {0};
    struct found_messages letters = {0};
    int64_t offset = -1;
    int status = api_optional_number(call, "offset", 0, INT64_MAX, &offset, err);
    if (status == CRK_OK) status = open_dlq(call, &dlq, err);
    if (status == CRK_OK)
        status = admin_dlq_list(call->r, &dlq, offset, LETTERS_LISTED_MAX, &letters, err);
    if (status == CRK_OK) {
        dlq_write_json(call->out, &dlq);
        found_messages_write_json(call->out, &letters, LISTED_BODY_MAX);
    }
    found_messages_free(&letters);
    dlq_close(&dlq);
    return status;
}

static void report_replay(struct api_call *call, const struct dlq *dlq,
                          const struct replay *replay) {
    json_add_int(call->out, "replayed", replay->replayed);
    json_add_int(call->out, "waiting", dlq_waiting_count(dlq));
    if (replay->replayed == 0) return;
    log_info("console: replayed %jd dead letters of group %s", (intmax_t)replay->replayed,
             dlq->group);
    sampler_hurry(call->api->sampler);
}

int api_replay_one(struct api_call *call, crk_error *err) {
    struct dlq dlq = {0};
    struct found_messages found = {0};
    struct replay replay = {0};
    int status = open_dlq(call, &dlq, err);
    if (status == CRK_OK) status = api_message(call, slice_text(dlq.topic), &found, err);
    if (status == CRK_OK) status = admin_dlq_replay_one(call->r, &dlq, found.items, &replay, err);
    report_replay(call, &dlq, &replay);
    found_messages_free(&found);
    dlq_close(&dlq);
    return status;
}

int api_replay_all(struct api_call *call, crk_error *err) {
    struct dlq dlq = {0};
    struct replay replay = {0};
    int status = api_number(call, "count", 1, INT64_MAX, &replay.count_max, err);
    replay.count_max = MIN(replay.count_max, REPLAY_COUNT_MAX);
    if (status == CRK_OK) status = open_dlq(call, &dlq, err);
    if (status == CRK_OK) status = admin_dlq_replay(call->r, &dlq, &replay, err);
    report_replay(call, &dlq, &replay);
    dlq_close(&dlq);
    return status;
}
