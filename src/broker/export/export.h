/* export.h: the broker's state in Apache's JSON: as files under config/ in the store, for Apache
 * and for people, and as the replies that list all of it. The log stays the truth, so the files
 * may lag. All of this is slow, and runs on threads of its own.
 * Thread: the one that made the loops, unless a function says otherwise. */
#ifndef CROCKET_BROKER_EXPORT_EXPORT_H
#define CROCKET_BROKER_EXPORT_EXPORT_H

#include "broker/export/hashes.h"
#include "common/net/request.h"

enum { EXPORT_DELAY_MS = 1000, EXPORT_LISTINGS_MAX = 64 };

struct export;

/* The owners must outlive export_stop. */
struct export *export_create(const char *store_root, struct loops *loops,
                             const struct document_owners *owners);
/* No file is written before this. `found` describes the files as they are. */
void export_start(struct export *export, const struct hashes *found);
/* Answers the listings under way, and writes what has changed. No more requests may arrive.
 * On a full disk it draws on the store's reserve. */
int export_stop(struct export *export, struct store *store, crk_error *err);
void export_free(struct export *export); /* Takes NULL too. */

/* Any thread. For the store observer's `progress`: whatever is exported also reaches the log, so
 * an idle broker need not look for changes. Usually costs one atomic load. */
void export_progress(struct export *export);

/* The request that lists a document, such as REQ_GET_ALL_TOPIC_CONFIG, on any loop. */
request_handler export_handle_listing;

#endif
