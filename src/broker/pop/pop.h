/* pop.h: server-side consumption. A pop hides the messages that it returns for a time, and those
 * that are not acknowledged within it come again through the group's retry topic.
 * Stop the parking and the readers to have every pop under way answered.
 * Thread: handlers on a loop; pops_progress on any; the rest on the one that made the loops. */
#ifndef CROCKET_BROKER_POP_POP_H
#define CROCKET_BROKER_POP_POP_H

#include "broker/pop/sources.h"
#include "store/retention/retention.h"

struct ordered;
struct pops;

struct pops *pops_create(const struct pop_needs *needs, struct ordered *ordered);
void pops_start(struct pops *pops); /* After offsets_start. */
void pops_stop(struct pops *pops);  /* Before offsets_stop. It can be started again. */
void pops_free(struct pops *pops);  /* After loops_free. */

void pops_progress(struct pops *pops); /* For the store's observer. */
struct retention_holder pops_holder(struct pops *pops);
struct reviver *pops_reviver(struct pops *pops);

request_handler pops_handle_pop;                   /* 200050 */
request_handler pops_handle_ack;                   /* 200051 */
request_handler pops_handle_change_invisible_time; /* 200053 */
request_handler pops_handle_batch_ack;             /* 200151 */

#endif
