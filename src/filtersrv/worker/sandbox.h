/* sandbox.h: one script in a Lua state. The source is compiled once, and run anew with empty
 * globals for each message, so nothing carries from one to the next. Contract: results are of `enum
 * script_outcome`, and any but SCRIPT_ANSWERED fills `err`. Thread: the worker's only one. */
#ifndef CROCKET_FILTERSRV_WORKER_SANDBOX_H
#define CROCKET_FILTERSRV_WORKER_SANDBOX_H

#include "common/protocol/script_wire.h"
#include "filtersrv/worker/budget.h"

struct sandbox;

/* Borrows the source. A fault in it shows in each later call. */
struct sandbox *sandbox_create(const char *name, struct slice source, const struct budget *budget);
void sandbox_free(struct sandbox *sandbox);

int sandbox_check(struct sandbox *sandbox, crk_error *err); /* Does it yield a function? */
int sandbox_judge(struct sandbox *sandbox, const struct record *record, bool *matches,
                  crk_error *err);

#endif
