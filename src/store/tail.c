#include "store/tail.h"

#include "store/internal.h"

int store_scan_tail(struct store *store, int64_t from, tail_visitor *visit, void *context,
                    crk_error *err) {
    int64_t min = store->min;
    struct log_scan scan = {&store->segments, MAX(from, min), store->readable, store->sealed_from,
                            NULL};
    struct record record;
    int status = CRK_OK, found = CRK_OK;
    while (status == CRK_OK && (found = log_scan_next_good(&scan, &record, err)) == CRK_OK)
        status = visit(context, &record, err);
    log_scan_end(&scan);
    return found == CRK_OK || found == CRK_ENOTFOUND ? status : found;
}
