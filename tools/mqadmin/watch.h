/* watch.h: for a command that prints a state once, or again and again with -i. */
#ifndef CROCKET_MQADMIN_WATCH_H
#define CROCKET_MQADMIN_WATCH_H

#include "command.h"

#define WATCH_FLAG                                                                                 \
    { 'i', "interval", FLAG_INT, "Repeats every so many seconds.", .min = 1, .max = INT32_MAX }

/* With -i, prints each failure, or with --json an object on a line each time, and returns
 * only when the output is closed. */
int watch(const struct invocation *in, int (*show)(const struct invocation *in, crk_error *err),
          crk_error *err);

#endif
