#include "client/producer/outgoing.h"

#include <stdlib.h>

struct outgoing *outgoing_new(size_t text_size, uint8_t **room) {
    struct outgoing *o = mem_resize(NULL, 1, sizeof *o + text_size);
    *o = (struct outgoing){.size = sizeof *o + text_size};
    list_init(&o->parked);
    *room = (uint8_t *)(o + 1);
    return o;
}

void outgoing_free(struct outgoing *o) {
    topic_route_release(o->tried.route);
    topic_route_release(o->stored.route);
    free(o->recall_handle);
    free(o->failure);
    free(o);
}

void place_set(struct place *place, const struct topic_route *route,
               const struct route_queue *queue) {
    const struct topic_route *before = place->route;
    *place = (struct place){topic_route_keep(route), queue};
    topic_route_release(before);
}

void outgoing_set_failure(struct outgoing *o, const crk_error *err) {
    free(o->failure);
    o->failure = err != NULL ? memcpy(mem_alloc(sizeof *err), err, sizeof *err) : NULL;
}

int outgoing_read_reply(struct outgoing *o, const struct frame *reply, crk_error *err) {
    struct send_result result;
    int status = send_result_read(reply, &result, err);
    if (status != CRK_OK) return status;
    place_set(&o->stored, o->tried.route, o->tried.queue);
    o->durability = receipt_durability_of(result.status);
    o->queue_id = result.queue_id;
    o->queue_offset = result.queue_offset;
    struct host host;
    if (o->mode != SEND_BLOCKING || !message_id_parse(result.offset_id, &host, &o->log_offset))
        o->log_offset = -1;
    struct slice handle = frame_field(reply, "recallHandle");
    free(o->recall_handle);
    o->recall_handle = handle.size > 0 ? slice_dup(handle) : NULL;
    return CRK_OK;
}

crk_receipt outgoing_receipt(const struct outgoing *o) {
    return (crk_receipt){
        .durability = o->durability,
        .id = o->id,
        .queue = {o->user_topic, o->stored.queue->broker->name, o->queue_id},
        .offset = o->queue_offset,
        .recall_handle = o->recall_handle,
    };
}
