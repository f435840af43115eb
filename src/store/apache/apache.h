/* apache.h: taking over a store that Apache RocketMQ has run on, and leaving one that it can open.
 * docs/store.md gives the rules. Only src/store includes it.
 * Thread: the one that opens or closes the store. */
#ifndef CROCKET_STORE_APACHE_APACHE_H
#define CROCKET_STORE_APACHE_APACHE_H

#include "store/internal.h"
#include "store/recovery/marker.h"

#define APACHE_ABORT_NAME "abort"
#define APACHE_CHECKPOINT_NAME "checkpoint"
/* The first lasts while the queues are taken over, and then becomes the second. */
#define ADOPTING_NAME "crocket/adopting"
#define IMPORTING_NAME "crocket/importing"

/* detect.c: whether the store has to be adopted. Changes nothing, and loads nothing into it. */
int apache_detect(struct store *store, enum last_stop stop, bool *foreign, crk_error *err);

/* refuse.c: fails, saying what to do, if the store holds what we cannot serve. Changes nothing. */
int apache_check_servable(struct store *store, crk_error *err);

/* adopt.c: three steps, after any part of which a start can begin again with the first. */
/* Before the marker is placed, which would make the store pass for ours. */
int adopt_begin(struct store *store, enum last_stop stop, crk_error *err);
/* Gives an empty store Apache's queues, and makes the end of Apache's log the readable offset. */
int adopt_derive(struct store *store, crk_error *err);
/* Once the queues are mended. */
int adopt_finish(struct store *store, crk_error *err);

/* hand_over.c: after the last checkpoint of a clean stop, and before the marker goes. */
int hand_over(struct store *store, crk_error *err);
/* Removes what only Apache needed. */
int hand_over_undo(struct store *store, crk_error *err);

#endif
