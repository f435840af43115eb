/* Finds which halves are closed: by their ops, and by copies whose ops were never written.
 * Apache stores a half again for each check and counts the copy as another transaction. After it
 * has run, only the newest copy stays open, and only if none of its forebears has a verdict. */
#include <stdlib.h>

#include "broker/transactions/internal.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"
#include "store/tail.h"

enum {
    /* Our own lost op followed the log's last record. Apache buffers its ops for seconds. */
    TAIL_OURS = 64 * MIB,
    TAIL_APACHE = GIB,
    COPIES_MAX = 1024 * 1024,
    LOOK_BACK_VERDICTS_MAX = 4 * 1024 * 1024,
    CLOCK_SKEW_MS = 3600 * 1000,
};

struct copy {
    int64_t offset, log_offset;
};

struct recovery {
    struct transactions *t;
    int64_t end;              /* Of the half queue. */
    int64_t first_log_offset; /* No half that matters lies before it. */
    struct table copies;      /* By identity, the newest open copy that Apache made. */
    int64_t oldest_born_ms;   /* Among those. */
    struct buf identity;
};

static int replay_ops(struct recovery *r, crk_error *err) {
    struct transactions *t = r->t;
    for (int64_t at = t->op_cursor, end = queue_max_offset(t->ops); at < end; at++) {
        struct record op;
        if (op_read(t, at, &op, err) != CRK_OK) return err->code;
        for (int64_t half; op_next_offset(&op.body, &half);)
            if (half < r->end) ledger_set(&t->ledger, half, LEDGER_CLOSED);
        ledger_advance(&t->ledger, 0);
    }
    return CRK_OK;
}

/* What Apache's copies of one half have in common. Lasts until the next call. */
static struct slice identity_of(struct recovery *r, const struct record *half) {
    const struct slice keys[] = {PROPERTY_UNIQUE_KEY, PROPERTY_GROUP, PROPERTY_REAL_TOPIC,
                                 PROPERTY_RENEWED_FROM};
    r->identity.size = 0;
    buf_add_be64(&r->identity, (uint64_t)half->born_ms);
    buf_add_be32(&r->identity, half->body_crc);
    buf_add_be16(&r->identity, half->born_host.port);
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        buf_add_be64(&r->identity, table_hash(properties_get(half->properties, keys[i])));
    return buf_slice(&r->identity);
}

static const struct copy *newest_copy(struct recovery *r, const struct record *half) {
    return table_get(&r->copies, identity_of(r, half));
}

static void note_if_copy(struct recovery *r, const struct record *half) {
    bool is_copy = properties_get(half->properties, PROPERTY_CHECKS).size > 0 ||
                   properties_get(half->properties, PROPERTY_FIRST_OFFSET).size > 0;
    if (!is_copy || r->copies.count >= COPIES_MAX) return;
    struct copy *copy = mem_alloc(sizeof *copy);
    *copy = (struct copy){half->queue_offset, half->log_offset};
    free(table_put(&r->copies, identity_of(r, half), copy));
    r->oldest_born_ms = MIN(r->oldest_born_ms, MAX(half->born_ms, 0));
}

static void close_if_superseded(struct recovery *r, const struct record *half) {
    const struct copy *copy = newest_copy(r, half);
    if (copy != NULL && copy->offset > half->queue_offset)
        ledger_set(&r->t->ledger, half->queue_offset, LEDGER_CLOSED);
}

static int visit_open_halves(struct recovery *r,
                             void (*visit)(struct recovery *r, const struct record *half),
                             crk_error *err) {
    struct transactions *t = r->t;
    for (int64_t at = 0; (at = ledger_next_open(&t->ledger, at)) < r->end; at++) {
        struct record half;
        int status = store_read_one(t->reader, t->halves, at, &half, err);
        if (status == CRK_OK) visit(r, &half);
        if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
    }
    return CRK_OK;
}

static void close_copy_of(struct recovery *r, const struct record *half) {
    const struct copy *copy = newest_copy(r, half);
    if (copy != NULL) ledger_set(&r->t->ledger, copy->offset, LEDGER_CLOSED);
}

static int close_copies_named(struct recovery *r, struct slice body, size_t *count,
                              crk_error *err) {
    for (int64_t offset; op_next_offset(&body, &offset); ++*count) {
        struct record half;
        int status = store_read_one(r->t->reader, r->t->halves, offset, &half, err);
        if (status == CRK_OK) close_copy_of(r, &half);
        if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
    }
    return CRK_OK;
}

/* Apache's op cursor passes a verdict for a half that it has copied, so this looks further back. */
static int close_copies_of_decided(struct recovery *r, crk_error *err) {
    struct transactions *t = r->t;
    struct buf body = {0};
    size_t count = 0;
    int status = CRK_OK;
    for (int64_t at = queue_max_offset(t->ops) - 1;
         at >= queue_min_offset(t->ops) && count < LOOK_BACK_VERDICTS_MAX && status == CRK_OK;
         at--) {
        struct record op;
        status = op_read(t, at, &op, err);
        if (status != CRK_OK || op.store_ms < r->oldest_born_ms - CLOCK_SKEW_MS) break;
        body.size = 0;
        buf_add(&body, op.body);
        status = close_copies_named(r, buf_slice(&body), &count, err);
    }
    buf_free(&body);
    return status;
}

static int merge_apache_copies(struct recovery *r, crk_error *err) {
    int status = visit_open_halves(r, note_if_copy, err);
    if (status != CRK_OK || r->copies.count == 0) return status;
    status = visit_open_halves(r, close_if_superseded, err);
    return status == CRK_OK ? close_copies_of_decided(r, err) : status;
}

static int on_tail_record(void *context, const struct record *record, crk_error *err) {
    struct recovery *r = context;
    struct transactions *t = r->t;
    bool committed = (record->sys_flag & SYS_FLAG_TRANSACTION_MASK) == SYS_FLAG_COMMIT;
    bool discarded = slice_is(record->topic, DISCARD_TOPIC);
    const struct copy *copy = discarded ? newest_copy(r, record) : NULL;
    if (copy != NULL && copy->log_offset < record->log_offset) close_copy_of(r, record);
    bool moved = discarded || slice_is(record->topic, SET_ASIDE_TOPIC) ||
                 (slice_is(record->topic, HALF_TOPIC) &&
                  properties_get(record->properties, PROPERTY_RENEWED_FROM).size > 0);
    if (!(committed || moved) || record->prepared_offset < r->first_log_offset ||
        record->prepared_offset >= record->log_offset)
        return CRK_OK;
    struct record half;
    int status = store_read_at(t->reader, record->prepared_offset, &half, err);
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    if (!slice_is(half.topic, HALF_TOPIC) || half.born_ms != record->born_ms ||
        half.body_crc != record->body_crc)
        return CRK_OK;
    if (ledger_is_open(&t->ledger, half.queue_offset)) closing_owe(t, half.queue_offset);
    if (committed) close_copy_of(r, &half);
    return CRK_OK;
}

static int scan_tail(struct recovery *r, int64_t size_max, crk_error *err) {
    struct transactions *t = r->t;
    int64_t from = 0;
    struct record first;
    if (store_read_one(t->reader, t->halves, t->ledger.cursor, &first, err) == CRK_OK)
        from = first.log_offset;
    if (r->copies.count == 0)
        r->first_log_offset = from;
    else
        from = 0; /* A commit may precede the copy that it settles. */
    from = MAX(from, store_readable_offset(t->store) - size_max);
    return store_scan_tail(t->store, from, on_tail_record, r, err);
}

/* So that what was worked out here lasts, and in a form that Apache 4.9 reads too. */
static void owe_every_op(struct recovery *r) {
    struct transactions *t = r->t;
    size_t kept = 0;
    for (size_t i = 0; i < t->owed_count; i++)
        if (t->owed[i] < t->ledger.cursor) t->owed[kept++] = t->owed[i];
    t->owed_count = kept;
    for (int64_t at = t->ledger.cursor; at < r->end; at++)
        if (!ledger_is_open(&t->ledger, at)) closing_owe(t, at);
}

int recover_ledger(struct transactions *t, crk_error *err) {
    struct recovery r = {.t = t, .end = queue_max_offset(t->halves), .oldest_born_ms = INT64_MAX};
    struct buf checks = {0};
    bool ours = cursors_load(t, &checks);
    int status = t->ledger.cursor < r.end ? replay_ops(&r, err) : CRK_OK;
    if (status == CRK_OK && !ours) status = merge_apache_copies(&r, err);
    if (status == CRK_OK && t->ledger.cursor < r.end)
        status = scan_tail(&r, ours ? TAIL_OURS : TAIL_APACHE, err);
    if (t->owed_count > 0)
        log_info("%zu decided half messages had no op, and get one now", t->owed_count);
    ledger_advance(&t->ledger, 0);
    if (!ours) owe_every_op(&r);
    ledger_decode_checks(&t->ledger, buf_slice(&checks), r.end);
    table_free(&r.copies, free);
    buf_free(&r.identity);
    buf_free(&checks);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "cannot load the pending transactions");
}
