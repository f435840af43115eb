/* messages.h: sending one message, and browsing a topic without moving any group's offsets.
 * Thread: any but the client's loop; every call blocks. */
#ifndef CROCKET_ADMIN_MESSAGES_H
#define CROCKET_ADMIN_MESSAGES_H

#include "client/send.h"

enum { ANY_QUEUE = -1 };

/* Narrows a topic's queues. */
struct queue_choice {
    struct slice broker; /* Empty for any. */
    int32_t id;          /* Or ANY_QUEUE. */
};

/* Keeps the chosen ones of `queues`, and fails if that leaves none. `purpose` is a verb. */
int queue_choice_narrow(struct route_queue *queues, size_t *count, struct queue_choice choice,
                        struct slice topic, const char *purpose, crk_error *err);

struct sent_message {
    char *broker;             /* The caller frees it. */
    int32_t queue_id, status; /* As in send_result. */
    int64_t queue_offset;
    char unique_key[UNIQUE_KEY_SIZE + 1];
};

/* Sends to one of the chosen queues, at random, and tries other brokers while they are unreachable.
 */
int admin_message_send(struct remoting *r, const struct message *message,
                       struct queue_choice choice, struct sent_message *sent, crk_error *err);

struct browse {
    struct slice topic, group;
    struct queue_choice choice;
    int64_t offset;           /* The lowest to show in each queue. */
    int64_t begin_ms, end_ms; /* Store times, both included; 0 for no bound. */
    int64_t count_max;        /* Over all queues. */
    /* The record lasts for the call, and its body is as stored. */
    void (*visit)(void *context, const char *broker, const struct record *record);
    void *context;
};

/* Visits queue after queue, each up to where it ended when its turn came. */
int admin_messages_browse(struct remoting *r, const struct browse *browse, crk_error *err);

#endif
