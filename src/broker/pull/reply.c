/* reply.c: a read's outcome in the words of the protocol. */
#include "broker/metrics/traffic.h"
#include "broker/pull/pull_internal.h"
#include "broker/status/counters.h"
#include "common/base/log.h"

struct verdict {
    int32_t code;
    const char *remark; /* The name of Apache's GetMessageStatus. */
};

static const struct verdict verdicts[] = {
    [READ_FOUND] = {RESULT_OK, "FOUND"},
    [READ_NO_MATCH] = {RESULT_PULL_RETRY_IMMEDIATELY, "NO_MATCHED_MESSAGE"},
    [READ_AT_END] = {RESULT_PULL_NOT_FOUND, "OFFSET_OVERFLOW_ONE"},
    [READ_BEFORE_MIN] = {RESULT_PULL_OFFSET_MOVED, "OFFSET_TOO_SMALL"},
    [READ_PAST_MAX] = {RESULT_PULL_OFFSET_MOVED, "OFFSET_OVERFLOW_BADLY"},
};

static void log_moved(const struct pull *pull, const struct read_result *result) {
    log_limited(LOG_LEVEL_WARN,
                "group %.*s pulled offset %jd of %.*s:%d, which holds %jd to %jd; sent it to %jd",
                SLICE_ARG(pull->group), (intmax_t)pull->offset, SLICE_ARG(pull->topic),
                pull->queue_id, (intmax_t)result->min_offset, (intmax_t)result->max_offset,
                (intmax_t)result->next_offset);
}

static void answer(const struct pull *pull, struct verdict verdict,
                   const struct read_result *result) {
    bool found = verdict.code == RESULT_OK;
    struct frame_writer w;
    struct conn *conn = reply_begin(&w, pull->loop, &pull->reply_to, verdict.code, verdict.remark);
    frame_add_int(&w, "nextBeginOffset", result->next_offset);
    frame_add_int(&w, "minOffset", result->min_offset);
    frame_add_int(&w, "maxOffset", result->max_offset);
    frame_add_int(&w, "suggestWhichBrokerId", pull_suggest_broker(pull, result));
    frame_add_int(&w, "topicSysFlag", pull->topic_sys_flag);
    frame_add_int(&w, "groupSysFlag", pull->group_sys_flag);
    frame_end(&w, found ? result->bytes : 0);
    if (conn == NULL) return;
    counter_add(pull->loop, found ? COUNTER_READS_FOUND : COUNTER_READS_MISSED, 1);
    if (!found) return;
    counter_add(pull->loop, COUNTER_MESSAGES_OUT, result->count);
    traffic_count_served(pull->group, pull->queue, result->next_offset, result->count,
                         result->bytes);
    conn_write_parts(conn, result->records, result->count);
}

static struct verdict verdict_of(const struct read_result *result) {
    struct verdict verdict = verdicts[result->outcome];
    if (result->max_offset == 0) verdict.remark = "NO_MESSAGE_IN_QUEUE";
    return verdict;
}

void pull_reply(const struct pull *pull, const struct read_result *result) {
    struct verdict verdict = verdict_of(result);
    if (verdict.code == RESULT_PULL_OFFSET_MOVED) log_moved(pull, result);
    answer(pull, verdict, result);
}

void pull_reply_kept(const struct pull *pull, const struct read_result *result) {
    struct read_result kept = *result;
    kept.next_offset = pull->offset;
    answer(pull, (struct verdict){RESULT_PULL_RETRY_IMMEDIATELY, verdict_of(result).remark}, &kept);
}

void pull_redirect(const struct pull *pull, int64_t target) {
    answer(pull, (struct verdict){RESULT_PULL_OFFSET_MOVED, "OFFSET_RESET"},
           &(struct read_result){.next_offset = target,
                                 .min_offset = queue_min_offset(pull->queue),
                                 .max_offset = queue_max_offset(pull->queue)});
}

void pull_refuse(const struct pull *pull, const crk_error *err) {
    /* A missing subscription is routine until a consumer's first heartbeat has arrived. */
    bool routine =
        err->code == RESULT_SUBSCRIPTION_NOT_EXIST || err->code == RESULT_SUBSCRIPTION_NOT_LATEST;
    log_limited(routine ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "refused a pull by group %.*s: %s",
                SLICE_ARG(pull->group), err->message);
    if (pull->forbidden == FORBIDDEN_NONE) {
        reply_error(pull->loop, &pull->reply_to, err);
        return;
    }
    struct frame_writer w;
    reply_begin(&w, pull->loop, &pull->reply_to, err->code, err->message);
    frame_add_int(&w, "forbiddenType", pull->forbidden);
    frame_end(&w, 0);
}
