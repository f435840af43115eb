/* registration.h: keeps this broker and its topics known to every NameServer, each on its own, so
 * that one that is down or slow delays no other. A slave's role learns its master from the
 * replies. The work is done on loop 0.
 * Thread: the one that made the loops, unless a function says otherwise. */
#ifndef CROCKET_BROKER_REGISTRATION_REGISTRATION_H
#define CROCKET_BROKER_REGISTRATION_REGISTRATION_H

#include "common/net/request.h"

struct broker_config;
struct identity;
struct registration;
struct role;
struct topics;

/* The longest that start, stop and an admin's reply wait for a NameServer that does not answer. */
enum { REGISTRATION_WAIT_MS = 3000, REGISTRATION_REPLY_WAIT_MS = 2000 };

struct registration *registration_create(const struct broker_config *config, struct loops *loops,
                                         const struct identity *identity, struct topics *topics,
                                         struct role *role);
/* While the loops run. Returns once each NameServer has every topic, or has failed. */
void registration_start(struct registration *registration);
/* While the loops run, after the broker id has changed. Waits for no NameServer. */
void registration_renew(struct registration *registration);
/* While the loops run. Unregisters, and returns once each NameServer has answered or failed. */
void registration_stop(struct registration *registration);
void registration_free(struct registration *registration); /* After loops_free. Takes NULL too. */

/* Any thread. A topic_announcer: replies RESULT_OK once each NameServer has the topics as they are
 * now, or has failed. */
bool registration_announce(void *registration, const struct reply_to *reply_to);

/* Any thread but a loop's, while the loops run. False if there are NameServers, and none has this
 * broker. */
bool registration_is_known(struct registration *registration);

#endif
