/* messages.h: sending messages, and browsing a topic without moving any group's offsets.
 * Thread: any but the client's loop; every call blocks. */
#ifndef CROCKET_ADMIN_MESSAGES_H
#define CROCKET_ADMIN_MESSAGES_H

#include "client/consumer/subscription.h"
#include "client/send.h"

#define ADMIN_PRODUCER_GROUP "crocket-admin"
#define TOOLS_GROUP "TOOLS_CONSUMER"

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
    char unique_key[128], offset_id[MESSAGE_ID_SIZE_MAX + 1];
};

/* One object: sendStatus, msgId, offsetMsgId, brokerName, queueId and queueOffset. */
void sent_message_write_json(struct json_writer *w, const char *key,
                             const struct sent_message *sent);

/* Sends to one of the chosen queues, at random, and tries other brokers while they are unreachable.
 */
int admin_message_send(struct remoting *r, const struct message *message,
                       struct queue_choice choice, struct sent_message *sent, crk_error *err);

/* Hears of each stored message, as trace_sent does. A direct call would link all of the producer
 * into programs that never trace. */
struct trace_send;
struct send_observer {
    void (*sent)(void *context, const struct trace_send *send, const struct frame *reply);
    void *context;
};

int admin_message_send_traced(struct remoting *r, const struct message *message,
                              struct queue_choice choice, const struct send_observer *observer,
                              struct sent_message *sent, crk_error *err);

/* For many sends with one route. */
struct admin_sender {
    struct remoting *remoting;
    struct route route;
    struct route_queue *queues; /* The chosen ones: at least one, once open. */
    size_t queue_count;
    struct send_builder builder;
    const struct send_observer *observer; /* Borrowed, or NULL. */
};

/* Close it after a failure too. */
int admin_sender_open(struct remoting *r, struct slice topic, struct queue_choice choice,
                      struct admin_sender *s, crk_error *err);
void admin_sender_close(struct admin_sender *s);
const struct route_queue *admin_sender_any_queue(const struct admin_sender *s);
/* `message` has passed message_check. */
int admin_sender_send_to(struct admin_sender *s, const struct message *message,
                         const struct route_queue *queue, struct sent_message *sent,
                         crk_error *err);
/* Fills all of `sent` but its unique key. The caller frees `*reply`, after a failure too. */
int admin_send_call(struct remoting *r, const struct call *call, const struct route_queue *queue,
                    struct sent_message *sent, struct frame **reply, crk_error *err);

/* The offsets `next`..`end` - 1. */
struct queue_span {
    int64_t next, end;
};

struct browse {
    struct slice topic;
    struct slice group;              /* Empty for TOOLS_GROUP. */
    const struct subscription *tags; /* NULL for all. */
    struct queue_choice choice;
    int64_t offset;           /* The lowest to show in each queue. */
    int64_t begin_ms, end_ms; /* Store times, both included; 0 for no bound. */
    int64_t count_max;        /* Over all queues. */
    /* May be NULL. Called before each queue. */
    void (*enter)(void *context, const struct route_queue *queue, struct queue_span span);
    /* The record lasts for the call, and its body is as stored. False ends the browsing. It may
     * lower `end_ms`. */
    bool (*visit)(void *context, const struct route_queue *queue, const struct record *record);
    void *context;
};

/* Visits queue after queue, each up to where it ended when its turn came. */
int admin_messages_browse(struct remoting *r, const struct browse *browse, crk_error *err);
/* Visits a span of one queue, counting `*left` down in place of `count_max`. */
int admin_queue_browse(struct remoting *r, const struct browse *browse,
                       const struct route_queue *queue, struct queue_span span, int64_t *left,
                       crk_error *err);

#endif
