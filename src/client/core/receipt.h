/* receipt.h: what became of a send. Thread: any. */
#ifndef CROCKET_CLIENT_CORE_RECEIPT_H
#define CROCKET_CLIENT_CORE_RECEIPT_H

#include "client/core/queue.h"

/* One that is lent to a callback may lie anywhere, and borrow its texts. */
struct crk_receipt {
    crk_durability durability;
    const char *id;
    struct crk_queue queue;
    int64_t offset;
    const char *recall_handle; /* NULL for none. */
};

/* One allocation, texts and all, for crk_receipt_free. */
crk_receipt *receipt_copy(const crk_receipt *receipt);

/* Of a send_result's status. */
crk_durability receipt_durability_of(int32_t result);

#endif
