/* messages.h: what a broker tells a NameServer, and learns from it. Does no I/O.
 * Thread: any. */
#ifndef CROCKET_BROKER_REGISTRATION_MESSAGES_H
#define CROCKET_BROKER_REGISTRATION_MESSAGES_H

#include "broker/catalog/catalog.h"
#include "broker/config.h"
#include "broker/identity.h"
#include "broker/role.h"
#include "broker/topics/topics.h"

struct registrant {
    const struct broker_config *config;
    const struct identity *identity;
    struct topics *topics;
    struct role *role;
};

/* These complete a frame that has been begun. */

/* Lists the view's topics from `*next` on, as they are now, until the body reaches `size_max`, and
 * advances `*next`. */
void messages_register(struct frame_writer *w, const struct registrant *self,
                       const struct data_version *version, const struct catalog_view *view,
                       size_t *next, size_t size_max);
void messages_unregister(struct frame_writer *w, const struct registrant *self);

/* From the reply to a slave's registration. False if it names no master. */
bool messages_read_master(const struct frame *reply, struct master_addresses *master);

#endif
