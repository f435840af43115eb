/* message_trace.h: what clients that trace have recorded about a message.
 * Thread: any but the client's loop; fetching blocks. */
#ifndef CROCKET_ADMIN_MESSAGE_TRACE_H
#define CROCKET_ADMIN_MESSAGE_TRACE_H

#include "admin/message_search.h"

#define TRACE_TOPIC_DEFAULT "RMQ_SYS_TRACE_TOPIC"

enum { TRACE_EVENTS_MAX = 4096 };

enum trace_event_type { EVENT_PUB, EVENT_SUB_BEFORE, EVENT_SUB_AFTER, EVENT_VERDICT, EVENT_RECALL };

struct trace_event {
    enum trace_event_type type;
    int64_t time_ms, cost_ms, retries;
    bool success;
    char *group, *client_host;
    char *request_id; /* Pairs the two events of a delivery; else empty. */
    char *state;      /* A transaction's verdict; else empty. */
};

struct message_trace {
    struct trace_event *events; /* By time. */
    size_t count, capacity;
    bool truncated;
};

/* `search` has the message's unique key, and the trace topic, or none for the default. Without
 * that topic it fails with CRK_ENOTFOUND and says how to turn tracing on. An empty trace is no
 * failure. `trace` starts zeroed, and is freed after a failure too. */
int admin_message_trace(struct remoting *r, const struct message_search *search,
                        struct message_trace *trace, crk_error *err);
void message_trace_free(struct message_trace *trace);
/* An array of {type (Pub, SubBefore, SubAfter, EndTransaction or Recall), timestamp, group,
 * clientHost, success, costMs, retryTimes, transactionState (only for EndTransaction)}. */
void message_trace_write_json(struct json_writer *w, const char *key,
                              const struct message_trace *trace);

#endif
