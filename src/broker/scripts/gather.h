/* gather.h: collects the messages that wait for one script's verdict, from where a read stopped.
 * Thread: one that may block. */
#ifndef CROCKET_BROKER_SCRIPTS_GATHER_H
#define CROCKET_BROKER_SCRIPTS_GATHER_H

#include "broker/scripts/internal.h"
#include "broker/scripts/setbacks.h"
#include "store/read.h"

enum { GATHER_COUNT_MAX = 256 };

struct gathered {
    /* Which of the expression's scripts the first message waits for. The batch is empty if that is
     * not the wait's `script_index`, or if the message has been decided meanwhile. */
    size_t script_index;
    struct script_batch batch;
    int64_t log_offsets[GATHER_COUNT_MAX], queue_offsets[GATHER_COUNT_MAX];
};

/* `out->batch` is empty. The caller frees it either way. A first message that a setback bars
 * is gathered alone, so that a failing script costs the readers next to nothing. */
int gather(const struct script_wait *wait, const struct setbacks *setbacks,
           struct store_reader *reader, struct gathered *out, crk_error *err);

#endif
