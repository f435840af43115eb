/* logins.h: the password, and the browsers that have given it. Reads no clock. Thread: any. */
#ifndef CROCKET_CONSOLE_LOGINS_H
#define CROCKET_CONSOLE_LOGINS_H

#include "common/base/error.h"
#include "common/base/slice.h"

enum {
    LOGINS_MAX = 256, /* One more ends the oldest. */
    LOGIN_LIFETIME_S = 12 * 60 * 60,
    LOGIN_TOKEN_SIZE = 64,
    /* Wrong passwords, from anyone: this many at once, and then one in each interval. */
    LOGIN_FAILURE_BURST = 5,
    LOGIN_FAILURE_INTERVAL_S = 10,
};

struct logins;

struct logins *logins_create(const char *password); /* With an empty one, everybody is admitted. */
void logins_free(struct logins *logins);            /* Takes NULL too. */
bool logins_need_password(const struct logins *logins);

/* CRK_EINVAL for a wrong password. CRK_EBUSY, whatever the password, after too many of those. */
int logins_open(struct logins *logins, struct slice password, uint64_t now_ms,
                char token[LOGIN_TOKEN_SIZE + 1], crk_error *err);
bool logins_admit(struct logins *logins, struct slice token, uint64_t now_ms);
void logins_close(struct logins *logins, struct slice token);

#endif
