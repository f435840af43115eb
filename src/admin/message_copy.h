/* message_copy.h: sending a stored message again, as if for the first time. The copy keeps its id,
 * body, keys, tag, flag, birth time and properties, except those that delayed or counted it.
 * Thread: any but the client's loop; every call blocks. */
#ifndef CROCKET_ADMIN_MESSAGE_COPY_H
#define CROCKET_ADMIN_MESSAGE_COPY_H

#include "admin/messages.h"

struct copy_target {
    struct slice producer_group, topic;
    const struct route_queue *queue;
    struct slice origin_topic; /* For RETRY_TOPIC, or empty to leave that out. */
    struct slice origin_group; /* Likewise, for ORIGIN_GROUP. */
};

int admin_copy_send(struct remoting *r, const struct record *record,
                    const struct copy_target *target, struct sent_message *sent, crk_error *err);
/* To any queue of its own topic, and so to every group. */
int admin_message_resend(struct remoting *r, const struct record *record, struct sent_message *sent,
                         crk_error *err);

#endif
