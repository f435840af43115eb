/* A long poll that says whether a pop would find something. "Yes" is only a hint. */
#include <stdlib.h>

#include "broker/pop/peek.h"
#include "broker/pop/pop_internal.h"
#include "common/base/clock.h"

struct notification {
    struct parked parked;
    const struct pops *pops;
    struct loop *loop;
    struct reply_to reply_to;
    struct pop_scope scope;
    struct slice attempt_id;
    uint64_t deadline_ms;
    struct pop_sources sources;
    size_t watch_capacity;
    uint8_t names[];
};

static void notification_free(struct notification *n) {
    filter_unref(n->scope.filter);
    free(n->sources.items);
    free(n->parked.watches);
    free(n);
}

static void answer(struct notification *n, bool has_message, bool polling_full) {
    struct frame_writer w;
    reply_begin(&w, n->loop, &n->reply_to, RESULT_OK, NULL);
    frame_add_text(&w, "hasMsg", has_message ? "true" : "false");
    frame_add_text(&w, "pollingFull", polling_full ? "true" : "false");
    frame_end(&w, 0);
    notification_free(n);
}

/* Brings the wake-up forward to the end of the block. */
static bool is_blocked(struct notification *n, const struct pop_source *source) {
    struct ordered_turn turn;
    int64_t now_ms = clock_wall_ms();
    if (!n->scope.ordered ||
        ordered_may_pop(n->pops->ordered, &source->key, n->attempt_id, now_ms, &turn))
        return false;
    uint64_t free_at_ms = loop_now_ms(n->loop) + (uint64_t)(turn.blocked_until_ms - now_ms);
    n->parked.deadline_ms = MIN(n->parked.deadline_ms, free_at_ms);
    return true;
}

/* If not, `watch` is ready for parking. */
static bool may_have_message(struct notification *n, const struct pop_source *source,
                             struct store_reader *reader, struct watch *watch) {
    *watch = (struct watch){.queue = source->queue, .offset = queue_max_offset(source->queue)};
    if (!source->exists || source->offset >= watch->offset || is_blocked(n, source)) return false;
    struct read_result read;
    crk_error err;
    /* What would take the disk or a long scan to rule out is left to the pop. */
    return pop_source_read(&n->scope, source, reader, 1, 1, &read, &err) != CRK_OK ||
           read.count > 0 || read.next_offset < read.max_offset;
}

/* No offset moves while a notification waits, so each wake-up would evaluate the same messages.
 * An ordered one cannot tell: it watches a blocked queue from its end without having read it. */
static void skip_what_was_ruled_out(struct notification *n) {
    if (n->scope.ordered || n->scope.filter == NULL) return;
    for (size_t i = 0; i < MIN(n->sources.count, n->parked.watch_count); i++) {
        struct pop_source *source = &n->sources.items[i];
        const struct watch *earlier = &n->parked.watches[i];
        if (source->exists && earlier->queue == source->queue &&
            earlier->offset <= queue_max_offset(source->queue))
            source->offset = MAX(source->offset, earlier->offset);
    }
}

static bool look(struct notification *n) {
    struct store_reader *reader = readers_of_loop(n->pops->needs.readers, n->loop);
    pop_sources_list(&n->pops->needs, &n->scope, reader, 0, &n->sources);
    skip_what_was_ruled_out(n);
    pop_scope_begin_scan(&n->scope, reader);
    ARRAY_RESERVE(n->parked.watches, n->watch_capacity, n->sources.count);
    n->parked.watch_count = n->sources.count;
    n->parked.deadline_ms = n->deadline_ms;
    bool found = false;
    for (size_t i = 0; i < n->sources.count && !found; i++)
        found = may_have_message(n, &n->sources.items[i], reader, &n->parked.watches[i]);
    store_reader_release(reader);
    return found;
}

static void step(struct notification *n) {
    crk_error err;
    if (pop_scope_admit(&n->pops->needs, &n->scope, &err) != CRK_OK) {
        reply_error(n->loop, &n->reply_to, &err);
        notification_free(n);
    } else if (look(n)) {
        answer(n, true, false);
    } else if (loop_now_ms(n->loop) >= n->deadline_ms) {
        answer(n, false, false);
    } else if (parking_park(n->pops->needs.parking, n->loop, &n->parked, &err) != CRK_OK) {
        answer(n, false, true);
    } else {
        n->reply_to.has_waited = true;
    }
}

static void on_wake(struct parked *parked, enum wake_reason reason) {
    struct notification *n = CONTAINER_OF(parked, struct notification, parked);
    (reason == WAKE_CLOSED ? notification_free : step)(n);
}

static uint64_t read_wait_ms(struct args *args) {
    int64_t poll_ms = args_int(args, "pollTime", 0, INT64_MAX);
    int64_t born_ms = args_int_or(args, "bornTime", 0, INT64_MAX, 0);
    int64_t spent_ms = born_ms == 0 ? 0 : MAX(clock_wall_ms() - born_ms, 0);
    return (uint64_t)MIN(MAX(poll_ms - spent_ms, 0), PARKED_MS_MAX);
}

int pops_handle_notification(void *service, struct request *request, crk_error *err) {
    const struct frame *frame = request->frame;
    struct args args = {frame, err, CRK_OK};
    struct pop_scope scope = peek_scope_read(&args);
    scope.ordered = args_bool_or(&args, "order", false);
    uint64_t wait_ms = read_wait_ms(&args);
    if (args.status != CRK_OK) return args.status;
    struct slice attempt_id = frame_field(frame, "attemptId");
    if (attempt_id.size > ORDERED_ATTEMPT_ID_MAX)
        return crk_fail(err, CRK_EINVAL, "attemptId has over %d bytes", ORDERED_ATTEMPT_ID_MAX);
    if (pops_parse_filter(service, request, &scope.filter, err) != CRK_OK) return err->code;
    struct notification *n =
        mem_alloc(sizeof *n + scope.group.size + scope.topic.size + attempt_id.size);
    *n = (struct notification){
        .parked = {.wake = on_wake, .kind = PARKED_POP, .conn = request->reply_to.conn},
        .pops = service,
        .loop = request->loop,
        .reply_to = request->reply_to,
        .scope = scope,
        .attempt_id = attempt_id,
        .deadline_ms = loop_now_ms(request->loop) + wait_ms};
    uint8_t *room = n->names;
    slice_relocate(&n->scope.group, &room);
    slice_relocate(&n->scope.topic, &room);
    slice_relocate(&n->attempt_id, &room);
    step(n);
    return CRK_OK;
}
