/* pop.c: one pop, from its request through any waits to its reply. */
#include <stdlib.h>

#include "broker/config.h"
#include "broker/pop/peek.h"
#include "broker/pop/pop_internal.h"
#include "broker/role.h"
#include "broker/status/counters.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/table.h"

enum {
    INIT_MODE_FIRST = 0,
    LATE_MS_MAX = 500,     /* Past its poll time by more than this, a client has stopped waiting. */
    SCRIPT_WAITS_MAX = 16, /* For a pop that has no poll time left. */
    WAKE_AT_ONCE = -1,     /* A watch's offset that no queue's end equals. */
};

static void attempt(struct pop *pop);

static void pop_free(struct pop *pop) {
    filter_unref(pop->scope.filter);
    free(pop->sources.items);
    free(pop->portions);
    free(pop->watches);
    free(pop->cold_error);
    buf_free(&pop->raw);
    buf_free(&pop->body);
    buf_free(&pop->start_info);
    buf_free(&pop->offset_info);
    buf_free(&pop->count_info);
    free(pop);
}

/* Ends the pop. Clients read the header's fields after 209 and 210 too. */
static void answer(struct pop *pop, int32_t code, const char *remark) {
    struct frame_writer w;
    struct conn *conn = reply_begin(&w, pop->loop, &pop->reply_to, code, remark);
    frame_add_int(&w, "popTime", pop->pop_ms);
    frame_add_int(&w, "invisibleTime", pop->invisible_ms);
    frame_add_int(&w, "reviveQid", pop->revive_queue);
    frame_add_int(&w, "restNum", pop_sources_rest(&pop->sources));
    if (pop->claimed > 0) {
        frame_add(&w, "startOffsetInfo", buf_slice(&pop->start_info));
        frame_add(&w, "msgOffsetInfo", buf_slice(&pop->offset_info));
        if (pop->scope.ordered) frame_add(&w, "orderCountInfo", buf_slice(&pop->count_info));
        frame_body(&w);
        buf_add(w.out, buf_slice(&pop->body));
    }
    frame_end(&w, 0);
    if (conn != NULL) {
        counter_add(pop->loop, pop->claimed > 0 ? COUNTER_READS_FOUND : COUNTER_READS_MISSED, 1);
        counter_add(pop->loop, COUNTER_MESSAGES_OUT, pop->claimed);
    }
    pop_free(pop);
}

static void time_out(struct pop *pop) {
    answer(pop, RESULT_POLLING_TIMEOUT, "NO_MESSAGE_IN_QUEUE");
}

/* Ends the pop. Anything that it has claimed comes again after its invisible time. */
static void refuse(struct pop *pop, const crk_error *err) {
    log_limited(LOG_LEVEL_WARN, "refused a pop by group %.*s: %s", SLICE_ARG(pop->scope.group),
                err->message);
    if (err->code == RESULT_POLLING_FULL) {
        answer(pop, err->code, err->message);
        return;
    }
    reply_error(pop->loop, &pop->reply_to, err);
    pop_free(pop);
}

static void answer_when_readable(struct commit_waiter *waiter, struct loop *loop,
                                 const crk_error *err) {
    (void)loop;
    struct pop *pop = CONTAINER_OF(waiter, struct pop, waiter);
    if (err != NULL)
        refuse(pop, err);
    else
        answer(pop, RESULT_OK, "FOUND");
}

/* A pop that has waited takes no messages for a peer that has gone or has stopped reading. */
static bool is_awaited(const struct pop *pop) {
    struct conn *conn = conn_find(pop->loop, pop->reply_to.conn);
    return conn != NULL && conn_backlog(conn) <= CONN_BACKLOG_MAX;
}

static void wake(struct parked *parked, enum wake_reason reason) {
    struct pop *pop = CONTAINER_OF(parked, struct pop, parked);
    polling_end(pop);
    if (reason == WAKE_DEADLINE && parked->deadline_ms == pop->deadline_ms) pop->deadline_ms = 0;
    if (reason == WAKE_CLOSED)
        pop_free(pop);
    else if (is_awaited(pop))
        attempt(pop);
    else
        time_out(pop);
}

static void park(struct pop *pop, bool look_again) {
    uint64_t deadline_ms = pop->deadline_ms;
    pop->watches = mem_resize(pop->watches, pop->sources.count + 1, sizeof *pop->watches);
    for (size_t i = 0; i < pop->sources.count; i++) {
        const struct pop_source *source = &pop->sources.items[i];
        pop->watches[i] = (struct watch){.queue = source->queue, .offset = source->offset};
        if (pop->portions[i].blocked) {
            int64_t left_ms = MAX(pop->portions[i].turn.blocked_until_ms - clock_wall_ms(), 0);
            deadline_ms = MIN(deadline_ms, loop_now_ms(pop->loop) + (uint64_t)left_ms + 1);
            pop->watches[i].offset = queue_max_offset(source->queue);
        }
        if (look_again) pop->watches[i].offset = WAKE_AT_ONCE;
    }
    buf_free(&pop->raw);
    pop->reply_to.has_waited = true;
    pop->parked = (struct parked){.wake = wake,
                                  .kind = PARKED_POP,
                                  .conn = pop->reply_to.conn,
                                  .deadline_ms = deadline_ms,
                                  .watches = pop->watches,
                                  .watch_count = pop->sources.count};
    crk_error err;
    if (parking_park(pop->pops->needs.parking, pop->loop, &pop->parked, &err) == CRK_OK)
        polling_begin(pop);
    else
        answer(pop, RESULT_POLLING_FULL, err.message);
}

static void on_decided(struct script_wait *wait, const crk_error *err) {
    struct pop *pop = CONTAINER_OF(wait, struct pop, undecided);
    if (err != NULL)
        refuse(pop, err);
    else if (is_awaited(pop))
        attempt(pop);
    else
        time_out(pop);
}

static void await_scripts(struct pop *pop) {
    pop->script_waits++;
    pop->undecided.sql = filter_sql(pop->scope.filter);
    pop->undecided.topic = pop->scope.topic;
    pop->undecided.done = on_decided;
    scripts_decide(pop->pops->needs.scripts, pop->loop, &pop->undecided);
}

static void conclude(struct pop *pop, bool look_again) {
    if (pop->claimed > 0) {
        buf_free(&pop->raw);
        pop->waiter = (struct commit_waiter){.done = answer_when_readable, .end = pop->log_end};
        commit_wait_add(pop->pops->needs.commit_wait, pop->loop, &pop->waiter);
    } else if (pop->undecided.queue != NULL && (pop->script_waits < SCRIPT_WAITS_MAX ||
                                                loop_now_ms(pop->loop) < pop->deadline_ms)) {
        await_scripts(pop);
    } else if (loop_now_ms(pop->loop) < pop->deadline_ms) {
        park(pop, look_again);
    } else {
        time_out(pop);
    }
}

static uv_mutex_t *claim_lock(const struct pop *pop) {
    uint64_t hash = table_hash(pop->scope.group) + table_hash(pop->scope.topic);
    return &pop->pops->claim_locks[hash % CLAIM_LOCKS];
}

static int check_role(const struct pop *pop, crk_error *err) {
    if (role_may_write(pop->pops->needs.role)) return CRK_OK;
    return crk_fail(err, CRK_EREADONLY, "this broker has become a slave");
}

static void read_cold(struct cold_read *cold, struct store_reader *reader) {
    struct pop *pop = CONTAINER_OF(cold, struct pop, cold);
    crk_error err;
    if (pop_read(pop, reader, &err) != CRK_OK)
        pop->cold_error = memcpy(mem_alloc(sizeof err), &err, sizeof err);
}

static void finish_cold(struct cold_read *cold) {
    struct pop *pop = CONTAINER_OF(cold, struct pop, cold);
    if (pop->cold_error != NULL) {
        refuse(pop, pop->cold_error);
        return;
    }
    if (!is_awaited(pop)) {
        time_out(pop);
        return;
    }
    crk_error err;
    uv_mutex_lock(claim_lock(pop));
    int status = check_role(pop, &err);
    if (status == CRK_OK) status = pop_claim(pop, &err);
    uv_mutex_unlock(claim_lock(pop));
    if (status != CRK_OK)
        refuse(pop, &err);
    else
        conclude(pop, true); /* Its plan is too old to wait by. */
}

/* Reading from memory under the lock spares loops the work of reading the same messages. */
static int pop_from_memory(struct pop *pop, crk_error *err) {
    struct store_reader *reader = readers_of_loop(pop->pops->needs.readers, pop->loop);
    uv_mutex_lock(claim_lock(pop));
    pop_plan(pop, reader);
    int status = pop_read(pop, reader, err);
    store_reader_release(reader);
    if (status == CRK_OK) status = pop_claim(pop, err);
    uv_mutex_unlock(claim_lock(pop));
    return status;
}

/* Ends the pop, now or later. Permissions and the role may have changed while it waited. */
static void attempt(struct pop *pop) {
    crk_error err;
    int status = check_role(pop, &err);
    if (status == CRK_OK) status = pop_scope_admit(&pop->pops->needs, &pop->scope, &err);
    if (status == CRK_OK && !pop->scope.ordered) status = pops_check_load(pop->pops, 1, &err);
    if (status != CRK_OK) {
        refuse(pop, &err);
        return;
    }
    status = pop_from_memory(pop, &err);
    if (status == CRK_OK) {
        conclude(pop, pop->overtaken);
        return;
    }
    pop->cold = (struct cold_read){.read = read_cold, .done = finish_cold};
    if (status != CRK_EBUSY ||
        readers_submit(pop->pops->needs.readers, pop->loop, &pop->cold, &err) != CRK_OK)
        refuse(pop, &err);
}

/* `*wait_ms` is what remains of its poll time, and negative once that has passed. */
static int parse(struct pop *pop, const struct frame *frame, int64_t *wait_ms, crk_error *err) {
    struct args a = {frame, err, CRK_OK};
    pop->scope.group = args_text(&a, "consumerGroup");
    pop->scope.topic = args_text(&a, "topic");
    pop->scope.queue_id = (int32_t)args_int(&a, "queueId", INT32_MIN, INT32_MAX);
    pop->scope.from_first = args_int_or(&a, "initMode", INT32_MIN, INT32_MAX, 0) == INIT_MODE_FIRST;
    pop->scope.ordered = args_bool_or(&a, "order", false);
    pop->attempt_id = frame_field(frame, "attemptId");
    pop->count_max = (size_t)args_int(&a, "maxMsgNums", 1, POP_COUNT_MAX);
    pop->invisible_ms = args_int(&a, "invisibleTime", 0, POP_TIME_MAX_MS);
    int64_t poll_ms = args_int_or(&a, "pollTime", -POP_TIME_MAX_MS, POP_TIME_MAX_MS, 0);
    int64_t born_ms = args_int_or(&a, "bornTime", 0, INT64_MAX, 0);
    if (a.status != CRK_OK) return a.status;
    if (pop->attempt_id.size > ORDERED_ATTEMPT_ID_MAX)
        return crk_fail(err, CRK_EINVAL, "attemptId is over %d bytes long", ORDERED_ATTEMPT_ID_MAX);
    int64_t age_ms = born_ms > 0 ? clock_wall_ms() - born_ms : 0;
    *wait_ms = MAX(poll_ms, 0) - MAX(age_ms, 0);
    return CRK_OK;
}

int pops_handle_pop(void *service, struct request *request, crk_error *err) {
    struct pop asked = {.pops = service, .loop = request->loop, .reply_to = request->reply_to};
    int64_t wait_ms = 0;
    int status = parse(&asked, request->frame, &wait_ms, err);
    if (status == CRK_OK) status = pops_parse_filter(service, request, &asked.scope.filter, err);
    if (status != CRK_OK) return status;
    struct pop *pop = mem_alloc(sizeof *pop + asked.scope.group.size + asked.scope.topic.size +
                                asked.attempt_id.size);
    *pop = asked;
    uint8_t *room = pop->names;
    slice_relocate(&pop->scope.group, &room);
    slice_relocate(&pop->scope.topic, &room);
    slice_relocate(&pop->attempt_id, &room);
    if (wait_ms > 0)
        pop->deadline_ms = loop_now_ms(pop->loop) + (uint64_t)MIN(wait_ms, PARKED_MS_MAX);
    if (wait_ms < -LATE_MS_MAX)
        answer(pop, RESULT_POLLING_TIMEOUT, "its pollTime had passed: check the client's clock");
    else
        attempt(pop);
    return CRK_OK;
}
