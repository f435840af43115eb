/* link.h: the registration with one NameServer. It goes in rounds, of one call at a time: all
 * topics on a new connection and every period, and otherwise those that have changed. Changes that
 * come during a round share the next one.
 * Thread: its loop. */
#ifndef CROCKET_BROKER_REGISTRATION_LINK_H
#define CROCKET_BROKER_REGISTRATION_LINK_H

#include "broker/registration/messages.h"
#include "common/net/peer.h"

struct link;

/* Begins to register. `progress` is called whenever link_is_busy may have turned false, and must
 * not free the link. */
struct link *link_create(struct loop *loop, const struct address *address,
                         const struct registrant *self, void (*progress)(void *context),
                         void *context);
void link_free(struct link *link);

void link_topics_changed(struct link *link);
void link_renew(struct link *link);      /* Registers anew, with all topics. */
void link_unregister(struct link *link); /* The link does nothing more afterwards. */

/* Whether waiting may help: the NameServer has not failed, and is yet to confirm the first
 * `changes` changes of the topics' catalog, or the unregistration. */
bool link_is_busy(const struct link *link, uint64_t changes);
bool link_is_registered(const struct link *link); /* Whether the NameServer has this broker now. */

#endif
