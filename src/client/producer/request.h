/* request.h: a producer's requests that await their replies, which brokers push to it. */
#ifndef CROCKET_CLIENT_PRODUCER_REQUEST_H
#define CROCKET_CLIENT_PRODUCER_REQUEST_H

#include "common/net/request.h"

struct requests;

struct requests *requests_new(void);
/* Any thread. Fails the requests that wait, and all later ones, with CRK_ECLOSED. */
void requests_close(struct requests *r);
void requests_free(struct requests *r); /* Once nothing else can use it. Takes NULL too. */

/* Loop. Handles REQ_PUSH_REPLY_MESSAGE_TO_CLIENT, as a request_handler. */
int requests_take_reply(struct requests *r, struct request *request, crk_error *err);

#endif
