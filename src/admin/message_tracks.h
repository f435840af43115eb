/* message_tracks.h: how far each group of its topic has got with a message, and handing a message
 * to one consumer. Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_MESSAGE_TRACKS_H
#define CROCKET_ADMIN_MESSAGE_TRACKS_H

#include "admin/document.h"
#include "admin/message_search.h"

struct message_track {
    char *group;
    /* Static. As in Apache: CONSUMED, CONSUMED_BUT_FILTERED, NOT_CONSUME_YET, PULL, NOT_ONLINE,
     * CONSUME_BROADCASTING or UNKNOWN. */
    const char *type;
    bool passed;   /* The group's offset is beyond the message, whether or not it is online. */
    char *problem; /* Or NULL. */
};

struct message_tracks {
    struct message_track *items;
    size_t count;
};

/* `tracks` is empty after a failure. */
int admin_message_tracks(struct remoting *r, const struct found_message *message,
                         struct message_tracks *tracks, crk_error *err);
void message_tracks_free(struct message_tracks *tracks);
/* An array of {consumerGroup, trackType, offsetPassed, exceptionDesc (if any)}. */
void message_tracks_write_json(struct json_writer *w, const char *key,
                               const struct message_tracks *tracks);

/* Has a push consumer process the message now, whatever its offsets. `result` gets the client's
 * ConsumeMessageDirectlyResult. */
int admin_message_hand_to(struct remoting *r, const struct found_message *message,
                          struct slice group, struct slice client_id, struct document *result,
                          crk_error *err);

#endif
