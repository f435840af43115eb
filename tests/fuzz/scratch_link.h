/* scratch_link.h: a link whose peer has sent an input, and has then closed its end. */
#ifndef CROCKET_TESTS_FUZZ_SCRATCH_LINK_H
#define CROCKET_TESTS_FUZZ_SCRATCH_LINK_H

#include "broker/replication/link.h"

/* Mends the checksums of the frames in `bytes`, after passing each bulk to `mend`, if not NULL. */
void scratch_mend_frames(uint8_t *bytes, size_t size, void (*mend)(uint8_t *bulk, size_t size));
/* Sends at most 64 KiB. Returns the peer's socket, for the caller to close after the link. */
int scratch_link(struct link *link, struct slice input);

#endif
