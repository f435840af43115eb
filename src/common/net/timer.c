/* A loop's timers, in a binary heap whose earliest sets one libuv timer. */
#include "common/base/clock.h"
#include "common/net/loop_internal.h"

static void place(struct timer_heap *heap, struct timer *timer, size_t position) {
    heap->timers[position] = timer;
    timer->position = position;
}

/* Puts `timer` in the vacant `position`, or above or below it, as its time requires. */
static void settle(struct timer_heap *heap, struct timer *timer, size_t position) {
    while (position > 0) {
        size_t parent = (position - 1) / 2;
        if (heap->timers[parent]->due_ms <= timer->due_ms) break;
        place(heap, heap->timers[parent], position);
        position = parent;
    }
    for (size_t child; (child = 2 * position + 1) < heap->count; position = child) {
        bool has_sibling = child + 1 < heap->count;
        if (has_sibling && heap->timers[child + 1]->due_ms < heap->timers[child]->due_ms) child++;
        if (heap->timers[child]->due_ms >= timer->due_ms) break;
        place(heap, heap->timers[child], position);
    }
    place(heap, timer, position);
}

void timer_start(struct timer *timer, struct loop *loop, uint64_t delay_ms) {
    timer_stop(timer);
    if (loop->stopping) return;
    /* Part of the present millisecond has gone, and a timer must not be early. */
    timer->due_ms = delay_ms == 0 ? loop_now_ms(loop)
                                  : clock_monotonic_ms() + MIN(delay_ms, (uint64_t)INT64_MAX) + 1;
    timer->loop = loop;
    struct timer_heap *heap = &loop->timers;
    ARRAY_RESERVE(heap->timers, heap->capacity, heap->count + 1);
    settle(heap, timer, heap->count++);
}

void timer_stop(struct timer *timer) {
    if (timer->loop == NULL) return;
    struct timer_heap *heap = &timer->loop->timers;
    struct timer *last = heap->timers[--heap->count];
    if (last != timer) settle(heap, last, timer->position);
    timer->loop = NULL;
}

void timers_fire_due(struct loop *loop) {
    struct timer_heap *heap = &loop->timers;
    uint64_t now_ms = uv_now(&loop->uv);
    /* Counted, so that a timer which restarts itself without delay lets the sockets be polled. */
    for (size_t left = heap->count; left > 0 && heap->count > 0; left--) {
        struct timer *timer = heap->timers[0];
        if (timer->due_ms > now_ms) break;
        timer_stop(timer);
        timer->fire(timer);
    }
}

static void on_alarm(uv_timer_t *handle) {
    (void)handle; /* Waking the loop is enough: the end of the turn fires what is due. */
}

void timers_set_alarm(struct loop *loop) {
    struct timer_heap *heap = &loop->timers;
    if (heap->count == 0) {
        uv_timer_stop(&heap->alarm);
        return;
    }
    uint64_t due_ms = heap->timers[0]->due_ms, now_ms = uv_now(&loop->uv);
    if (due_ms == heap->alarm_ms && uv_is_active((uv_handle_t *)&heap->alarm)) return;
    heap->alarm_ms = due_ms;
    uv_timer_start(&heap->alarm, on_alarm, due_ms > now_ms ? due_ms - now_ms : 0, 0);
}

void timers_stop_all(struct loop *loop) {
    struct timer_heap *heap = &loop->timers;
    while (heap->count > 0) heap->timers[--heap->count]->loop = NULL;
}
