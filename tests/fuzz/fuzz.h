/* fuzz.h: what a fuzz target defines, and what all of them share. A property that fails is a
 * CRK_ASSERT. Thread: one. */
#ifndef CROCKET_TESTS_FUZZ_FUZZ_H
#define CROCKET_TESTS_FUZZ_FUZZ_H

#include <stdlib.h>

#include "common/base/buf.h"
#include "common/base/error.h"

/* Each target defines these two. Its corpus is what fuzz_seeds passes to fuzz_seed. Seeds are
 * made by our own encoders where there are any, so that they follow a change of format. */
void fuzz_seeds(void);
void fuzz_one(struct slice input);

void fuzz_seed(struct slice input);
void fuzz_seed_buf(struct buf *input); /* Frees it. */

/* A block of exactly that size, so that reading past it is caught. The caller frees it. */
uint8_t *fuzz_copy(struct slice bytes);
/* Whether `part` is empty or lies inside `whole`. */
bool fuzz_within(struct slice part, struct slice whole);
bool fuzz_is_utf8(struct slice text);
/* Whether `status` is CRK_OK. Asserts that a failure has filled `err` with a cause. */
bool fuzz_ok(int status, const crk_error *err);

/* libFuzzer's entry points, which replay.c calls too. With CROCKET_FUZZ_SEEDS set to a directory,
 * the first writes the seeds there. Otherwise it runs them. */
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
