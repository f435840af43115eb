/* brokers.h: choosing the brokers that a command asks. */
#ifndef CROCKET_MQADMIN_CONSUMERS_BROKERS_H
#define CROCKET_MQADMIN_CONSUMERS_BROKERS_H

#include "../masters.h"
#include "../output.h"
#include "admin/connections.h"

/* For a command that asks each broker many questions: those of `cluster`, or of all for NULL, that
 * answer at all. The others are noted in `failures`, and so cost only one time-out each. */
int brokers_answering(struct remoting *r, const char *cluster, struct route *brokers,
                      struct failures *failures, crk_error *err);

/* As masters_visit, but with the slaves, and with every cluster if neither -b nor -c is given. */
int members_visit(const struct invocation *in, master_visitor *visit, void *context,
                  crk_error *err);

/* The consumers of group -g, on broker -b or else on any. */
int consumers_of_flags(const struct invocation *in, struct group_connections *connections,
                       crk_error *err);

#endif
