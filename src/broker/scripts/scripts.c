#include <stdlib.h>

#include "broker/scripts/internal.h"
#include "common/net/peer.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

struct scripts *scripts_create(const struct scripts_needs *needs) {
    struct scripts *scripts = mem_alloc(sizeof *scripts);
    scripts->needs = *needs;
    scripts->library = library_create(needs->store);
    return scripts;
}

static void stop_on_loop(void *context) {
    struct scripts_on_loop *own = context;
    own->stopped = true;
    peer_free(own->peer);
    own->peer = NULL;
}

void scripts_stop(struct scripts *scripts) {
    for (size_t i = 0; i < loops_count(scripts->needs.loops); i++)
        loop_call(loops_at(scripts->needs.loops, i), stop_on_loop, &scripts->on_loop[i]);
}

void scripts_free(struct scripts *scripts) {
    for (size_t i = 0; i < LOOPS_MAX; i++) table_free(&scripts->on_loop[i].lanes, lane_free);
    library_free(scripts->library);
    free(scripts);
}

struct library *scripts_library(struct scripts *scripts) {
    return scripts->library;
}

int scripts_check_enabled(const struct scripts *scripts, crk_error *err) {
    if (scripts->needs.socket_path[0] != '\0') return CRK_OK;
    return crk_fail(err, RESULT_SYSTEM_ERROR,
                    "filter scripts are off: run mqfiltersrv and set filterServerSocket");
}

int scripts_check(struct scripts *scripts, const struct sql *sql, crk_error *err) {
    for (size_t i = 0; sql != NULL && i < sql_script_count(sql); i++) {
        struct script *script;
        if (scripts_check_enabled(scripts, err) != CRK_OK ||
            library_find(scripts->library, sql_script_name(sql, i), &script, err) != CRK_OK)
            return err->code = RESULT_SYSTEM_ERROR;
        script_unref(script);
    }
    return CRK_OK;
}

static enum sql_result ask(void *context, size_t index, const struct record *record) {
    const struct script_test *test = context;
    return library_verdict(test->scripts->library, sql_script_name(test->sql, index),
                           record->log_offset);
}

static enum read_verdict test_record(void *context, const struct record *record) {
    const struct script_test *test = context;
    enum sql_result result = sql_evaluate(test->sql, record, &(struct sql_scripts){ask, context});
    if (result == SQL_PENDING) return READ_STOP;
    return result == SQL_TRUE ? READ_TAKE : READ_SKIP;
}

void scripts_add_test(struct script_test *test, struct read_filter *filter) {
    if (test->sql == NULL || sql_script_count(test->sql) == 0) return;
    filter->record = test_record;
    filter->record_context = test;
}

struct record scripts_view_of(const struct record *record, struct slice topic) {
    struct record view = *record;
    view.topic = topic;
    if (slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX))) {
        struct slice first = properties_get(record->properties, PROPERTY_RETRY_TOPIC);
        if (first.size > 0) view.topic = first;
    }
    return view;
}

int scripts_call(struct scripts *scripts, struct loop *loop, const struct script_request *request,
                 reply_callback *done, void *context, crk_error *err) {
    struct scripts_on_loop *own = &scripts->on_loop[loop_index(loop)];
    if (own->stopped) return crk_fail(err, RESULT_SYSTEM_BUSY, "the broker is stopping");
    if (own->peer == NULL) own->peer = peer_create_local(loop, scripts->needs.socket_path, NULL);
    struct frame_writer w;
    peer_call(own->peer, &w, request->batch.size > 0 ? SCRIPT_REQ_RUN : SCRIPT_REQ_CHECK,
              SCRIPT_CALL_TIMEOUT_MS, done, context);
    script_request_write(&w, request);
    return CRK_OK;
}

int scripts_read_answer(const struct frame *reply, const crk_error *failure, size_t count,
                        struct script_answer *answer, crk_error *err) {
    if (failure != NULL)
        return crk_fail(err, failure->code, "no answer from mqfiltersrv: %s", failure->message);
    return script_answer_read(reply, count, answer, err);
}

int scripts_begin_trial(struct scripts *scripts, crk_error *err) {
    if (scripts_check_enabled(scripts, err) != CRK_OK) return err->code;
    if (++scripts->trials <= SCRIPT_TRIALS_MAX) return CRK_OK;
    scripts_end_trial(scripts);
    return crk_fail(err, RESULT_SYSTEM_BUSY, "%d scripts are already being checked or tried",
                    SCRIPT_TRIALS_MAX);
}

void scripts_end_trial(struct scripts *scripts) {
    scripts->trials--;
}
