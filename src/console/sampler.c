#include "console/sampler.h"

#include <stdlib.h>

#include "admin/clusters.h"
#include "admin/connections.h"
#include "admin/groups.h"
#include "admin/progress.h"
#include "common/base/clock.h"

/* Rounds begin this close and draw apart, so that a fresh cluster soon has charts. */
enum { FIRST_INTERVAL_MS = 250 };

struct sampler {
    struct remoting *remoting;
    struct history *history;
    struct chore *chore;
    uint64_t interval_ms;
};

static void note_problem(struct sample *sample, const crk_error *err) {
    if (sample->problem.code == CRK_OK) sample->problem = *err;
}

/* Returns whether its first member, which is the master if it has one, answered. */
static bool sample_broker(struct remoting *r, const struct route_broker *broker,
                          struct sample *sample) {
    bool first_answered = false;
    for (size_t i = 0; i < broker->member_count; i++) {
        struct document status;
        crk_error err;
        if (clusters_fetch_status(r, broker->members[i].address, &status, &err) != CRK_OK) {
            error_wrap(&err, "broker %s", broker->name);
            note_problem(sample, &err);
            continue;
        }
        if (broker->members[i].id == BROKER_ID_MASTER)
            sample->in_tps = MAX(sample->in_tps, 0) + status_number(&status, "putTps");
        sample->out_tps = MAX(sample->out_tps, 0) + status_number(&status, "getTransferedTps");
        first_answered |= i == 0;
        document_free(&status);
    }
    return first_answered;
}

/* Drops the brokers that don't answer, each of which would cost a time-out for every group. */
static void sample_brokers(struct remoting *r, struct route *brokers, struct sample *sample) {
    size_t kept = 0;
    for (size_t i = 0; i < brokers->broker_count; i++) {
        sample->brokers += (int64_t)brokers->brokers[i].member_count;
        if (sample_broker(r, &brokers->brokers[i], sample))
            brokers->brokers[kept++] = brokers->brokers[i];
        else
            route_broker_free(&brokers->brokers[i]);
    }
    brokers->broker_count = kept;
}

static int sample_group(struct remoting *r, const struct route *brokers, struct group_sample *group,
                        crk_error *err) {
    struct group_progress progress = {0};
    struct group_connections connections = {0};
    struct slice name = slice_text(group->name);
    int status = admin_progress_fetch(r, brokers, name, SLICE_NONE, &progress, err);
    if (status == CRK_OK) {
        group->lag = progress.lag;
        group->tps = progress.consume_tps;
        status = admin_consumers_find(r, brokers, name, &connections, err);
    }
    if (status == RESULT_CONSUMER_NOT_ONLINE) status = CRK_OK;
    if (status == CRK_OK) group->members = (int64_t)connections.count;
    group_connections_free(&connections);
    group_progress_free(&progress);
    return status;
}

static void sample_groups(struct remoting *r, const struct route *brokers,
                          const struct names *names, struct sample *sample) {
    crk_error err = {0};
    sample->group_count = MIN(names->count, HISTORY_GROUPS_MAX);
    sample->groups = mem_resize(NULL, sample->group_count + 1, sizeof *sample->groups);
    sample->lag = 0;
    for (size_t i = 0; i < sample->group_count; i++) {
        struct group_sample *group = &sample->groups[i];
        *group = (struct group_sample){mem_strdup(names->items[i]), -1, -1, -1};
        if (err.code != CRK_ETIMEOUT && sample_group(r, brokers, group, &err) != CRK_OK)
            note_problem(sample, &err);
        sample->lag += MAX(group->lag, 0);
    }
    if (sample->problem.code == CRK_OK && names->count > HISTORY_GROUPS_MAX)
        error_set(&sample->problem, CRK_ELIMIT, "only the first %d of %zu groups are sampled",
                  HISTORY_GROUPS_MAX, names->count);
}

static void take_sample(struct remoting *r, struct sample *sample) {
    struct route brokers;
    struct names groups = {0};
    crk_error err;
    if (clusters_fetch_brokers(r, NULL, &brokers, &err) != CRK_OK) note_problem(sample, &err);
    sample_brokers(r, &brokers, sample);
    if (brokers.broker_count > 0) {
        if (admin_group_list(r, &brokers, &groups, &err) != CRK_OK) note_problem(sample, &err);
        sample_groups(r, &brokers, &groups, sample);
    }
    names_free(&groups);
    route_free(&brokers);
}

static uint64_t run_round(void *context) {
    struct sampler *sampler = context;
    uint64_t began_ms = clock_monotonic_ms();
    struct sample sample = {.time_ms = clock_wall_ms(), .lag = -1, .in_tps = -1, .out_tps = -1};
    take_sample(sampler->remoting, &sample);
    history_add(sampler->history, &sample);

    uint64_t rest_ms = (clock_monotonic_ms() - began_ms) * SAMPLE_REST_FACTOR;
    uint64_t interval_ms = sampler->interval_ms;
    sampler->interval_ms = MIN(interval_ms * 2, SAMPLE_INTERVAL_MS);
    return MAX(interval_ms, MIN(rest_ms, SAMPLE_REST_MAX_MS));
}

struct sampler *sampler_start(struct remoting *r, struct history *history) {
    struct sampler *sampler = mem_alloc(sizeof *sampler);
    *sampler = (struct sampler){r, history, .interval_ms = FIRST_INTERVAL_MS};
    sampler->chore = chore_start("console-sampler", run_round, sampler);
    sampler_hurry(sampler);
    return sampler;
}

void sampler_hurry(struct sampler *sampler) {
    chore_request(sampler->chore, 0);
}

void sampler_stop(struct sampler *sampler) {
    if (sampler == NULL) return;
    chore_free(sampler->chore);
    free(sampler);
}
