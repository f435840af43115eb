/* sending.c: the kinds of send, as far as they run on the caller's thread. */
#include <stdio.h>
#include <stdlib.h>

#include "client/producer/courier.h"
#include "client/producer/encoder.h"
#include "common/protocol/properties.h"

static const struct send_extras plain;

static size_t ask_selector(const crk_options *options, const struct topic_route *route,
                           const crk_message *message) {
    crk_queue few[64];
    size_t count = route->layout.count;
    crk_queue *items = count <= ARRAY_SIZE(few) ? few : mem_resize(NULL, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = (crk_queue){crk_message_topic(message), route->layout.places[i].broker,
                               route->layout.places[i].id};
    size_t index =
        options->select(options->select_context, &(crk_queues){items, count, count}, message);
    if (items != few) free(items);
    return index;
}

static int select_in(const crk_options *options, const struct topic_route *route,
                     const crk_message *message, struct outgoing *o, crk_error *err) {
    if (route->layout.count == 0)
        return crk_fail(err, CRK_ENOROUTE, "no running master has a queue that can be written");
    size_t index = ask_selector(options, route, message);
    if (index >= route->layout.count)
        return crk_fail(err, CRK_EINVAL, "the selector returned %zu, but there are only %zu queues",
                        index, route->layout.count);
    const struct layout_place *place = &route->layout.places[index];
    const struct route_queue *queue = place->queue;
    if (queue == NULL)
        return crk_fail(err, CRK_ENOROUTE, "its queue, %d of broker %s, cannot be written now",
                        place->id, place->broker);
    place_set(&o->tried, route, queue);
    o->placement = PLACE_SELECTED;
    o->order_hash = java_hash(queue->id, slice_text(queue->broker->name));
    return CRK_OK;
}

static int select_queue(crk_producer *p, const crk_message *message, struct outgoing *o,
                        crk_error *err) {
    struct routes *routes = session_routes(p->session);
    const struct topic_route *route = routes_peek(routes, o->header.topic);
    int status = route != NULL ? select_in(p->options, route, message, o, err) : CRK_ENOROUTE;
    topic_route_release(route);
    if (status == CRK_ENOROUTE) {
        status = routes_fetch(routes, o->header.topic, o->timeout_ms, &route, err);
        if (status == CRK_OK) {
            status = select_in(p->options, route, message, o, err);
            topic_route_release(route);
        }
    }
    return status == CRK_OK ? CRK_OK : error_wrap(err, "cannot send to %s", o->user_topic);
}

/* On CRK_OK the send is the courier's. */
static int begin(crk_producer *p, const crk_message *message, struct outgoing *o, crk_error *err) {
    if (o->timeout_ms == 0) o->timeout_ms = (uint64_t)p->options->send_timeout_ms;
    bool is_selected = p->options->select != NULL && o->placement == PLACE_ANYWHERE &&
                       o->code != REQ_SEND_REPLY_MESSAGE_V2;
    int status = is_selected ? select_queue(p, message, o, err) : CRK_OK;
    if (status == CRK_OK) status = outbox_admit(p->outbox, o, err);
    if (status == CRK_OK) courier_post(p->courier, o);
    return status;
}

static int read_outcome(const struct outgoing *o, struct stored *stored, crk_error *err) {
    if (o->stored.queue == NULL) {
        *err = *o->failure;
        return err->code;
    }
    if (stored == NULL) return CRK_OK;
    crk_receipt receipt = outgoing_receipt(o);
    stored->receipt = receipt_copy(&receipt);
    stored->log_offset = o->log_offset;
    snprintf(stored->address, sizeof stored->address, "%s", o->stored.queue->address);
    return CRK_OK;
}

/* Frees `o`. */
static int send_and_wait(crk_producer *p, const crk_message *message, struct outgoing *o,
                         struct stored *stored, crk_error *err) {
    uv_sem_t finished;
    CRK_ASSERT(uv_sem_init(&finished, 0) == 0);
    o->mode = SEND_BLOCKING;
    o->finished = &finished;
    int status = begin(p, message, o, err);
    if (status == CRK_OK) {
        uv_sem_wait(&finished);
        outbox_retire(p->outbox, o);
        status = read_outcome(o, stored, err);
    }
    uv_sem_destroy(&finished);
    outgoing_free(o);
    return status;
}

int producer_send(crk_producer *p, const crk_message *message, const struct send_extras *extras,
                  struct stored *stored, crk_error *err) {
    if (stored != NULL) stored->receipt = NULL;
    struct outgoing *o;
    int status = encode_message(p->encoder, message, extras, &o, err);
    if (status != CRK_OK) return status;
    o->timeout_ms = extras->timeout_ms;
    return send_and_wait(p, message, o, stored, err);
}

crk_status crk_producer_send(crk_producer *producer, const crk_message *message,
                             crk_receipt **out) {
    crk_error err;
    struct stored stored = {0};
    int status = producer_enter(producer, &err);
    if (status == CRK_OK) {
        status = producer_send(producer, message, &plain, out != NULL ? &stored : NULL, &err);
        producer_leave(producer);
    }
    if (out != NULL) *out = stored.receipt;
    return status_report(status, &err);
}

crk_status crk_producer_send_batch(crk_producer *producer, const crk_message *const *messages,
                                   size_t count, crk_receipt **out) {
    crk_error err;
    struct stored stored = {0};
    int status = producer_enter(producer, &err);
    if (status == CRK_OK) {
        struct outgoing *o;
        status = encode_batch(producer->encoder, messages, count, &o, &err);
        if (status == CRK_OK)
            status = send_and_wait(producer, messages[0], o, out != NULL ? &stored : NULL, &err);
        producer_leave(producer);
    }
    if (out != NULL) *out = stored.receipt;
    return status_report(status, &err);
}

static crk_status send_buffered(crk_producer *p, const crk_message *message, enum send_mode mode,
                                crk_sent_fn *sent, void *context) {
    crk_error err;
    int status = producer_enter(p, &err);
    if (status != CRK_OK) return status_report(status, &err);
    struct outgoing *o;
    status = encode_message(p->encoder, message, &plain, &o, &err);
    if (status == CRK_OK) {
        o->mode = mode;
        o->sent = sent;
        o->context = context;
        status = begin(p, message, o, &err);
        if (status != CRK_OK) outgoing_free(o);
    }
    producer_leave(p);
    return status_report(status, &err);
}

crk_status crk_producer_send_async(crk_producer *producer, const crk_message *message,
                                   crk_sent_fn *sent, void *context) {
    return send_buffered(producer, message, SEND_ASYNC, sent, context);
}

crk_status crk_producer_send_oneway(crk_producer *producer, const crk_message *message) {
    return send_buffered(producer, message, SEND_ONEWAY, NULL, NULL);
}
