/* retention.h: deletes old segments, and refuses sends while space is short. A store deletes
 * nothing unless this is started on it.
 * Thread: the owner's, apart from requests. Callbacks run on retention's own thread, with none of
 * the store's locks held, so they may block, read and append. */
#ifndef CROCKET_STORE_RETENTION_RETENTION_H
#define CROCKET_STORE_RETENTION_RETENTION_H

#include "store/retention/policy.h"
#include "store/store.h"

enum { RETENTION_HOLDERS_MAX = 8 };

/* Offsets from..to - 1 of a queue have gone. */
struct expired_range {
    struct queue *queue;
    int64_t from, to;
};

/* Something with a stake in old records. Each callback may be NULL. */
struct retention_holder {
    /* The lowest log offset that it needs, or INT64_MAX. Age alone never deletes that. */
    int64_t (*lowest_needed)(void *context);
    /* The log below `log_min` is about to go. False asks for time, and the question comes again. */
    bool (*let_go)(void *context, int64_t log_min);
    /* Space is short, so it goes although it is needed or time was asked for. Still readable. */
    void (*overruled)(void *context, int64_t log_min);
    /* The messages that have just gone, in one range for each queue. */
    void (*expired)(void *context, const struct expired_range *ranges, size_t count);
    void *context;
};

struct retention;

struct retention *retention_create(struct store *store, const struct retention_rules *rules);
void retention_add_holder(struct retention *r, const struct retention_holder *holder); /* First. */
/* Looks at the disks before it returns, and from then on runs rounds by itself. */
void retention_start(struct retention *r);
void retention_stop(struct retention *r); /* For good. No callback is under way afterwards. */
void retention_free(struct retention *r); /* Before the store closes. Takes NULL too. */

/* Any thread. Deletes what has expired soon, whatever the hour. */
void retention_request_expiry(struct retention *r);
/* Any thread. Soon removes any queue and index files that lie below the log's min. */
void retention_request_sweep(struct retention *r);

/* One round, for a caller that has not started it. `more` tells whether another is due soon. */
int retention_run_round(struct retention *r, bool *more, crk_error *err);

/* Any thread. Asks for a round, from which on these rules apply. */
void retention_set_rules(struct retention *r, const struct retention_rules *rules);

#endif
