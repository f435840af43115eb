/* fixture.h: what the client's tests share. */
#ifndef CROCKET_TESTS_CLIENT_FIXTURE_H
#define CROCKET_TESTS_CLIENT_FIXTURE_H

#include "client/route.h"
#include "crocket/crocket.h"
#include "unit.h"

enum { MUTATION_ROUNDS = 5000 };

extern const struct route_queue fixture_queue; /* Queue 3 of broker-a. */

/* A copy with a few bytes changed and perhaps cut short, in a block of exactly its size so that a
 * sanitizer sees any overrun. The caller frees it. */
uint8_t *fixture_mutant(struct slice original, uint64_t *seed, size_t *size);

/* The call's fields as "key=value key=value". Valid until the next call. */
const char *fixture_fields(const struct call *call);

/* A public function blamed its caller, in words that contain `cause`. */
void assert_refused(crk_status status, const char *cause);

#endif
