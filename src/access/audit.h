/* audit.h: one line for each denial and each administrative change. A thread of its own writes
 * them, so nobody waits for the disk. A process has one audit log at a time.
 * Thread: any, apart from open and close. */
#ifndef CROCKET_ACCESS_AUDIT_H
#define CROCKET_ACCESS_AUDIT_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum {
    AUDIT_DENIALS_PER_SECOND = 100, /* Further ones are only counted. */
    AUDIT_UNANSWERED_MAX = 1024,    /* Beyond so many changes, the oldest's outcome is unknown. */
    AUDIT_BACKLOG_MAX = 4 * MIB,    /* Of unwritten lines; further ones are only counted. */
    AUDIT_VALUE_MAX = 255,
};

/* An empty `path` means the daemon's own log. */
int audit_open(const char *path, crk_error *err);
void audit_close(void); /* Writes what is left. */

/* Appends ` key="value"`, cut to AUDIT_VALUE_MAX bytes, with all but plain ASCII escaped. */
void audit_add(struct buf *details, const char *key, struct slice value);

/* `details` are made with audit_add. */
void audit_denial(struct slice details);
/* Returns a ticket for `struct reply_to`: the line is written when the reply is. */
uint32_t audit_change(struct slice details);

#endif
