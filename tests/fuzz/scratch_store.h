/* scratch_store.h: a small real store in memory, for the targets that need one. Any file call that
 * would leave its directory fails an assertion before it is made. */
#ifndef CROCKET_TESTS_FUZZ_SCRATCH_STORE_H
#define CROCKET_TESTS_FUZZ_SCRATCH_STORE_H

#include "common/base/buf.h"
#include "store/store.h"

enum { SCRATCH_SEGMENT_SIZE = 1024, SCRATCH_QUEUES = 2 };

#define SCRATCH_TOPIC "orders"

/* Empties the directory, and returns the options for a store in it. */
struct store_options scratch_reset(void);
/* Appends metadata and `count` messages, which take a segment for every six or so. */
void scratch_fill(struct store *store, int count);
/* Where the message went, or -1 if the store refused it. */
int64_t scratch_append(struct store *store, int32_t queue, struct slice body);
/* Asserts that whatever the store serves is intact and in its place. */
void scratch_check(struct store *store);
/* Mends the checksums of every record in `bytes` that has ours. */
void scratch_reseal(uint8_t *bytes, size_t size);

#endif
