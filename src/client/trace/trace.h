/* trace.h: message trace, in Apache's format. Records are gathered and sent by a thread and a
 * producer of the tracer's own. Tracing never delays or fails what it traces: records that cannot
 * be sent are dropped, with a warning.
 * Contract: every function takes a NULL tracer, and does nothing. Groups and topics are as the
 * broker has them, with their namespace. Arguments are only borrowed.
 * Thread: any, a loop too, except for opening and closing. */
#ifndef CROCKET_CLIENT_TRACE_TRACE_H
#define CROCKET_CLIENT_TRACE_TRACE_H

#include "client/core/message.h"
#include "common/protocol/frame.h"

struct tracer;

/* NULL unless the options ask for a trace. `name_servers` is as the user gave it, and valid. */
struct tracer *tracer_open(const char *name_servers, const crk_options *options,
                           const char *client_id);
/* After the last hook. Sends what is left, for up to `timeout_ms`. */
void tracer_close(struct tracer *t, int64_t timeout_ms);

struct trace_send {
    struct slice group, topic;
    struct slice properties; /* As sent, with UNIQ_KEY. */
    struct slice offset_id;  /* This message's part of the reply's msgId. */
    size_t body_size;
    const char *broker_address;
    int64_t cost_ms;
};

/* `reply` says that the message was stored. For a batch, once for each message. */
void trace_sent(struct tracer *t, const struct trace_send *send, const struct frame *reply);
/* A verdict went to the broker. `message` has its UNIQ_KEY. */
void trace_verdict(struct tracer *t, struct slice group, const crk_message *message,
                   const char *broker_address, crk_verdict verdict, bool from_check);
/* The broker agreed to recall the message with that id. */
void trace_recalled(struct tracer *t, struct slice group, struct slice topic, struct slice id);

/* Ties the end of a delivery to its beginning. */
struct trace_span {
    uint64_t id;
    uint64_t begin_ms;
};

enum trace_outcome { TRACE_CONSUMED = 0, TRACE_TIMED_OUT = 1, TRACE_FAILED = 4 };

/* Around a push consumer's callback. */
struct trace_span trace_delivering(struct tracer *t, struct slice group,
                                   const crk_messages *messages);
void trace_delivered(struct tracer *t, struct slice group, const crk_messages *messages,
                     struct trace_span span, enum trace_outcome outcome);
/* Both at once, for messages that are returned to the program and so count as consumed. */
void trace_handed_over(struct tracer *t, struct slice group, const crk_messages *messages);

#endif
