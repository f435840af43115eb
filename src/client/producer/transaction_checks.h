/* transaction_checks.h: answering brokers that have had no verdict on a message, on a thread of its
 * own. A check that goes unanswered does no harm, since the broker asks again. */
#ifndef CROCKET_CLIENT_PRODUCER_TRANSACTION_CHECKS_H
#define CROCKET_CLIENT_PRODUCER_TRANSACTION_CHECKS_H

#include "client/core/options.h"
#include "client/core/session.h"

struct checks;
struct tracer;

/* Borrows its arguments. Leaves `*checks` alone if it fails, or the options have no checker. */
int checks_start(struct session *session, const crk_options *options, struct tracer *tracer,
                 struct checks **checks, crk_error *err);
/* Makes the producer known to all brokers, so checks may come from then on. This and the next
 * four take NULL too. */
void checks_invite(struct checks *c);
/* Not on the loop. Waits for a check under way, and answers no more. */
void checks_stop(struct checks *c);
void checks_free(struct checks *c); /* Once the loop has ended. */

bool checks_is_calling_back(const struct checks *c); /* Whether this is the checker's thread. */

/* Loop. Handles REQ_CHECK_TRANSACTION_STATE, as a request_handler. */
int checks_take(struct checks *c, struct request *request, crk_error *err);

/* Any thread. Checks of that message are passed over in between, because the checker could not tell
 * a transaction that is still running from one that has failed. */
void checks_hold(struct checks *c, struct slice id);
void checks_release(struct checks *c, struct slice id);

#endif
