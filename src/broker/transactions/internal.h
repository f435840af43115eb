/* internal.h: the transaction service's state, and the calls between its files.
 * Thread: whichever holds `run_lock`, unless a field says otherwise. */
#ifndef CROCKET_BROKER_TRANSACTIONS_INTERNAL_H
#define CROCKET_BROKER_TRANSACTIONS_INTERNAL_H

#include <stdatomic.h>

#include "broker/transactions/ledger.h"
#include "broker/transactions/transactions.h"
#include "common/base/table.h"
#include "store/read.h"

#define OP_TOPIC "RMQ_SYS_TRANS_OP_HALF_TOPIC"
#define DISCARD_TOPIC "TRANS_CHECK_MAX_TIME_TOPIC"
#define OP_TAG SLICE("d")

#define PROPERTY_GROUP SLICE("PGROUP")
#define PROPERTY_CHECKS SLICE("TRANSACTION_CHECK_TIMES")
#define PROPERTY_FIRST_OFFSET SLICE("TRAN_PREPARED_QUEUE_OFFSET")
/* Ours: the log offset that a resumed or carried half was copied from. It tells such a half from
 * one of Apache's copies, which shares the fate of its original. */
#define PROPERTY_RENEWED_FROM SLICE("TRAN_RENEWED_FROM")

enum {
    VERDICTS_WAITING_MAX = 64 * 1024,
    /* A half this far beyond the first open one must wait for its check-back. */
    LEDGER_SPAN_MAX = 16 * 1024 * 1024,
    /* With this many closed halves after them, open ones are stored again at the queue's end. */
    CARRY_DISTANCE = 4 * 1024 * 1024,
    SAVED_CHECKS_MAX = 2048,
};

struct verdict;

/* A half whose op is in the relay's batch. */
struct closing {
    int64_t offset;
    uint16_t state_before;
    size_t item;
    struct verdict *verdict; /* Or NULL. */
};

struct transactions {
    struct transaction_needs needs;
    struct store *store;
    struct queue *halves, *ops;
    struct chore *chore;

    /* Any thread. */
    _Atomic int64_t wake_beyond; /* The chore wants to hear when `halves` ends beyond this. */
    _Atomic int64_t held_from;   /* The first half that retention must keep. */
    _Atomic int64_t closed;      /* How many of the queue's offsets are no open half. */
    _Atomic size_t verdict_count;
    uv_mutex_t inbox_lock;
    struct task_queue inbox; /* Of verdicts. Under its lock, like `accepting`. */
    bool accepting;

    uv_mutex_t run_lock;
    bool started;
    struct store_reader *reader;
    struct ledger ledger;
    struct relay relay;
    struct closing *closings;
    size_t closing_count, closing_capacity;
    int64_t *owed; /* Closed halves that have no op yet. */
    size_t owed_count, owed_capacity;
    struct table resumed; /* A set of keys: see cursors.c. */

    int64_t op_cursor; /* No earlier op names a half from the ledger's cursor on. */
    int64_t saved_half_cursor, saved_op_cursor;
    bool checks_unsaved;
    uint64_t save_due_ms, pass_due_ms; /* 0 while none is planned. */
    int64_t pass_offset, pass_end;     /* What is left of the round of checks under way. */
};

/* closing.c: a half is closed in the ledger at once, and opened again if the append fails. */
void closing_commit(struct transactions *t, const struct record *half, struct verdict *verdict);
void closing_drop(struct transactions *t, int64_t offset, struct verdict *verdict);
void closing_set_aside(struct transactions *t, const struct record *half, const crk_error *cause);
/* Moves the half to queue 0 of DISCARD_TOPIC or HALF_TOPIC. */
void closing_move(struct transactions *t, const struct record *half, struct slice topic,
                  int64_t checks);
/* Adds such a copy alone. */
int closing_add_copy(struct transactions *t, const struct record *source, struct slice topic,
                     int64_t checks, crk_error *err);
void closing_owe(struct transactions *t, int64_t offset);
/* Appends the batch and answers its verdicts. False, keeping it, if the store asks for patience and
 * `may_wait` is set. */
bool closing_append(struct transactions *t, bool may_wait);
/* Needs an empty batch. False if some ops are still owed. */
bool closing_pay_owed(struct transactions *t);

/* verdicts.c */
bool verdicts_take(struct transactions *t); /* Fills a batch. Whether more may be waiting. */
void verdict_finish(struct verdict *verdict, int64_t end, const crk_error *failure);

/* checks.c: does part of a round if one is due. Returns the time until the next, or CHORE_IDLE. */
uint64_t checks_step(struct transactions *t, uint64_t now_ms);

/* cursors.c */
/* False if the cursors are Apache's. `checks` takes the saved counts. */
bool cursors_load(struct transactions *t, struct buf *checks);
bool cursors_are_unsaved(const struct transactions *t);
int cursors_save(struct transactions *t, crk_error *err); /* Not while an op is owed. */
bool cursors_was_resumed(const struct transactions *t, int64_t log_offset);
int cursors_note_resumed(struct transactions *t, int64_t log_offset, crk_error *err);
/* Gives the op's body, which is empty if the op is lost or is none. */
int op_read(struct transactions *t, int64_t offset, struct record *op, crk_error *err);

/* recover.c: fills the ledger. */
int recover_ledger(struct transactions *t, crk_error *err);

#endif
