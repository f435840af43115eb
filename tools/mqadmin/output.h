/* output.h: a command's result. A command gives it both as text, with print, and as JSON, through
 * json_out, and only the form that the user chose is shown.
 * Text holds what others chose, such as names, remarks and bodies. On a terminal its control
 * characters, apart from tabs and newlines, are shown as \xNN; a pipe gets every byte.
 * Thread: the main one. */
#ifndef CROCKET_MQADMIN_OUTPUT_H
#define CROCKET_MQADMIN_OUTPUT_H

#include "common/base/error.h"
#include "common/protocol/json_writer.h"

void output_choose_json(bool json);
bool output_is_json(void); /* For skipping work that only one form needs. */

/* Writes members of the result's object, which is already open. "ok", "error" and "failures" are
 * taken. Arrays and objects that are left open, as by an early return, are closed at the end. */
struct json_writer *json_out(void);
/* Ends one result; `failure` is NULL after a success. With --json, prints the object on a line. */
void output_finish(const crk_error *failure);

void print_bytes(struct slice bytes);
void print(const char *format, ...) CRK_PRINTF(1, 2);
/* A moment in local time as Apache's tables have it, "2024-05-01 12:00:00,000"; "" unless positive.
 */
struct time_text {
    char text[40];
};
struct time_text time_text(int64_t wall_ms);

/* One line on standard error, also with --json. */
void print_problem(const char *format, ...) CRK_PRINTF(1, 2);

/* Says on standard error how far a long job is, such as "1200 of 5000 messages replayed". Call it
 * at every step: a short job shows nothing. `total` is negative if it is not known. */
void print_progress(int64_t done, int64_t total, const char *what);

/* For a command that goes on after a failure. */
struct failures {
    size_t count, attempts;
};

/* Counts an attempt, and if it failed prints its cause and lists it under "failures".
 * Returns whether it succeeded. */
bool failures_note(struct failures *failures, int status, const char *subject,
                   const crk_error *err);
/* Fails if any attempt did. `subjects` is what they were made on, such as "brokers". */
int failures_verdict(const struct failures *failures, const char *subjects, crk_error *err);

#endif
