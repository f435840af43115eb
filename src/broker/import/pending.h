/* pending.h: warns of the delayed, timer and half messages that Apache has left waiting, since
 * nothing here delivers them.
 * Thread: the one that starts the broker, once the offsets are loaded. */
#ifndef CROCKET_BROKER_IMPORT_PENDING_H
#define CROCKET_BROKER_IMPORT_PENDING_H

#include "broker/offsets/offsets.h"

void pending_warn(struct store *store, const char *store_root, struct offsets *offsets);

#endif
