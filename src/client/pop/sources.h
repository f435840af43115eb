/* sources.h: which of a POP consumer's brokers to ask next, and for which topic.
 * A pop that waited in a broker would hide whatever arrived after its receive had returned with
 * another broker's messages. So pops never wait. A source that had nothing is watched with a
 * notification, which takes no message, and is popped again when that is answered.
 * Thread: any but the loop. */
#ifndef CROCKET_CLIENT_POP_SOURCES_H
#define CROCKET_CLIENT_POP_SOURCES_H

#include "client/consumer/subscription.h"
#include "client/core/session.h"

/* One topic on one master. */
struct pop_source {
    const struct subscription *subscription;
    const struct topic_route *route; /* Holds the next two. */
    const char *broker_name, *address;
};

enum pop_outcome {
    POP_FOUND,
    POP_EMPTY,
    POP_REFUSED,     /* It is popped again after a pause. */
    POP_UNAVAILABLE, /* It is popped again once it has answered a notification. */
};

struct pop_sources;

struct pop_sources *pop_sources_new(struct session *session);
void pop_sources_free(struct pop_sources *s); /* Once the session's loop has ended. */

/* Waits until a source may have messages, and takes them in turn. False at the deadline. The
 * source borrows its subscription, and must be passed to pop_sources_report. */
bool pop_sources_next(struct pop_sources *s, struct subscription *const *subscriptions,
                      size_t count, uint64_t deadline_ms, struct pop_source *source);
void pop_sources_report(struct pop_sources *s, struct pop_source *source, enum pop_outcome outcome);

#endif
