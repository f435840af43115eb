/* shared.h: what the commands about users, policies and accounts have in common. */
#ifndef CROCKET_MQADMIN_ACCESS_SHARED_H
#define CROCKET_MQADMIN_ACCESS_SHARED_H

#include "../command.h"
#include "admin/document.h"

#define MEMBERS_FLAGS                                                                              \
    {'b', "brokerAddr", FLAG_TEXT, "One broker, as host:port.", .instead_of = 'c'}, {              \
        'c', "clusterName", FLAG_TEXT, .help = "Every master and slave of this cluster."           \
    }

#define FIRST_MASTER_FLAGS                                                                         \
    {'b', "brokerAddr", FLAG_TEXT, "One broker, as host:port.", .instead_of = 'c'}, {              \
        'c', "clusterName", FLAG_TEXT, .help = "The first master of this cluster that has any."    \
    }

/* Sends `call` to the brokers of MEMBERS_FLAGS, and prints "<done> <address> success." for each.
 * Slaves are included because Apache's keep users of their own. */
int access_change(const struct invocation *in, const struct call *call, const char *done,
                  crk_error *err);

/* Users or policies: a reply holds one, a list of them, or no body for none. */
struct entries {
    struct document document;
    const struct json *first; /* Follow `next`. */
    char address[ADDRESS_TEXT_SIZE];
};

/* Both leave `found` for document_free, even after a failure. */
int entries_fetch(struct remoting *r, const char *address, const struct call *call,
                  struct entries *found, crk_error *err);
/* From the broker that FIRST_MASTER_FLAGS choose. */
int entries_find(const struct invocation *in, const struct call *call, struct entries *found,
                 crk_error *err);

/* The value of flag `letter`, or the first line of the file that `file_flag` names; empty for
 * neither. The caller frees `secret`. */
int secret_read(const struct invocation *in, char letter, const char *file_flag, struct buf *secret,
                crk_error *err);

/* A value as Java prints it, such as "[Pub, Sub]", or `absent`. Valid until `room` changes. */
const char *cell_text(struct buf *room, const struct json *value, const char *absent);

#endif
