/* masters.h: for a command that acts on one broker (-b) or on every master of a cluster (-c). */
#ifndef CROCKET_MQADMIN_MASTERS_H
#define CROCKET_MQADMIN_MASTERS_H

#include "command.h"

#define MASTERS_FLAGS                                                                              \
    {'b', "brokerAddr", FLAG_TEXT, "One broker, as host:port.", .instead_of = 'c'}, {              \
        'c', "clusterName", FLAG_TEXT, .help = "Every master of this cluster."                     \
    }

typedef int master_visitor(struct remoting *r, const char *address, void *context, crk_error *err);

/* Goes on after a failure, which it prints, and fails in the end if any visit did. */
int masters_visit(const struct invocation *in, master_visitor *visit, void *context,
                  crk_error *err);
int masters_visit_cluster(struct remoting *r, const char *name, master_visitor *visit,
                          void *context, crk_error *err);

#endif
