/* scripts.h: the verdicts of filter scripts, which run in mqfiltersrv. A read that meets a message
 * with no verdict stops there; its request then waits in scripts_decide, and reads again. So no
 * thread ever waits for a script, and a message is never passed over for want of an answer.
 * Thread: a loop, unless a function says otherwise. */
#ifndef CROCKET_BROKER_SCRIPTS_SCRIPTS_H
#define CROCKET_BROKER_SCRIPTS_SCRIPTS_H

#include "broker/filter/sql/sql.h"
#include "common/net/request.h"
#include "store/read.h"

struct scripts;

struct scripts_needs {
    const char *socket_path; /* Empty if scripts are off. */
    struct loops *loops;
    struct store *store;
    struct readers *readers;
    struct commit_wait *commit_wait;
    struct topics *topics;
};

/* These three are for the thread that made the loops. */
struct scripts *scripts_create(const struct scripts_needs *needs);
void scripts_stop(struct scripts *scripts); /* Fails what waits. Before readers_stop. */
void scripts_free(struct scripts *scripts); /* After loops_free, and before the store closes. */

struct library *scripts_library(struct scripts *scripts); /* Any thread. */

/* Whether the scripts that `sql`, which may be NULL, calls are there. RESULT_SYSTEM_ERROR if not.
 */
int scripts_check(struct scripts *scripts, const struct sql *sql, crk_error *err);

struct script_test {
    struct scripts *scripts;
    const struct sql *sql; /* NULL for a filter of another type. */
};

/* Any thread. If the expression calls scripts, sets the filter's `record` test to one that knows
 * their verdicts so far. It borrows `test`. */
void scripts_add_test(struct script_test *test, struct read_filter *filter);

/* Embedded in the request, which keeps all that it points to until `done`. */
struct script_wait {
    const struct sql *sql;
    struct slice topic; /* What scripts are told, which for a retry is not the queue's. */
    struct queue *queue;
    int64_t offset; /* Where the read stopped. */
    /* Called once, later, on the same loop. With no error, read again; that read can stop for
     * another script. An error is ready for reply_error. */
    void (*done)(struct script_wait *wait, const crk_error *err);
    /* Private: */
    struct task task;
    struct scripts *scripts;
    struct loop *loop;
    size_t script_index;
    uint64_t deadline_ms;
    crk_error *error;
};

/* Gets the verdict on the message at `offset`, and on a batch of those that follow it. */
void scripts_decide(struct scripts *scripts, struct loop *loop, struct script_wait *wait);

request_handler scripts_handle_update; /* REQ_UPDATE_FILTER_SCRIPT */
request_handler scripts_handle_list;   /* REQ_LIST_FILTER_SCRIPTS */
request_handler scripts_handle_delete; /* REQ_DELETE_FILTER_SCRIPT */
request_handler scripts_handle_test;   /* REQ_TEST_FILTER_SCRIPT */

#endif
