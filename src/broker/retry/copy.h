/* copy.h: the record that a message becomes when its consumer sends it back. Does no I/O. */
#ifndef CROCKET_BROKER_RETRY_COPY_H
#define CROCKET_BROKER_RETRY_COPY_H

#include "broker/relay/relay.h"

struct retry_target {
    struct slice topic; /* The group's retry or dead-letter topic. */
    int32_t queue_id;
    int32_t level; /* One of the table, or 0 for no delay. */
};

/* Adds the copy to the relay. It keeps the body as it is stored, compressed or not. */
int retry_copy_add(struct relay *relay, const struct record *failed,
                   const struct retry_target *target, crk_error *err);

#endif
