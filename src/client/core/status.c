#include "client/core/status.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/utf8.h"
#include "common/protocol/codes.h"

static const struct {
    const char *name;
    bool retriable;
} statuses[] = {
    [CRK_OK] = {"CRK_OK", false},
    [CRK_ERR_INVALID] = {"CRK_ERR_INVALID", false},
    [CRK_ERR_NO_ROUTE] = {"CRK_ERR_NO_ROUTE", true},
    [CRK_ERR_NETWORK] = {"CRK_ERR_NETWORK", true},
    [CRK_ERR_TIMEOUT] = {"CRK_ERR_TIMEOUT", true},
    [CRK_ERR_BUSY] = {"CRK_ERR_BUSY", true},
    [CRK_ERR_BUFFER_FULL] = {"CRK_ERR_BUFFER_FULL", true},
    [CRK_ERR_REFUSED] = {"CRK_ERR_REFUSED", false},
    [CRK_ERR_DENIED] = {"CRK_ERR_DENIED", false},
    [CRK_ERR_PROTOCOL] = {"CRK_ERR_PROTOCOL", false},
    [CRK_ERR_CLOSED] = {"CRK_ERR_CLOSED", false},
    [CRK_ERR_IO] = {"CRK_ERR_IO", false},
};

static _Thread_local char last_error[sizeof((crk_error *)NULL)->message];

static crk_status status_of_result(int result) {
    switch (result) {
    case RESULT_TOPIC_NOT_EXIST: return CRK_ERR_NO_ROUTE;
    case RESULT_NO_PERMISSION: return CRK_ERR_DENIED;
    case RESULT_SUBSCRIPTION_PARSE_FAILED: return CRK_ERR_INVALID;
    case RESULT_SYSTEM_ERROR: /* Apache's word for a full page cache or disk, among much else. */
    case RESULT_SYSTEM_BUSY:
    case RESULT_SERVICE_NOT_AVAILABLE:
    case RESULT_FLUSH_DISK_TIMEOUT:
    case RESULT_FLUSH_SLAVE_TIMEOUT:
    case RESULT_SLAVE_NOT_AVAILABLE:
    case RESULT_SUBSCRIPTION_NOT_EXIST: /* These two last until the next heartbeat. */
    case RESULT_SUBSCRIPTION_NOT_LATEST:
    case RESULT_POLLING_FULL:
    case RESULT_GO_AWAY:
    case RESULT_FLOW_CONTROL: return CRK_ERR_BUSY;
    default: return CRK_ERR_REFUSED;
    }
}

crk_status status_of(int code) {
    switch (code) {
    case CRK_OK: return CRK_OK;
    case CRK_EINVAL:
    case CRK_ENOTFOUND: return CRK_ERR_INVALID;
    case CRK_EPROTO:
    case CRK_ECORRUPT: return CRK_ERR_PROTOCOL;
    case CRK_EIO:
    case CRK_ENOSPC: return CRK_ERR_IO;
    case CRK_ELIMIT: /* Too many calls are under way on one connection. */
    case CRK_EBUSY: return CRK_ERR_BUSY;
    case CRK_ENET: return CRK_ERR_NETWORK;
    case CRK_ETIMEOUT: return CRK_ERR_TIMEOUT;
    case CRK_ECLOSED: return CRK_ERR_CLOSED;
    case CRK_ENOROUTE: return CRK_ERR_NO_ROUTE;
    case CRK_EFULL: return CRK_ERR_BUFFER_FULL;
    default: return status_of_result(code);
    }
}

/* A cause may quote a server's bytes, and may have been cut in the middle of a character. */
static void set_last_error(const char *cause) {
    uint8_t *end = (uint8_t *)last_error;
    for (struct slice rest = slice_text(cause); rest.size > 0;) {
        uint32_t code_point = utf8_take(&rest);
        end = utf8_put(end, code_point != UTF8_REPLACEMENT ? code_point : '?');
    }
    *end = '\0';
}

crk_status status_report(int code, const crk_error *err) {
    if (code != CRK_OK) set_last_error(err->message);
    return status_of(code);
}

crk_status status_invalid(const char *format, ...) {
    crk_error err; /* An argument may be the last error itself. */
    va_list args;
    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    return status_report(CRK_EINVAL, &err);
}

const char *crk_last_error(void) {
    return last_error;
}

static bool is_known(crk_status status) {
    return status >= 0 && (size_t)status < ARRAY_SIZE(statuses);
}

bool crk_is_retriable(crk_status status) {
    return is_known(status) && statuses[status].retriable;
}

const char *crk_status_name(crk_status status) {
    return is_known(status) ? statuses[status].name : "CRK_ERR_UNKNOWN";
}

const char *crk_version(void) {
    return CROCKET_VERSION;
}
