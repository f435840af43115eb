/* divert.h: turning a message that is held back into a record of the broker's own topic for it.
 * Does no I/O. Thread: a diverter belongs to one loop. */
#ifndef CROCKET_BROKER_SEND_DIVERT_H
#define CROCKET_BROKER_SEND_DIVERT_H

#include "broker/send/kind.h"

/* Set `config` and `level_count`, and zero the rest. */
struct diverter {
    const struct broker_config *config;
    int64_t level_count;
    struct buf properties;
    struct buf recall_handle; /* Of the last message; empty unless that is a timer. */
};

void diverter_free(struct diverter *diverter);

/* `draft` is aimed at the queue that the message is meant for. Aims it at the one where it waits.
 * Its new properties last until the next call. */
void divert(struct diverter *diverter, const struct kind *kind, struct slice unique_key,
            struct record *draft);

#endif
