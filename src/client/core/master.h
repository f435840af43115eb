/* master.h: a call that only one broker can answer, and only its master. */
#ifndef CROCKET_CLIENT_CORE_MASTER_H
#define CROCKET_CLIENT_CORE_MASTER_H

#include "client/core/session.h"

/* Blocking. As remoting_ask, of the master that the topic's route gives for `broker_name`. After a
 * failure the route is fetched again, and if it names another master, that one is asked. The call
 * has a time-out, which holds for each of these steps. */
int master_ask(struct session *s, struct slice topic, struct slice broker_name,
               const struct call *call, struct frame **reply, crk_error *err);

#endif
