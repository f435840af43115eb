#include "broker/pull/pacer.h"

static struct paced *oldest(const struct pacer *pacer) {
    return pacer->count > 0 ? CONTAINER_OF(pacer->waiting.next, struct paced, link) : NULL;
}

/* A loop answers sends after it has run its tasks. So every second turn serves no pull, and what
 * arrived during one does not wait for the next as well. */
static void take_turn(struct task *task) {
    struct pacer *pacer = CONTAINER_OF(task, struct pacer, task);
    uint64_t now_ms = loop_now_ms(pacer->loop);
    bool served = false;
    for (struct paced *next; (next = oldest(pacer)) != NULL; served = true) {
        if ((served || pacer->resting) && now_ms < next->due_ms) break;
        list_remove(&next->link);
        pacer->count--;
        next->run(next);
    }
    pacer->resting = served;
    pacer->posted = pacer->count > 0;
    if (pacer->posted) loop_post(pacer->loop, task);
}

void pacer_init(struct pacer *pacer) {
    *pacer = (struct pacer){.task.run = take_turn};
    list_init(&pacer->waiting);
}

bool pacer_applies(struct pacer *pacer, int64_t log_end, uint64_t now_ms) {
    if (log_end != pacer->log_end) {
        pacer->quiet_at_ms = now_ms + PACER_QUIET_MS;
        pacer->passes = (log_end - pacer->log_end) / PACER_BYTES_PER_PASS;
        pacer->log_end = log_end;
    }
    if (pacer->passes > 0) {
        pacer->passes--;
        return false;
    }
    return now_ms < pacer->quiet_at_ms && pacer->count < PACED_MAX;
}

void pacer_add(struct pacer *pacer, struct loop *loop, struct paced *paced) {
    paced->due_ms = loop_now_ms(loop) + PACED_WAIT_MS;
    list_append(&pacer->waiting, &paced->link);
    pacer->count++;
    if (pacer->posted) return;
    pacer->loop = loop;
    pacer->posted = pacer->resting = true;
    loop_post(loop, &pacer->task);
}
