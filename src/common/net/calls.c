#include "common/net/calls.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/net/loop_internal.h"

enum { FIRST_CAPACITY = 16 };

struct call {
    struct timer timer;
    struct calls *calls;
    uint32_t opaque;
    int32_t code;
    uint64_t timeout_ms;
    reply_callback *done;
    void *context;
};

struct refusal {
    struct task task;
    reply_callback *done;
    void *context;
    crk_error err;
};

static struct call **slot_of(const struct calls *calls, uint32_t opaque) {
    return &calls->slots[opaque & (calls->capacity - 1)];
}

/* Opaques whose low bits differ still do with one bit more, so nothing collides. */
static void grow(struct calls *calls) {
    struct calls old = *calls;
    calls->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    calls->slots = mem_alloc(calls->capacity * sizeof *calls->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i] != NULL) *slot_of(calls, old.slots[i]->opaque) = old.slots[i];
    free(old.slots);
}

static void complete(struct call *call, const struct frame *reply, const crk_error *err) {
    *slot_of(call->calls, call->opaque) = NULL;
    call->calls->count--;
    timer_stop(&call->timer);
    call->done(call->context, reply, err);
    free(call);
}

static void on_timeout(struct timer *timer) {
    struct call *call = CONTAINER_OF(timer, struct call, timer);
    crk_error err;
    error_set(&err, CRK_ETIMEOUT, "%s did not answer request %d within %" PRIu64 " ms",
              call->calls->peer_name, call->code, call->timeout_ms);
    complete(call, NULL, &err);
}

int32_t calls_add(struct calls *calls, struct loop *loop, int32_t code, uint64_t timeout_ms,
                  reply_callback *done, void *context) {
    if (calls->count * 2 >= calls->capacity) grow(calls);
    uint32_t opaque = calls->last_opaque;
    do opaque = (opaque + 1) & INT32_MAX;
    while (*slot_of(calls, opaque) != NULL);
    calls->last_opaque = opaque;
    if (done == NULL) return (int32_t)opaque;

    struct call *call = mem_resize(NULL, 1, sizeof *call);
    *call = (struct call){{.fire = on_timeout}, calls, opaque, code, timeout_ms, done, context};
    *slot_of(calls, opaque) = call;
    calls->count++;
    timer_start(&call->timer, loop, timeout_ms);
    return (int32_t)opaque;
}

void calls_answer(struct calls *calls, const struct frame *reply) {
    uint32_t opaque = (uint32_t)reply->opaque;
    struct call *call = calls->count > 0 ? *slot_of(calls, opaque) : NULL;
    if (call != NULL && call->opaque == opaque) complete(call, reply, NULL);
}

void calls_fail(struct calls *calls, const crk_error *err) {
    for (uint32_t i = 1; i <= calls->capacity; i++) { /* Roughly from the oldest on. */
        struct call *call = *slot_of(calls, calls->last_opaque + i);
        if (call != NULL) complete(call, NULL, err);
    }
    CRK_ASSERT(calls->count == 0);
    free(calls->slots);
    calls->slots = NULL;
    calls->capacity = 0;
}

static void deliver_refusal(struct task *task) {
    struct refusal *refusal = CONTAINER_OF(task, struct refusal, task);
    refusal->done(refusal->context, NULL, &refusal->err);
    free(refusal);
}

void call_refuse(struct loop *loop, struct frame_writer *w, reply_callback *done, void *context,
                 const crk_error *err) {
    frame_begin(w, loop_discard(loop), &(struct frame_head){0});
    if (done == NULL) return;
    struct refusal *refusal = mem_alloc(sizeof *refusal);
    *refusal = (struct refusal){{.run = deliver_refusal}, done, context, *err};
    loop_post(loop, &refusal->task);
}
