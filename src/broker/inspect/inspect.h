/* inspect.h: operators' reports that draw on several features. They change nothing, and are all
 * built off the loops.
 * Thread: a loop, apart from create and free. */
#ifndef CROCKET_BROKER_INSPECT_INSPECT_H
#define CROCKET_BROKER_INSPECT_INSPECT_H

#include "common/net/request.h"

/* The handlers' service. */
struct inspector {
    const struct broker_config *config;
    struct store *store;
    struct identity *identity;
    struct readers *readers;
    struct topics *topics;
    struct groups *groups;
    struct clients *clients;
    struct offsets *offsets;
    struct timers *timers;
    struct delay_cursors *delay_cursors;
    struct transactions *transactions;
    struct export *export;
};

struct inspector *inspector_create(const struct inspector *needs);
void inspector_free(struct inspector *inspector); /* After readers_stop. */

request_handler inspect_handle_topics;            /* 21 */
request_handler inspect_handle_groups;            /* 201 */
request_handler inspect_handle_time_span;         /* 303 */
request_handler inspect_handle_correction;        /* 308 */
request_handler inspect_handle_all_progress;      /* 317 */
request_handler inspect_handle_queue_entries;     /* 321 */
request_handler inspect_handle_producers;         /* 328 */
request_handler inspect_handle_group_topics;      /* 343 */
request_handler inspect_handle_subscription;      /* 345 */
request_handler inspect_handle_pending_timers;    /* 9030 */
request_handler inspect_handle_open_transactions; /* 9031 */

#endif
