#include "common/net/conn_limits.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "common/base/log.h"

enum { LEAST_SHARE_PARTS = 8 }; /* However few the descriptors, connections get one of these. */

#define SET_DEFAULT(kind, field, key, initial, ...) slice_to_i64(SLICE(initial), &limits->field);

void connection_limits_settle(struct connection_limits *limits, size_t kept) {
    bool configured = limits->connections_max != 0;
    if (!configured) {
        CONNECTION_SETTINGS(SET_DEFAULT)
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur > INT32_MAX) return;
    int64_t total = (int64_t)files.rlim_cur, spare = total - (int64_t)kept;
    int64_t room = MAX(spare, total / LEAST_SHARE_PARTS);
    if (room >= limits->connections_max) return;
    limits->connections_max = room;
    if (!configured) return;
    if (room > spare)
        log_warn("the limit of %" PRId64 " open files is too low: the server may need %zu itself, "
                 "and takes only %" PRId64 " connections",
                 total, kept, room);
    else
        log_info("the limit of %" PRId64 " open files leaves room for %" PRId64 " connections",
                 total, room);
}
