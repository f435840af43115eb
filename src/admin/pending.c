#include "admin/pending.h"

enum { PAGE_COUNT_MAX = 1024, PAGE_TIMEOUT_MS = 15000 };

static int fetch_page(struct remoting *r, const char *address, const struct pending_listing *l,
                      struct slice cursor, struct document *page, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", l->topic), CALL_TEXT("cursor", cursor),
                                  CALL_INT("maxCount", MIN(l->left, PAGE_COUNT_MAX - 1) + 1)};
    struct call call = {.code = l->kind == PENDING_TIMERS ? REQ_LIST_PENDING_TIMERS
                                                          : REQ_LIST_OPEN_TRANSACTIONS,
                        .timeout_ms = PAGE_TIMEOUT_MS,
                        CALL_FIELDS(fields)};
    int status = document_fetch(r, address, &call, page, err);
    if (status == RESULT_NOT_SUPPORTED) error_wrap(err, "this listing needs a Crocket broker");
    return status;
}

static void visit_page(struct pending_listing *listing, const struct document *page) {
    JSON_FOR_EACH (item, json_get(page->root, "messages")) {
        listing->truncated = listing->left == 0;
        if (listing->truncated) return;
        listing->visit(listing->context, item);
        listing->left--;
    }
}

int admin_pending_list(struct remoting *r, const char *address, struct pending_listing *listing,
                       crk_error *err) {
    struct document page = {0};
    struct slice cursor = SLICE_NONE;
    int status;
    do {
        struct document previous = page; /* It holds the cursor. */
        status = fetch_page(r, address, listing, cursor, &page, err);
        struct slice next = json_text(json_get(page.root, "nextCursor"));
        if (next.size > 0 && slice_equal(next, cursor))
            status = crk_fail(err, CRK_EPROTO, "the listing does not advance");
        if (status == CRK_OK) visit_page(listing, &page);
        cursor = next;
        document_free(&previous);
    } while (status == CRK_OK && cursor.size > 0 && !listing->truncated);
    document_free(&page);
    return status;
}
