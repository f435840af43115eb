/* script.h: one version of a filter script, and the verdicts that it has given lately. An update
 * makes a new one, so no verdict outlives its source. Reference-counted. Does no I/O.
 * Thread: any. */
#ifndef CROCKET_BROKER_SCRIPTS_SCRIPT_H
#define CROCKET_BROKER_SCRIPTS_SCRIPT_H

#include <stdatomic.h>

#include "broker/filter/sql/sql.h"

enum { SCRIPT_NAME_MAX = 64, SCRIPT_VERDICT_BITS = 15 };

struct script {
    struct slice name, source;
    int64_t updated_ms;
    /* Private: */
    atomic_size_t refs;
    _Atomic uint64_t verdicts[1 << SCRIPT_VERDICT_BITS];
    uint8_t text[];
};

/* CRK_EINVAL, with the rule. Whether the source is Lua, only mqfiltersrv can tell. */
int script_check_name(struct slice name, crk_error *err);
int script_check_source(struct slice source, crk_error *err);

struct script *script_create(struct slice name, struct slice source, int64_t updated_ms);
struct script *script_ref(struct script *script); /* Returns it. */
void script_unref(struct script *script);         /* Takes NULL too. */

/* On the record at `log_offset`: SQL_TRUE, SQL_FALSE, or SQL_PENDING if none is kept. */
enum sql_result script_verdict(const struct script *script, int64_t log_offset);
/* May displace the verdict on another record. */
void script_keep_verdict(struct script *script, int64_t log_offset, bool matches);

#endif
