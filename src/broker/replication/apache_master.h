/* apache_master.h: what a slave asks an Apache master over its RPC port. Its replication stream
 * says nothing but offsets and bytes, so everything that Crocket's handshake settles is asked here.
 * Thread: any but a loop: every call blocks. */
#ifndef CROCKET_BROKER_REPLICATION_APACHE_MASTER_H
#define CROCKET_BROKER_REPLICATION_APACHE_MASTER_H

#include "broker/replication/rpc.h"
#include "store/feed.h"

struct broker_config;

/* Set the first two, and zero the rest. */
struct apache_master {
    const char *address;
    struct bell *bell;      /* Calls fail once it is cancelled. */
    struct link connection; /* Kept between calls, since Apache logs every connection. */
};

void apache_master_hang_up(struct apache_master *master);

/* A request without fields. A refusal fails with its result, which is positive. On CRK_OK the
 * caller frees `*reply` with free(); otherwise it is NULL. */
int apache_master_ask(struct apache_master *master, int32_t code, struct frame **reply,
                      crk_error *err);

/* CRK_EINVAL, naming the setting, unless a slave with `config` can copy its log. */
int apache_master_check(struct apache_master *master, const struct broker_config *config,
                        crk_error *err);

struct log_range {
    int64_t min, end;
};

int apache_master_range(struct apache_master *master, struct log_range *range, crk_error *err);

/* Whether its log, which covers `range`, has the record of `store` that `probe` names. */
int apache_master_compare(struct apache_master *master, struct log_range range, struct store *store,
                          const struct log_probe *probe, enum probe_verdict *verdict,
                          crk_error *err);

#endif
