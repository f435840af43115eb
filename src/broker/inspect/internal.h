/* internal.h: what the files of this folder share. */
#ifndef CROCKET_BROKER_INSPECT_INTERNAL_H
#define CROCKET_BROKER_INSPECT_INTERNAL_H

#include "broker/inspect/inspect.h"
#include "broker/readers/readers.h"
#include "common/protocol/json_writer.h"

/* Completes a handler. */
int inspect_run(struct inspector *inspector, struct request *request, lookup_function *function,
                crk_error *err);
/* Begins the reply's body, and an object in it. */
struct json_writer inspect_begin(const struct lookup *lookup);

#endif
