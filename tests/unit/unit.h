/* unit.h: cmocka, and what every unit test shares. */
#ifndef CROCKET_TESTS_UNIT_H
#define CROCKET_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/error.h"
#include "common/base/slice.h"

/* Defines a test that takes no fixture. */
#define TEST(name) static void name(void **state __attribute__((unused)))

void assert_slice_is(struct slice actual, const char *expected);
void assert_contains(const char *text, const char *part);
/* Fails with the error's message unless `status` is CRK_OK. */
void assert_ok(int status, const crk_error *err);

/* A repeatable generator for property tests. Any value is a good seed. */
uint64_t unit_random(uint64_t *seed);
size_t unit_random_below(uint64_t *seed, size_t bound);
/* A copy of `text`, which is not empty, with a few bytes changed and sometimes its end cut off. It
 * is a block of exactly `*size` bytes, so that a sanitizer sees any overrun. The caller frees it.
 */
uint8_t *unit_mutate(uint64_t *seed, struct slice text, size_t *size);

#endif
