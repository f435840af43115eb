/* revive.h: follows the revive queues, and copies each popped message whose invisible time ends
 * without an ack to its group's retry topic. The queues are its only input, so a start, an import
 * and everyday running are the same code. Each revival is acked like any other message, which lets
 * a cursor wait behind one long checkpoint without repeating the later ones.
 * Thread: any, apart from create, start, stop and free. */
#ifndef CROCKET_BROKER_POP_REVIVE_H
#define CROCKET_BROKER_POP_REVIVE_H

#include "broker/pop/journal.h"
#include "store/retention/retention.h"

#define REVIVE_GROUP SLICE("CID_RMQ_SYS_REVIVE_GROUP")
#define REVIVE_TOPIC_PREFIX "rmq_sys_REVIVE_LOG_"

struct reviver;

struct reviver *reviver_create(const struct pop_needs *needs);
void reviver_start(struct reviver *reviver); /* After offsets_start. */
void reviver_stop(struct reviver *reviver);  /* Before offsets_stop. */
void reviver_free(struct reviver *reviver);

void reviver_progress(struct reviver *reviver); /* For the store's observer. */
struct retention_holder reviver_holder(struct reviver *reviver);

struct journal reviver_journal(const struct reviver *reviver); /* A new one. */
int32_t reviver_queue_count(const struct reviver *reviver);
/* Roughly how many checkpoints it holds or has yet to read. */
int64_t reviver_load(const struct reviver *reviver);

/* Runs under a lock that the reviver takes. Blocks, so never on a loop. */
typedef void checkpoint_reader(void *context, const struct note *checkpoint);
void reviver_for_each(struct reviver *reviver, checkpoint_reader *reader, void *context);

#endif
