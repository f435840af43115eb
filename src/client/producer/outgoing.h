/* outgoing.h: one send, from its call to its outcome. A batch is one send.
 * Ownership: one allocation holds it and its texts. Thread: it belongs to the caller, then to the
 * loop, and then to the caller again or to the thread that runs callbacks. */
#ifndef CROCKET_CLIENT_PRODUCER_OUTGOING_H
#define CROCKET_CLIENT_PRODUCER_OUTGOING_H

#include "client/core/receipt.h"
#include "client/core/routes.h"
#include "client/send.h"

enum send_mode { SEND_BLOCKING, SEND_ASYNC, SEND_ONEWAY };
enum placement { PLACE_ANYWHERE, PLACE_BY_KEY, PLACE_SELECTED };

/* A queue, and a reference to the route that it is part of. Zeroed is nowhere. */
struct place {
    const struct topic_route *route;
    const struct route_queue *queue;
};

struct outgoing {
    struct task task; /* Also its link in whichever queue it waits in. */
    enum send_mode mode;
    size_t size; /* Of the allocation. */

    /* What is sent. */
    int32_t code;
    struct send_header header;
    struct slice body;
    size_t plain_size;           /* Of the body before compression. */
    const char *id, *user_topic; /* For the receipt. */
    enum placement placement;
    int32_t order_hash; /* Unless it may go anywhere: sends with equal ones keep their order. */

    /* Who is told. */
    crk_sent_fn *sent;
    void *context;
    uv_sem_t *finished; /* If blocking. */

    /* The outbox's, under its lock. */
    struct list pending;
    uint64_t sequence;

    /* The courier's. */
    struct courier *courier;
    struct target *target;
    struct outgoing *follower; /* The next in its lane. */
    bool in_lane;
    struct list parked;
    struct timer timer;
    uint64_t timeout_ms, deadline_ms, attempt_ms;
    int32_t attempts;
    struct place tried;

    /* The outcome. If it is stored nowhere and is not one-way, `failure` says why. */
    struct place stored;
    crk_durability durability;
    int32_t queue_id;
    int64_t queue_offset, log_offset;
    char *recall_handle;
    crk_error *failure;
};

/* Has `text_size` bytes behind it, at `*room`. */
struct outgoing *outgoing_new(size_t text_size, uint8_t **room);
void outgoing_free(struct outgoing *o);

void place_set(struct place *place, const struct topic_route *route,
               const struct route_queue *queue);
void outgoing_set_failure(struct outgoing *o, const crk_error *err); /* NULL for none. */
/* Takes the outcome from a reply to the attempt at `tried`. Fails as send_result_read. */
int outgoing_read_reply(struct outgoing *o, const struct frame *reply, crk_error *err);
crk_receipt outgoing_receipt(const struct outgoing *o); /* Once stored. It borrows from `o`. */

#endif
