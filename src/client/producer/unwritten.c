#include "client/producer/unwritten.h"

#include <stdlib.h>

enum { SWEEP_INTERVAL_MS = 1 };

/* The sends to one address, oldest first. */
struct line {
    struct task_queue sends;
    size_t size; /* No more than they took in the output. */
};

static size_t least_size(const struct outgoing *o) {
    return o->header.properties.size + o->body.size;
}

/* A send has left once those behind it account for all that is unsent. */
static void release_written(struct unwritten *u, struct line *line, size_t backlog,
                            uint64_t now_ms) {
    while (line->sends.first != NULL) {
        struct outgoing *o = CONTAINER_OF(line->sends.first, struct outgoing, task);
        if (line->size - least_size(o) < backlog && now_ms < o->deadline_ms) return;
        line->size -= least_size(o);
        task_queue_pop(&line->sends);
        u->release(o);
    }
}

static void sweep(struct timer *timer) {
    struct unwritten *u = CONTAINER_OF(timer, struct unwritten, timer);
    struct loop *loop = remoting_loop(u->remoting);
    TABLE_FOR_EACH (entry, &u->lines) {
        struct line *line = entry->value;
        size_t backlog = remoting_backlog(u->remoting, (const char *)entry->key.data);
        release_written(u, line, backlog, loop_now_ms(loop));
        if (line->sends.first == NULL) free(table_remove(&u->lines, entry->key));
    }
    if (u->lines.count > 0) timer_start(timer, loop, SWEEP_INTERVAL_MS);
}

void unwritten_add(struct unwritten *u, struct outgoing *o) {
    struct slice address = slice_text(o->tried.queue->address);
    struct line *line = table_get(&u->lines, address);
    if (line == NULL) {
        line = mem_alloc(sizeof *line);
        table_put(&u->lines, address, line);
    }
    task_queue_push(&line->sends, &o->task);
    line->size += least_size(o);
    u->timer.fire = sweep;
    if (u->timer.loop == NULL)
        timer_start(&u->timer, remoting_loop(u->remoting), SWEEP_INTERVAL_MS);
}

void unwritten_release_all(struct unwritten *u) {
    timer_stop(&u->timer);
    TABLE_FOR_EACH (entry, &u->lines) release_written(u, entry->value, 0, 0);
    table_free(&u->lines, free);
}
