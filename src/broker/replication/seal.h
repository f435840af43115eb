/* seal.h: encrypts the few secrets that cross a link, with AES-256-GCM under a key that only that
 * link's handshake gives. They go one way, and open only in the order in which they were sealed.
 * Thread: the link's. */
#ifndef CROCKET_BROKER_REPLICATION_SEAL_H
#define CROCKET_BROKER_REPLICATION_SEAL_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum { SEAL_KEY_SIZE = 32, SEAL_TAG_SIZE = 16 };

struct seal {
    bool keyed;
    uint8_t key[SEAL_KEY_SIZE];
    uint64_t count; /* Of messages so far. */
};

/* Both append to `out`, and need a key. `label` is not hidden, but can't be altered either. */
int seal_close(struct seal *seal, int64_t label, struct slice plain, struct buf *out,
               crk_error *err);
/* CRK_EPROTO, with nothing appended, unless it is the next message under this key, unchanged. */
int seal_open(struct seal *seal, int64_t label, struct slice sealed, struct buf *out,
              crk_error *err);
void seal_wipe(struct seal *seal);

#endif
