/* peek.h: the requests that look at what a group could pop, and take nothing. Their service is the
 * `struct pops`.
 * Thread: any loop. */
#ifndef CROCKET_BROKER_POP_PEEK_H
#define CROCKET_BROKER_POP_PEEK_H

#include "broker/pop/sources.h"

struct pop;

request_handler pops_handle_peek;         /* 200052 */
request_handler pops_handle_notification; /* 200054 */
request_handler pops_handle_polling_info; /* 200055 */

/* Reads the fields that all three have. A group with no offset is shown the first message. */
struct pop_scope peek_scope_read(struct args *args);

/* The pop counts as waiting from the one call until the other. */
void polling_begin(struct pop *pop);
void polling_end(struct pop *pop);

#endif
