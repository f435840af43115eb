/* lane.c: the requests that wait for one script. They are served in turn, one batch at a time, so a
 * script holds up only its own consumers, and requests for the same messages share one run.
 * A lane lives on the loop that its script's name hashes to, and so needs no lock. */
#include <stdlib.h>

#include "broker/readers/readers.h"
#include "broker/scripts/gather.h"
#include "broker/scripts/setbacks.h"

enum { WAITS_MAX = 4096, WAIT_MS_MAX = 10000 };

struct lane {
    struct scripts *scripts;
    struct loop *loop;
    struct script *script; /* The version that `setbacks` and the batch under way concern. */
    struct setbacks setbacks;
    struct timer idle;
    struct task_queue waiting;
    size_t waiting_count;

    struct script_wait *current; /* Or NULL. */
    struct cold_read cold;
    int status;
    crk_error error;
    struct gathered gathered;
};

static void advance(struct lane *lane);
static void enter(struct task *task);

void lane_free(void *context) {
    struct lane *lane = context;
    script_unref(lane->script);
    free(lane);
}

static struct slice name_of(const struct script_wait *wait) {
    return sql_script_name(wait->sql, wait->script_index);
}

static struct loop *home_of(const struct script_wait *wait) {
    struct loops *loops = wait->scripts->needs.loops;
    return loops_at(loops, table_hash(name_of(wait)) % loops_count(loops));
}

static void send_to_lane(struct script_wait *wait, size_t script_index) {
    wait->script_index = script_index;
    wait->task.run = enter;
    loop_post(home_of(wait), &wait->task);
}

static void call_back(struct task *task) {
    struct script_wait *wait = CONTAINER_OF(task, struct script_wait, task);
    crk_error *error = wait->error;
    wait->done(wait, error);
    free(error);
}

/* Clients take some other codes to mean that they should move on. */
static void release(struct script_wait *wait, const crk_error *err) {
    wait->error = NULL;
    if (err != NULL) {
        wait->error = mem_alloc(sizeof *err);
        error_set(wait->error, RESULT_SYSTEM_ERROR, "SCRIPT('%.*s'): %s", SLICE_ARG(name_of(wait)),
                  err->message);
    }
    wait->task.run = call_back;
    loop_post(wait->loop, &wait->task);
}

static void next(struct lane *lane) {
    lane->current = NULL;
    buf_free(&lane->gathered.batch.bytes);
    lane->gathered.batch.count = 0;
    advance(lane);
}

static void finish(struct lane *lane, const crk_error *err) {
    release(lane->current, err);
    next(lane);
}

/* Fails if there is no verdict on the first message, which is the one that the request needs. */
static int learn(struct lane *lane, const struct script_answer *answer, crk_error *err) {
    const struct gathered *g = &lane->gathered;
    size_t count = answer->verdicts.size;
    /* Backwards, so that no later verdict displaces the first. */
    for (size_t i = count; i-- > 0;)
        script_keep_verdict(lane->script, g->log_offsets[i], answer->verdicts.data[i] != 0);
    if (answer->outcome == SCRIPT_ANSWERED) return CRK_OK;
    error_set(err, RESULT_SYSTEM_ERROR, "at offset %jd of queue %d of %.*s: %.*s",
              (intmax_t)g->queue_offsets[count], queue_id(lane->current->queue),
              SLICE_ARG(queue_topic(lane->current->queue)), SLICE_ARG(answer->cause));
    if (answer->outcome == SCRIPT_EXHAUSTED)
        setbacks_add(&lane->setbacks, g->log_offsets[count], err, loop_now_ms(lane->loop));
    return count > 0 ? CRK_OK : err->code;
}

static void on_answer(void *context, const struct frame *reply, const crk_error *failure) {
    struct lane *lane = context;
    struct script_answer answer;
    crk_error err;
    int status = scripts_read_answer(reply, failure, lane->gathered.batch.count, &answer, &err);
    if (status == CRK_OK) status = learn(lane, &answer, &err);
    /* mqfiltersrv hangs: those who wait need not each find that out. */
    if (status == CRK_ETIMEOUT) setbacks_add(&lane->setbacks, -1, &err, loop_now_ms(lane->loop));
    if (status == CRK_ENET && lane->scripts->on_loop[loop_index(lane->loop)].stopped)
        error_set(&err, status, "the broker is stopping");
    finish(lane, status == CRK_OK ? NULL : &err);
}

static void run_batch(struct lane *lane) {
    const crk_error *cause =
        setbacks_bar(&lane->setbacks, lane->gathered.log_offsets[0], loop_now_ms(lane->loop));
    struct script_request run = {lane->script->name, lane->script->source,
                                 buf_slice(&lane->gathered.batch.bytes)};
    if (cause != NULL)
        finish(lane, cause);
    else if (scripts_call(lane->scripts, lane->loop, &run, on_answer, lane, &lane->error) != CRK_OK)
        finish(lane, &lane->error);
}

static void read_batch(struct cold_read *cold, struct store_reader *reader) {
    struct lane *lane = CONTAINER_OF(cold, struct lane, cold);
    lane->status = gather(lane->current, &lane->setbacks, reader, &lane->gathered, &lane->error);
}

static void on_gathered(struct cold_read *cold) {
    struct lane *lane = CONTAINER_OF(cold, struct lane, cold);
    if (lane->status != CRK_OK) {
        finish(lane, &lane->error);
    } else if (lane->gathered.script_index != lane->current->script_index) {
        send_to_lane(lane->current, lane->gathered.script_index);
        next(lane);
    } else if (lane->gathered.batch.count == 0) {
        finish(lane, NULL);
    } else {
        run_batch(lane);
    }
}

static int begin(struct lane *lane, struct script_wait *wait, crk_error *err) {
    if (loop_now_ms(lane->loop) > wait->deadline_ms)
        return crk_fail(err, CRK_ETIMEOUT, "it was busy with other requests for %d ms",
                        WAIT_MS_MAX);
    struct script *script;
    if (library_find(lane->scripts->library, name_of(wait), &script, err) != CRK_OK)
        return err->code;
    if (script != lane->script) lane->setbacks.count = 0;
    script_unref(lane->script);
    lane->script = script;
    lane->current = wait;
    lane->cold = (struct cold_read){.read = read_batch, .done = on_gathered};
    int status = readers_submit(lane->scripts->needs.readers, lane->loop, &lane->cold, err);
    if (status != CRK_OK) lane->current = NULL;
    return status;
}

static struct table *lanes_of(struct scripts *scripts, struct loop *loop) {
    return &scripts->on_loop[loop_index(loop)].lanes;
}

static void close_lane(struct timer *idle) {
    struct lane *lane = CONTAINER_OF(idle, struct lane, idle);
    lane_free(table_remove(lanes_of(lane->scripts, lane->loop), lane->script->name));
}

/* An idle lane is kept for as long as its setbacks count. */
static void advance(struct lane *lane) {
    timer_stop(&lane->idle);
    while (lane->current == NULL && lane->waiting_count > 0) {
        struct task *task = task_queue_pop(&lane->waiting);
        struct script_wait *wait = CONTAINER_OF(task, struct script_wait, task);
        lane->waiting_count--;
        crk_error err;
        if (begin(lane, wait, &err) != CRK_OK) release(wait, &err);
    }
    if (lane->current == NULL) timer_start(&lane->idle, lane->loop, MESSAGE_REST_MS);
}

static int find_lane(const struct script_wait *wait, struct lane **lane, crk_error *err) {
    struct scripts *scripts = wait->scripts;
    struct loop *home = home_of(wait);
    *lane = table_get(lanes_of(scripts, home), name_of(wait));
    if (*lane != NULL && (*lane)->waiting_count == WAITS_MAX)
        return crk_fail(err, CRK_ELIMIT, "%d requests already wait for it", WAITS_MAX);
    if (*lane != NULL) return CRK_OK;
    struct script *script;
    if (scripts_check_enabled(scripts, err) != CRK_OK ||
        library_find(scripts->library, name_of(wait), &script, err) != CRK_OK)
        return err->code;
    *lane = mem_alloc(sizeof **lane);
    (*lane)->scripts = scripts;
    (*lane)->loop = home;
    (*lane)->script = script;
    (*lane)->idle.fire = close_lane;
    table_put(lanes_of(scripts, home), script->name, *lane);
    return CRK_OK;
}

static void enter(struct task *task) {
    struct script_wait *wait = CONTAINER_OF(task, struct script_wait, task);
    struct lane *lane;
    crk_error err;
    if (find_lane(wait, &lane, &err) != CRK_OK) {
        release(wait, &err);
        return;
    }
    task_queue_push(&lane->waiting, task);
    lane->waiting_count++;
    advance(lane);
}

void scripts_decide(struct scripts *scripts, struct loop *loop, struct script_wait *wait) {
    wait->scripts = scripts;
    wait->loop = loop;
    wait->deadline_ms = loop_now_ms(loop) + WAIT_MS_MAX;
    send_to_lane(wait, 0); /* That lane passes it on if the message waits for another script. */
}
