/* message_search.h: finding stored messages. Only brokers that a NameServer lists are dialled.
 * Contract: a search adds to `found`, which starts zeroed and is freed after a failure too.
 * Thread: any but the client's loop; every search blocks. */
#ifndef CROCKET_ADMIN_MESSAGE_SEARCH_H
#define CROCKET_ADMIN_MESSAGE_SEARCH_H

#include "admin/messages.h"
#include "common/protocol/json_writer.h"

enum { FOUND_COUNT_MAX = 1024, FOUND_BYTES_MAX = 64 * MIB };

/* Owns all that it points to. */
struct found_message {
    char *broker, *address; /* The broker's name, and the member that was asked. */
    uint8_t *bytes;
    struct record record; /* Its body is as stored: see body.h. */
};

struct found_messages {
    struct found_message *items;
    size_t count, capacity, bytes;
    bool truncated; /* A limit was reached, so there may be more. */
    /* If its code is not CRK_OK, a broker could not be searched, though another had matches. */
    crk_error gap;
};

/* Copies the record, unless that would pass a limit above. Returns whether it did. */
bool found_messages_add(struct found_messages *found, const char *broker, const char *address,
                        const struct record *record);
/* A `visit` for browsing, whose context is the list. */
bool found_messages_visit(void *found, const struct route_queue *queue,
                          const struct record *record);
/* Also orders them by time. */
void found_messages_keep_newest(struct found_messages *found, size_t count_max);
/* Adds to a list that is ordered by time, and leaves out the newest to stay within the limits.
 * Returns the earliest store time that this call left out, or INT64_MAX. */
int64_t found_messages_add_oldest(struct found_messages *found, size_t count_max,
                                  const struct route_queue *queue, const struct record *record);
void found_messages_free(struct found_messages *found);
/* Adds "messages" (as in message_json.h), "truncated" and any "warning" to the open object. */
void found_messages_write_json(struct json_writer *w, const struct found_messages *found,
                               size_t body_max);

enum search_index { SEARCH_BY_KEY, SEARCH_BY_UNIQUE_KEY, SEARCH_BY_TAG };

struct message_search {
    struct slice topic;
    struct slice key; /* A key, a tag or an id. */
    enum search_index index;
    int64_t begin_ms, end_ms; /* Store times, both included; 0 for no bound. */
    int32_t count_max;        /* 1..FOUND_COUNT_MAX */
    const char *cluster;      /* NULL for any. */
};

/* The newest matches, oldest first. Finding none is no failure. */
int admin_search_by_key(struct remoting *r, const struct message_search *search,
                        struct found_messages *found, crk_error *err);
/* `key` is an offset id or a unique key, and `index` is ignored. An offset id needs no topic.
 * Finding none is CRK_ENOTFOUND. */
int admin_search_by_id(struct remoting *r, const struct message_search *search,
                       struct found_messages *found, crk_error *err);
/* The oldest matches of all queues, oldest first. `key` and `index` are ignored. */
int admin_search_by_time(struct remoting *r, const struct message_search *search,
                         struct found_messages *found, crk_error *err);
/* The one message at `offset` of one queue, or CRK_ENOTFOUND. */
int admin_search_by_offset(struct remoting *r, struct slice topic, struct queue_choice queue,
                           int64_t offset, struct found_messages *found, crk_error *err);

#endif
