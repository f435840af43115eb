/* outbox.h: the sends that have begun and whose outcome has not been told yet. It bounds those that
 * do not block, runs their callbacks on a thread of its own, and lets other threads wait for them.
 * Thread: any; only outbox_finish may be called on the loop. */
#ifndef CROCKET_CLIENT_PRODUCER_OUTBOX_H
#define CROCKET_CLIENT_PRODUCER_OUTBOX_H

#include "client/producer/outgoing.h"

struct outbox;

int outbox_create(size_t count_max, size_t size_max, struct outbox **box, crk_error *err);
/* Waits for every send's outcome, and for every caller to leave. */
void outbox_drain(struct outbox *box);
void outbox_free(struct outbox *box); /* Once it is drained. */

int outbox_enter(struct outbox *box, crk_error *err); /* As producer_enter. */
void outbox_leave(struct outbox *box);
/* From now on entering and admitting fail with CRK_ECLOSED. */
void outbox_shut(struct outbox *box);
bool outbox_is_calling_back(const struct outbox *box); /* Whether this is the callbacks' thread. */

/* A send that does not block waits up to its time-out for room, and then fails with CRK_EFULL. An
 * empty outbox has room for any send. A callback never waits, since it is what makes room. */
int outbox_admit(struct outbox *box, struct outgoing *o, crk_error *err);
/* Takes over finished sends that do not block, leaving `sends` empty. */
void outbox_finish(struct outbox *box, struct task_queue *sends);
/* For a blocking send that has finished. It stays the caller's. */
void outbox_retire(struct outbox *box, struct outgoing *o);
/* Waits for the sends that have been admitted so far, or fails with CRK_ETIMEOUT. */
int outbox_flush(struct outbox *box, uint64_t timeout_ms, crk_error *err);

#endif
