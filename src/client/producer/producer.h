/* producer.h: a producer, as the parts that build on its sends see it.
 * A send is encoded on its caller's thread (outgoing.h), counted in the outbox (outbox.h), and
 * carried to a broker by the loop (courier.h).
 * Thread: any but the loop. The fields do not change between opening and closing. */
#ifndef CROCKET_CLIENT_PRODUCER_PRODUCER_H
#define CROCKET_CLIENT_PRODUCER_PRODUCER_H

#include "client/core/message.h"
#include "client/core/options.h"
#include "client/core/receipt.h"
#include "client/core/session.h"
#include "common/net/address.h"

struct crk_producer {
    struct session *session;
    crk_options *options;
    struct tracer *tracer; /* NULL unless it traces. */
    struct encoder *encoder;
    struct outbox *outbox;
    struct courier *courier;
    struct requests *requests;
    struct checks *checks; /* NULL unless it is transactional. */
};

/* Around each public call that blocks, so that closing frees nothing under it. Calls may nest.
 * Entering fails with CRK_EINVAL for a NULL producer, and with CRK_ECLOSED once it is closing. */
int producer_enter(crk_producer *p, crk_error *err);
void producer_leave(crk_producer *p);

/* How a send differs from a plain one. Zeroed, it does not. */
struct send_extras {
    struct slice properties; /* Made with properties_add. They follow the message's own. */
    struct slice id;         /* From encoder_next_id, in place of a new one. */
    int32_t sys_flag;
    uint64_t timeout_ms; /* In place of sendMsgTimeout. */
};

/* Where a message was stored. */
struct stored {
    crk_receipt *receipt; /* The caller frees it. Its id is new, whatever the message had. */
    char address[ADDRESS_TEXT_SIZE];
    int64_t log_offset; /* -1 if the broker's id for the message does not tell. */
};

/* As crk_producer_send, between producer_enter and producer_leave. `stored` may be NULL. A message
 * whose MSG_TYPE is "reply" goes as a reply. */
int producer_send(crk_producer *p, const crk_message *message, const struct send_extras *extras,
                  struct stored *stored, crk_error *err);

#endif
