/* encoder.h: checks users' messages and copies them into sends: with a new id, the namespace, and
 * a compressed body if it is large. Does no I/O. Thread: any number at once. */
#ifndef CROCKET_CLIENT_PRODUCER_ENCODER_H
#define CROCKET_CLIENT_PRODUCER_ENCODER_H

#include "client/producer/outgoing.h"
#include "client/producer/producer.h"

/* Borrows its arguments. `group` has its namespace. */
struct encoder *encoder_create(const crk_options *options, struct slice group);
void encoder_free(struct encoder *e);

/* Writes a new message id to `room`, which has UNIQUE_KEY_SIZE bytes. */
struct slice encoder_next_id(struct encoder *e, int64_t now_ms, void *room);

/* Both fail with CRK_EINVAL for what cannot be sent. The caller frees `*out`. */
int encode_message(struct encoder *e, const crk_message *message, const struct send_extras *extras,
                   struct outgoing **out, crk_error *err);
int encode_batch(struct encoder *e, const crk_message *const *messages, size_t count,
                 struct outgoing **out, crk_error *err);

#endif
