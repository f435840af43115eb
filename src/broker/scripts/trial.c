/* trial.c: trying a script on stored messages. Keeps no verdict and moves no offset. */
#include <stdlib.h>

#include "broker/readers/readers.h"
#include "broker/scripts/internal.h"
#include "broker/topics/topics.h"
#include "common/protocol/json_writer.h"
#include "common/protocol/properties.h"

enum { COUNT_DEFAULT = 32, COUNT_MAX = 256, SCAN_ENTRIES = 4096 };

struct trial {
    struct scripts *scripts;
    struct loop *loop;
    struct reply_to reply_to;
    struct buf source;
    struct read_query query;

    struct cold_read cold;
    crk_error error; /* Its code is CRK_OK unless the read failed. */
    struct script_batch batch;
    struct {
        int64_t queue_offset, log_offset;
        struct host store_host;
    } places[COUNT_MAX];
    int64_t next_offset, max_offset; /* After the batch. */
};

static void trial_free(struct trial *t) {
    scripts_end_trial(t->scripts);
    buf_free(&t->source);
    buf_free(&t->batch.bytes);
    free(t);
}

static void refuse(struct trial *t, const crk_error *err) {
    reply_error(t->loop, &t->reply_to, err);
    trial_free(t);
}

static void read_messages(struct cold_read *cold, struct store_reader *reader) {
    struct trial *t = CONTAINER_OF(cold, struct trial, cold);
    struct read_result result;
    crk_error err;
    t->query.offset = MAX(t->query.offset, queue_min_offset(t->query.queue));
    if (store_read(reader, &t->query, &result, &err) != CRK_OK) {
        t->error = err;
        return;
    }
    t->next_offset = result.next_offset;
    t->max_offset = result.max_offset;
    for (size_t i = 0; i < result.count; i++) {
        struct record record;
        if (record_decode(result.records[i], &record, &t->error) != CRK_OK) return;
        t->places[i].queue_offset = record.queue_offset;
        t->places[i].log_offset = record.log_offset;
        t->places[i].store_host = record.store_host;
        struct record view = scripts_view_of(&record, record.topic);
        if (script_batch_add(&t->batch, &view)) continue;
        t->next_offset = record.queue_offset;
        return;
    }
}

static void write_results(const struct trial *t, const struct script_answer *answer, size_t count,
                          struct json_writer *w) {
    struct slice rest = buf_slice(&t->batch.bytes);
    struct record record;
    for (size_t i = 0; i < count && script_batch_next(&rest, &record); i++) {
        char id[MESSAGE_ID_SIZE_MAX];
        size_t id_size = message_id_format(id, &t->places[i].store_host, t->places[i].log_offset);
        json_begin_object(w, NULL);
        json_add_int(w, "queueOffset", t->places[i].queue_offset);
        json_add(w, "offsetMsgId", slice_of(id, id_size));
        json_add(w, "tags", properties_get(record.properties, PROPERTY_TAGS));
        json_add(w, "keys", properties_get(record.properties, PROPERTY_KEYS));
        if (i < answer->verdicts.size)
            json_add_bool(w, "matched", answer->verdicts.data[i] != 0);
        else
            json_add(w, "error", answer->cause);
        json_end_object(w);
    }
}

static void report(struct trial *t, const struct script_answer *answer) {
    size_t count = answer->verdicts.size + (answer->outcome != SCRIPT_ANSWERED);
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_add_int(&w, "nextOffset",
                 count < t->batch.count ? t->places[count].queue_offset : t->next_offset);
    json_add_int(&w, "maxOffset", t->max_offset);
    json_begin_array(&w, "results");
    write_results(t, answer, count, &w);
    json_end_array(&w);
    json_end_object(&w);
    reply_ok(t->loop, &t->reply_to, buf_slice(&body));
    buf_free(&body);
    trial_free(t);
}

/* Fails unless the answer is about messages. */
static int check_answer(const struct trial *t, const struct script_answer *answer, crk_error *err) {
    if (answer->outcome == SCRIPT_UNAVAILABLE)
        return crk_fail(err, CRK_EBUSY, "mqfiltersrv cannot run the script: %.*s",
                        SLICE_ARG(answer->cause));
    if (answer->outcome == SCRIPT_INVALID ||
        (answer->outcome != SCRIPT_ANSWERED && t->batch.count == 0))
        return crk_fail(err, CRK_EINVAL, "the script does not load: %.*s",
                        SLICE_ARG(answer->cause));
    return CRK_OK;
}

static void on_answer(void *context, const struct frame *reply, const crk_error *failure) {
    struct trial *t = context;
    struct script_answer answer;
    crk_error err;
    if (scripts_read_answer(reply, failure, t->batch.count, &answer, &err) != CRK_OK ||
        check_answer(t, &answer, &err) != CRK_OK)
        refuse(t, &err);
    else
        report(t, &answer);
}

static void ask(struct cold_read *cold) {
    struct trial *t = CONTAINER_OF(cold, struct trial, cold);
    struct script_request run = {SCRIPT_TRIAL_NAME, buf_slice(&t->source),
                                 buf_slice(&t->batch.bytes)};
    if (t->error.code != CRK_OK ||
        scripts_call(t->scripts, t->loop, &run, on_answer, t, &t->error) != CRK_OK)
        refuse(t, &t->error);
}

static int choose_source(struct trial *t, const struct frame *frame, crk_error *err) {
    if (frame->body.size > 0) {
        if (script_check_source(frame->body, err) != CRK_OK) return err->code;
        buf_add(&t->source, frame->body);
        return CRK_OK;
    }
    struct slice name = frame_field(frame, "name");
    struct script *script;
    if (script_check_name(name, err) != CRK_OK ||
        library_find(t->scripts->library, name, &script, err) != CRK_OK)
        return err->code;
    buf_add(&t->source, script->source);
    script_unref(script);
    return CRK_OK;
}

static int choose_messages(struct trial *t, const struct frame *frame, crk_error *err) {
    struct args a = {frame, err, CRK_OK};
    struct slice topic = args_text(&a, "topic");
    int32_t id = (int32_t)args_int(&a, "queueId", 0, INT32_MAX);
    t->query.offset = args_int_or(&a, "offset", INT64_MIN, INT64_MAX, 0);
    t->query.count_max = (size_t)args_int_or(&a, "maxCount", 1, COUNT_MAX, COUNT_DEFAULT);
    t->query.bytes_max = SCRIPT_BATCH_SIZE_MAX;
    t->query.scan_max = SCAN_ENTRIES;
    if (a.status != CRK_OK) return a.status;
    struct topic_config config;
    if (!topics_find(t->scripts->needs.topics, topic, &config))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic %.*s does not exist", SLICE_ARG(topic));
    if (!(config.perm & PERM_READ) || config.internal)
        return crk_fail(err, RESULT_NO_PERMISSION, "topic %.*s may not be read", SLICE_ARG(topic));
    if (id >= config.read_queues)
        return crk_fail(err, CRK_EINVAL, "queueId is %d, but topic %.*s has %d queues to read", id,
                        SLICE_ARG(topic), config.read_queues);
    t->query.queue = store_queue(t->scripts->needs.store, topic, id);
    return CRK_OK;
}

int scripts_handle_test(void *service, struct request *request, crk_error *err) {
    if (scripts_begin_trial(service, err) != CRK_OK) return err->code;
    struct trial *t = mem_alloc(sizeof *t);
    t->scripts = service;
    t->loop = request->loop;
    t->reply_to = request->reply_to;
    t->cold = (struct cold_read){.read = read_messages, .done = ask};
    int status = choose_source(t, request->frame, err);
    if (status == CRK_OK) status = choose_messages(t, request->frame, err);
    if (status == CRK_OK)
        status = readers_submit(t->scripts->needs.readers, t->loop, &t->cold, err);
    if (status != CRK_OK) trial_free(t);
    return status;
}
