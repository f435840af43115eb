/* memo.h: the small text files in which a node remembers things about its group. They lie in the
 * store's crocket/ directory, and outlast a re-seed. Every change is durable.
 * Thread: one at a time for each file, and no loop. */
#ifndef CROCKET_BROKER_REPLICATION_MEMO_H
#define CROCKET_BROKER_REPLICATION_MEMO_H

#include "common/base/buf.h"
#include "common/base/error.h"

#define MEMO_MASTER "master"     /* Its two addresses, on a line each. */
#define MEMO_SLAVES "slaves"     /* A line for each that may hold a copy: its id and address. */
#define MEMO_FETCHING "fetching" /* Exists until a master has asked its slaves for its tail. */
#define MEMO_ASTRAY "astray"     /* Exists while this slave's log has diverged. */

bool memo_exists(const char *store_root, const char *name);
/* A missing file reads as empty. */
int memo_read(const char *store_root, const char *name, struct buf *text, crk_error *err);
int memo_write(const char *store_root, const char *name, struct slice text, crk_error *err);
int memo_remove(const char *store_root, const char *name, crk_error *err);

#endif
