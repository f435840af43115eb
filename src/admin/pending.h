/* pending.h: messages that a broker holds back: timed, delayed, and in open transactions. Only
 * Crocket's brokers list them. Thread: any but the client's loop; every call blocks. */
#ifndef CROCKET_ADMIN_PENDING_H
#define CROCKET_ADMIN_PENDING_H

#include "admin/document.h"

enum pending_kind { PENDING_TIMERS, PENDING_TRANSACTIONS };

struct pending_listing {
    enum pending_kind kind;
    struct slice topic; /* SLICE_NONE for all. */
    /* `item` is as codes.h describes it, and lasts for the call. */
    void (*visit)(void *context, const struct json *item);
    void *context;

    int64_t left;   /* How many more to visit; counts down. */
    bool truncated; /* There was one more than that. */
};

/* Visits one master's messages in the order of storage. */
int admin_pending_list(struct remoting *r, const char *address, struct pending_listing *listing,
                       crk_error *err);

#endif
