/* message.h: checks on stored messages, for requests that find them by offset or read a topic.
 * Thread: any. A NULL permit allows everything. */
#ifndef CROCKET_BROKER_PERMISSIONS_MESSAGE_H
#define CROCKET_BROKER_PERMISSIONS_MESSAGE_H

#include "access/gate.h"

/* Checks the request's actions on the topic that the message was sent to, whatever topic the
 * request claims. */
int permit_check_message(const struct permit *permit, const struct record *record, crk_error *err);
/* Only an admin may read where the broker holds the messages of every topic. */
int permit_check_source(const struct permit *permit, struct slice topic, unsigned actions,
                        crk_error *err);

#endif
