/* status.h: from the errors that the library has inside to the ones that it shows.
 * Thread: any.
 *     crk_error err;
 *     return status_report(do_something(&err), &err); */
#ifndef CROCKET_CLIENT_CORE_STATUS_H
#define CROCKET_CLIENT_CORE_STATUS_H

#include <crocket/crocket.h>

#include "common/base/error.h"

/* Codes for a crk_error that only the library has. */
enum {
    CRK_ECLOSED = -100,  /* CRK_ERR_CLOSED */
    CRK_ENOROUTE = -101, /* CRK_ERR_NO_ROUTE */
    CRK_EFULL = -102,    /* CRK_ERR_BUFFER_FULL */
};

/* `code` is a crk_error's: one of ours, or a broker's result. */
crk_status status_of(int code);
/* The same, and unless `code` is CRK_OK, makes `err` this thread's crk_last_error. */
crk_status status_report(int code, const crk_error *err);
/* Likewise for a caller's mistake: returns CRK_ERR_INVALID. */
crk_status status_invalid(const char *format, ...) CRK_PRINTF(1, 2);

#endif
