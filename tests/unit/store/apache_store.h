/* apache_store.h: writes to a fixture's closed store as Apache RocketMQ does. Messages have the
 * bodies and tags of the fixture's, and no trailer. */
#ifndef CROCKET_TESTS_STORE_APACHE_STORE_H
#define CROCKET_TESTS_STORE_APACHE_STORE_H

#include "fixture.h"
#include "store/queue/queue.h"

struct apache {
    struct fixture *f;
    int64_t end, now_ms;
    int64_t next_offset;    /* In the queue, of the next message. */
    int32_t queue;          /* That it goes to. */
    bool lagging;           /* It gets no queue entry. */
    const char *properties; /* In place of its tag. */
};

/* Closes the fixture's store, and goes on where its log ends. */
struct apache apache_take_over(struct fixture *f);
/* The same, from an empty directory. */
struct apache apache_begin(struct fixture *f);

/* Sends first..end - 1, and returns the last one's entry. */
struct queue_entry apache_send(struct apache *a, const char *topic, int64_t first, int64_t end);
void apache_put_entry(const struct fixture *f, const char *topic, int32_t queue, int64_t offset,
                      struct queue_entry entry);
struct queue_entry apache_get_entry(const struct fixture *f, const char *topic, int64_t offset);
/* Writes a checkpoint that calls everything so far synced. */
void apache_checkpoint(const struct apache *a);

/* Names are relative to the store's root. */
void put_text(const struct fixture *f, const char *name, const char *text);
void remove_name(const struct fixture *f, const char *name);

#endif
