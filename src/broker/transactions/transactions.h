/* transactions.h: what becomes of half messages: verdicts, check-backs and discards. One thread
 * decides everything, so the first verdict is final. An op in the log closes a half for good.
 * Thread: the one that made the loops, apart from progress and the handlers. */
#ifndef CROCKET_BROKER_TRANSACTIONS_TRANSACTIONS_H
#define CROCKET_BROKER_TRANSACTIONS_TRANSACTIONS_H

#include "broker/relay/relay.h"
#include "common/net/request.h"

struct transactions;

struct transaction_needs {
    const struct broker_config *config;
    struct loops *loops;
    struct relay_needs relay;
    struct commit_wait *commit_wait;
    struct clients *clients;
    struct offsets *offsets;
    struct expiry *expiry;
};

struct transactions *transactions_create(const struct transaction_needs *needs);
/* After offsets_start. Loads everything from the store, and blocks. */
int transactions_start(struct transactions *t, crk_error *err);
/* Before offsets_stop, while the loops still run. Stores the verdicts that have arrived.
 * It can be started again. */
void transactions_stop(struct transactions *t);
void transactions_free(struct transactions *t); /* After loops_free. Takes NULL too. */

void transactions_progress(struct transactions *t); /* For the store observer's `progress`. */

struct open_half {
    int64_t offset; /* In the half queue. */
    int32_t checks;
};

/* Gives the first `*count` undecided halves from offset `from` on, and sets it to how many there
 * were. Any thread but a loop. */
int transactions_list_open(struct transactions *t, int64_t from, struct open_half *halves,
                           size_t *count, crk_error *err);

/* Any thread. The halves that have no verdict. Means something only while it is started. */
int64_t transactions_open_count(struct transactions *t);

/* Adds the changes after which the next start goes by the offsets of Apache's group. */
void transactions_forget_cursors(struct meta_batch *changes);

request_handler transactions_handle_end;    /* 37 */
request_handler transactions_handle_resume; /* 323 */

#endif
