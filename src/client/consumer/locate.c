/* Where a new holding begins: at the group's offset, or where the options say if it has none.
 * Only a definite "there is none" counts as that. After any failure the question is asked again,
 * since to begin at the end instead would skip messages. */
#include "client/consumer/base.h"

static void begin_at(struct reader *r, int64_t offset) {
    pthread_mutex_lock(&r->holding.consumer->lock);
    r->next_offset = offset;
    pthread_mutex_unlock(&r->holding.consumer->lock);
    r->stage = READER_PULLING;
    r->failures = 0;
    fetch_next(r);
}

static void on_retry(struct timer *timer) {
    locate_begin(CONTAINER_OF(timer, struct reader, timer));
}

static void fail(struct reader *r, const crk_error *err) {
    reader_fail(r, "find its offset in", err, on_retry);
}

static reply_callback on_answer;

static void ask(struct reader *r, int32_t code) {
    crk_consumer *c = r->holding.consumer;
    struct call_field time = CALL_INT("timestamp", c->base->start_time_ms);
    const struct call_field *extra = code == REQ_SEARCH_OFFSET_BY_TIMESTAMP ? &time : NULL;
    crk_error err;
    r->question = code;
    if (reader_ask(r, code, extra, &r->asked_master, on_answer, r, &err) != CRK_OK) {
        fail(r, &err);
        return;
    }
    holding_ref(&r->holding);
    errand_begin(c);
}

/* Whatever is in the retry topic is owed to the group, so that is always read from its start. */
static int32_t question_without_offset(const struct reader *r) {
    const crk_consumer *c = r->holding.consumer;
    if (c->options->consume_from == FROM_FIRST_OFFSET || strcmp(r->topic, c->retry_topic) == 0)
        return REQ_GET_MIN_OFFSET;
    return c->options->consume_from == FROM_TIMESTAMP ? REQ_SEARCH_OFFSET_BY_TIMESTAMP
                                                      : REQ_GET_MAX_OFFSET;
}

static int read_answer(struct reader *r, const struct frame *reply, crk_error *err) {
    if (r->question == REQ_QUERY_CONSUMER_OFFSET && reply->code == RESULT_QUERY_NOT_FOUND) {
        int32_t question = question_without_offset(r);
        if (!r->asked_master && question != REQ_GET_MIN_OFFSET)
            return crk_fail(err, CRK_ENOROUTE, "a slave knows of none, but its master may");
        ask(r, question);
        return CRK_OK;
    }
    if (call_check(reply, err) != CRK_OK) return err->code;
    struct args a = {reply, err, CRK_OK};
    /* Apache gives -1 as the first offset of a queue that has never had a message. */
    int64_t offset = args_int(&a, "offset", r->question == REQ_GET_MIN_OFFSET ? -1 : 0, INT64_MAX);
    if (a.status != CRK_OK) return call_malformed(err);
    begin_at(r, MAX(offset, 0));
    /* A member that took over before the first commit would choose a later start. */
    if (r->question != REQ_QUERY_CONSUMER_OFFSET) commit_if_changed(r);
    return CRK_OK;
}

static void on_answer(void *context, const struct frame *reply, const crk_error *err) {
    struct reader *r = context;
    crk_error refusal;
    if (r->stage == READER_LOCATING) {
        if (reply != NULL && read_answer(r, reply, &refusal) != CRK_OK) err = &refusal;
        if (err != NULL) fail(r, err);
    }
    errand_end(r->holding.consumer);
    holding_unref(&r->holding);
}

void locate_begin(struct reader *r) {
    struct offset_file *file = r->holding.consumer->base->file;
    int64_t offset = r->next_offset;
    if (offset == OFFSET_UNKNOWN && file != NULL) offset = offset_file_get(file, &r->holding.name);
    if (offset != OFFSET_UNKNOWN)
        begin_at(r, offset);
    else
        ask(r, file != NULL ? question_without_offset(r) : REQ_QUERY_CONSUMER_OFFSET);
}
