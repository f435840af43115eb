/* purge.h: takes dead letters off the front of their queue. A purge is a record of metadata, so it
 * is as durable as messages, and slaves follow it. Offsets go on, and the letters' bytes stay in
 * the log until it expires.
 * Thread: a loop, apart from create, start and free. */
#ifndef CROCKET_BROKER_QUEUES_PURGE_H
#define CROCKET_BROKER_QUEUES_PURGE_H

#include "common/net/request.h"

struct purges;
struct readers;
struct store;

/* Puts the stored purges into effect. */
struct purges *purges_create(struct store *store, struct readers *readers);
/* On becoming a master, before any send. A slave that had not caught up with its seed knows of
 * purges beyond the end of its log, which would hide the letters to come; this cuts them back. */
int purges_start(struct purges *purges, crk_error *err);
void purges_free(struct purges *purges); /* After readers_stop, and before the store closes. */

request_handler purges_handle; /* REQ_PURGE_DEAD_LETTERS */

#endif
