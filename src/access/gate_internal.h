/* gate_internal.h: shared by the files behind gate.h. Thread: any. */
#ifndef CROCKET_ACCESS_GATE_INTERNAL_H
#define CROCKET_ACCESS_GATE_INTERNAL_H

#include "access/gate.h"

struct gate {
    struct access *access;
    const char *cluster;
};

/* These two append details for the audit log: who asks, and what a change is about. */
void permit_describe(const struct permit *permit, struct buf *out);
void subject_describe(const struct frame *frame, struct buf *out);

int permit_deny(const struct permit *permit, crk_error *err); /* Audits it; gives its code. */

#endif
