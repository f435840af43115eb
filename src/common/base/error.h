/* error.h: a failure is a code and a cause that a user can read.
 * Contract: a function that takes `crk_error *` returns CRK_OK, or fills it and returns its code.
 * Request handlers use the same shape with RocketMQ's result codes, which are all positive. */
#ifndef CROCKET_COMMON_BASE_ERROR_H
#define CROCKET_COMMON_BASE_ERROR_H

#include "common/base/core.h"

#define CRK_OK 0 /* Spelt as in the library's public header, so that a file can include both. */

enum {
    CRK_EINVAL = -1,    /* A bad argument, setting or name. */
    CRK_EPROTO = -2,    /* Bytes that break the wire format. */
    CRK_EIO = -3,       /* A file call failed. */
    CRK_ENOSPC = -4,    /* The disk, or the store's share of it, is full. */
    CRK_ECORRUPT = -5,  /* Stored bytes are damaged. */
    CRK_ENOTFOUND = -6, /* No such file, topic or record. */
    CRK_ELIMIT = -7,    /* A stated limit was passed. */
    CRK_EBUSY = -8,     /* Try again later. */
    CRK_ENET = -9,      /* Cannot resolve, listen or connect, or the connection closed. */
    CRK_ETIMEOUT = -10,
    CRK_ENOTSUP = -11,
    CRK_EREADONLY = -12, /* The store is a copy of another, and takes no writes. */
};

typedef struct crk_error {
    int code;
    char message[508]; /* Cut short if need be. */
} crk_error;

void error_set(crk_error *err, int code, const char *format, ...) CRK_PRINTF(3, 4);

/* Fills `err` and yields `code`, which is evaluated twice. A macro, so that analysers see that
 * the result is a failure. */
#define crk_fail(err, code, ...) (error_set((err), (code), __VA_ARGS__), (code))

/* Puts "context: " before the cause, and returns the code. */
int error_wrap(crk_error *err, const char *format, ...) CRK_PRINTF(2, 3);

#endif
