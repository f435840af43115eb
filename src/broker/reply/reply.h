/* reply.h: request-reply. A request is an ordinary message; its consumer's answer is handed
 * straight to the producer that asked, and the consumer is told whether that worked.
 * Thread: any loop. */
#ifndef CROCKET_BROKER_REPLY_REPLY_H
#define CROCKET_BROKER_REPLY_REPLY_H

#include "common/net/request.h"

struct broker_config;
struct clients;
struct replies;
struct send;

struct replies *replies_create(const struct broker_config *config, struct loops *loops,
                               struct send *send, struct clients *clients);
void replies_free(struct replies *replies); /* After loops_free. */

request_handler replies_handle; /* REQ_SEND_REPLY_MESSAGE, REQ_SEND_REPLY_MESSAGE_V2 */

#endif
