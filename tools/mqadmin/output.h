/* output.h: printing text that others chose, such as names, remarks and bodies. On a terminal its
 * control characters, apart from tabs and newlines, are shown as \xNN; a pipe gets every byte. */
#ifndef CROCKET_MQADMIN_OUTPUT_H
#define CROCKET_MQADMIN_OUTPUT_H

#include "common/base/error.h"
#include "common/base/slice.h"

void print_bytes(struct slice bytes);
void print(const char *format, ...) CRK_PRINTF(1, 2);
/* One line on standard error. */
void print_problem(const char *format, ...) CRK_PRINTF(1, 2);

/* For a command that goes on after a failure. */
struct failures {
    size_t count, attempts;
};

/* Counts an attempt, and prints its cause if it failed. Returns whether it succeeded. */
bool failures_note(struct failures *failures, int status, const char *subject,
                   const crk_error *err);
/* Fails if any attempt did. `subjects` is what they were made on, such as "brokers". */
int failures_verdict(const struct failures *failures, const char *subjects, crk_error *err);

#endif
