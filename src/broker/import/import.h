/* import.h: decides at each start which files under config/ say more than the log does, and puts
 * them into the store's metadata: all of them after Apache has run, an edited one after a clean
 * stop, and none after a crash. A slave takes only Apache's. See docs/switching.md.
 * Thread: the one that starts the broker, before any request and any export. */
#ifndef CROCKET_BROKER_IMPORT_IMPORT_H
#define CROCKET_BROKER_IMPORT_IMPORT_H

#include "broker/export/hashes.h"

/* On success the import is durable, and `hashes` describes the files. A file that cannot be
 * imported fails it with every file under config/ as it was. Blocks. */
int import_documents(struct store *store, const char *store_root,
                     const struct document_owners *owners, struct hashes *hashes, crk_error *err);
/* Appends imported changes, or in a copy of Apache's log just applies them. Frees the batch. */
int import_changes(struct store *store, struct meta_batch *changes, crk_error *err);

#endif
