#include "store/office.h"

#include "common/base/clock.h"
#include "store/internal.h"

enum { WAIT_STEP_MS = 3600 * 1000, NS_PER_MS = 1000 * 1000 };

uint64_t store_office(struct store *store) {
    return store->office.present;
}

void office_begin(struct store *store) {
    store->office.present = ++store->office.count;
}

void office_end(struct store *store) {
    struct office *office = &store->office;
    if (office->present == 0) return;
    office->last = 0;
    office->last_readable = store->readable;
    office->last = office->present;
    office->present = 0;
}

/* Reading the number on both sides shows that the offset belongs to it. */
static bool was_readable(const struct office *office, uint64_t number, int64_t end) {
    if (number == 0 || office->last != number) return false;
    int64_t readable = office->last_readable;
    return office->last == number && readable >= end;
}

int store_check_readable(struct store *store, uint64_t office, int64_t end, crk_error *err) {
    int64_t readable = store->readable; /* First: if the office lasts, no cut came before this. */
    if (store->options.confirming && (office == 0 || store->office.present != office))
        return was_readable(&store->office, office, end)
                   ? CRK_OK
                   : crk_fail(err, CRK_EREADONLY,
                              "this broker is no longer the master, and a majority had not "
                              "confirmed the write");
    if (readable >= end) return CRK_OK;
    if (store_health(store, err) != CRK_OK) return err->code;
    err->message[0] = '\0';
    return err->code = CRK_EBUSY;
}

static int await(struct store *store, uint64_t office, int64_t end, uint64_t timeout_ms,
                 crk_error *err) {
    uint64_t start_ms = clock_monotonic_ms(), waited_ms;
    int status;
    pthread_mutex_lock(&store->derive_lock);
    while ((status = store_check_readable(store, office, end, err)) == CRK_EBUSY &&
           (waited_ms = clock_monotonic_ms() - start_ms) < timeout_ms)
        uv_cond_timedwait(&store->progressed, &store->derive_lock,
                          MIN(timeout_ms - waited_ms, WAIT_STEP_MS) * NS_PER_MS);
    pthread_mutex_unlock(&store->derive_lock);
    return status;
}

int store_await_readable(struct store *store, uint64_t office, int64_t end, uint64_t timeout_ms,
                         crk_error *err) {
    int status = store_check_readable(store, office, end, err);
    if (status != CRK_EBUSY) return status;
    status = flush_to_held(store, err);
    if (status == CRK_OK) status = await(store, office, end, timeout_ms, err);
    if (status != CRK_EBUSY) return status;
    return crk_fail(err, CRK_ETIMEOUT, "a majority did not confirm the write within %ju ms",
                    (uintmax_t)timeout_ms);
}

int store_await_appended(struct store *store, uint64_t timeout_ms, crk_error *err) {
    uint64_t office = store_office(store);
    return store_await_readable(store, office, store->appended, timeout_ms, err);
}
