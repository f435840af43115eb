/* conflict.h: whether the consumers of a group disagree on what they subscribe to, and how.
 * Changes nothing, and takes no lock. */
#ifndef CROCKET_BROKER_CLIENTS_CONFLICT_H
#define CROCKET_BROKER_CLIENTS_CONFLICT_H

#include "broker/clients/membership.h"

/* Whether a newcomer's claim conflicts with the group, which may be NULL. If so, `conflict` says
 * how, with the code RESULT_NO_PERMISSION. */
bool conflict_find(const struct member_group *group, struct slice client_id,
                   const struct consumer_claim *claim, crk_error *conflict);

/* Appends how two members' subscriptions differ, or nothing if all agree. */
void conflict_describe(const struct member_group *group, struct buf *out);

#endif
