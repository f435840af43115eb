/* tracer.h: takes trace records to the trace topic. Thread: any. */
#ifndef CROCKET_CLIENT_TRACE_TRACER_H
#define CROCKET_CLIENT_TRACE_TRACER_H

#include "client/trace/trace.h"

/* The record can then be found by `id`, and by each of `keys`, which spaces separate. */
void tracer_add(struct tracer *t, struct slice record, struct slice id, struct slice keys);

uint64_t tracer_next_span(struct tracer *t); /* Unlike those of any other tracer. */
struct slice tracer_namespace(const struct tracer *t);

#endif
