/* history.h: the latest samples of rates and lag, of the cluster and of each group, in memory.
 * Reads no clock. Thread: any. */
#ifndef CROCKET_CONSOLE_HISTORY_H
#define CROCKET_CONSOLE_HISTORY_H

#include "common/base/error.h"
#include "common/protocol/json_writer.h"

enum { HISTORY_SAMPLES = 720, HISTORY_GROUPS_MAX = 4096 };

/* In these, a figure that could not be had is negative. */
struct group_sample {
    char *name;
    int64_t lag, members;
    double tps;
};

struct sample {
    int64_t time_ms, lag;
    double in_tps, out_tps;
    int64_t brokers;
    struct group_sample *groups; /* Up to HISTORY_GROUPS_MAX. */
    size_t group_count;
    crk_error problem; /* The first failure, unless its code is CRK_OK. */
};

struct history;

struct history *history_create(void);
void history_free(struct history *history); /* Takes NULL too. */
/* Takes over what the sample points to. Forgets the groups that a faultless sample lacks. */
void history_add(struct history *history, const struct sample *sample);

/* These add members to the open object. */
/* "samples": [{time, inTps, outTps, lag}] */
void history_write_cluster(struct history *history, struct json_writer *w);
/* "samples": [{time, outTps, lag}] */
void history_write_group(struct history *history, struct slice group, struct json_writer *w);
/* "time", "brokers", "groups": [{group, members, consumeTps, lag}] and any "warning" */
void history_write_latest(struct history *history, struct json_writer *w);

#endif
