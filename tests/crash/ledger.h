/* ledger.h: what each writer asked of the store and what it was told, in memory that outlives the
 * process. Writers share the log but no topic or group, so after any crash a writer's part of the
 * store must be the result of a first part of its history: one with all that was acknowledged.
 * Thread: a history belongs to its writer. */
#ifndef CROCKET_TESTS_CRASH_LEDGER_H
#define CROCKET_TESTS_CRASH_LEDGER_H

#include "store/meta.h"
#include "store/read.h"

enum {
    WRITERS_MAX = 3,
    TOPICS_PER_WRITER = 2,
    NAMES_PER_WRITER = 4, /* Its topics, and then its groups. */
    QUEUES_PER_TOPIC = 2,
    HISTORY_MAX = 4096,
    NAME_SIZE = 32,
    BODY_SIZE_MAX = 900,
};

enum action { ACTION_SEND, ACTION_PUT, ACTION_DELETE };

struct deed {
    enum action action;
    int name, queue;
    uint64_t id; /* Never used twice. Decides a message's body, and is the value that is put. */
    _Atomic bool refused;
    _Atomic int64_t end;              /* In the log; 0 until the store has answered. */
    int64_t log_offset, queue_offset; /* Of a message, if `end` is set. */
};

struct history {
    int writer;
    _Atomic uint64_t id_count;
    _Atomic size_t count;
    _Atomic size_t acknowledged, durable; /* This many must survive a kill, and a power cut. */
    struct deed deeds[HISTORY_MAX];
};

struct ledger {
    _Atomic int64_t failures;      /* File calls that were failed. */
    _Atomic int64_t may_expire_to; /* The log offset up to which removal was asked for. */
    struct history histories[WRITERS_MAX];
};

/* What a history adds up to. */
struct outcome {
    uint64_t values[NAMES_PER_WRITER]; /* 0 for what does not exist. */
    int64_t ends[TOPICS_PER_WRITER][QUEUES_PER_TOPIC];
};

struct ledger *ledger_create(void); /* Shared with child processes. */
void ledger_free(struct ledger *ledger);
void ledger_note_power_cut(struct ledger *ledger);

struct deed *history_add(struct history *history, enum action action, int name, int queue);
void outcome_apply(struct outcome *outcome, const struct deed *deed);

enum meta_kind name_kind(int name);
struct slice name_text(const struct history *history, int name, char text[NAME_SIZE]);
struct slice message_body(uint64_t id, uint8_t body[BODY_SIZE_MAX]);
struct slice message_key(uint64_t id, char text[NAME_SIZE]);

/* oracle.c: checks a store that has just opened, and cuts the history to what survived, all of
 * which is owed from then on. CRK_EPROTO if the store is wrong; other errors are the store's. */
int oracle_check(struct store *store, const struct ledger *ledger, struct history *history,
                 struct outcome *outcome, crk_error *err);

#endif
