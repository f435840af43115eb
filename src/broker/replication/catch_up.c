#include "broker/replication/catch_up.h"

#include <inttypes.h>
#include <stdlib.h>

#include "broker/identity.h"
#include "broker/replication/discovery.h"
#include "broker/replication/memo.h"
#include "broker/replication/sink.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/copy.h"

enum { SURVEY_PAUSE_MS = 100 };

struct recovery {
    struct sink_needs sink;
    struct members known;
    uint64_t deadline_ms;
    int64_t seen_end; /* The furthest that a slave has offered, even if it has since gone silent. */
};

/* What one round of asking has found. */
struct survey {
    struct members answered;
    char best[ADDRESS_TEXT_SIZE]; /* The replication port of the slave with most to give, if any. */
    int64_t best_end;
    crk_error silence; /* Why the last slave that did not answer did not. */
};

/* A slave of another lineage has metadata that must not replace this store's own. */
static bool has_more(const struct sink *sink) {
    struct store *store = sink->needs.store;
    const struct wire_verdict *v = &sink->verdict;
    return v->verdict == VERDICT_ACCEPTED && !v->writing && v->end > store_appended_offset(store) &&
           (store_is_empty(store) || v->lineage == store_lineage(store));
}

static int inspect(struct recovery *r, const char *address, struct survey *survey, crk_error *err) {
    struct node node;
    if (discovery_ask(address, NULL, &node, err) != CRK_OK) return err->code;
    if (node.kind != MASTER_CROCKET || node.diverged) return CRK_OK;
    struct sink sink;
    int status = sink_open(&sink, &r->sink, node.ha_address, INTENT_INSPECT, err);
    if (status == CRK_OK && sink.verdict.verdict == VERDICT_EXPIRED)
        status = crk_fail(err, CRK_ENOTFOUND, "its log begins after this one ends");
    if (status == CRK_OK && has_more(&sink) && sink.verdict.end > survey->best_end) {
        survey->best_end = sink.verdict.end;
        memcpy(survey->best, node.ha_address, sizeof survey->best);
    }
    sink_close(&sink);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "the slave %s", address);
}

static void take_survey(struct recovery *r, struct survey *survey) {
    *survey = (struct survey){.silence.message = "none is known"};
    discovery_list_slaves(r->sink.config, &r->known);
    for (size_t i = 0; i < r->known.count; i++) {
        const struct known_slave *slave = &r->known.at[i];
        if (inspect(r, slave->address, survey, &survey->silence) == CRK_OK)
            members_add(&survey->answered, slave->id, slice_text(slave->address));
    }
}

static int copy_to_end(struct sink *sink, crk_error *err) {
    if (!has_more(sink)) return crk_fail(err, CRK_EBUSY, "its log has changed");
    if (sink_begin(sink, err) != CRK_OK) return err->code;
    while (store_appended_offset(sink->needs.store) < sink->verdict.end && !daemon_is_stopping())
        if (sink_step(sink, err) != CRK_OK) return err->code;
    return CRK_OK;
}

/* The users come too, or a master that has lost its disk would take the slaves' away. No service
 * runs yet, so their file is opened just for this. */
static int copy_from(struct sink_needs needs, const char *ha_address, crk_error *err) {
    const struct broker_config *config = needs.config;
    struct access_config settings = {ACCESS_SETTINGS(ACCESS_SETTING_OF_CONFIG)};
    char *directory = mem_printf("%s/crocket", config->store_root);
    struct sink sink = {0};
    int status = access_open(&settings, directory, NULL, &needs.access, err);
    if (status == CRK_OK) status = sink_open(&sink, &needs, ha_address, INTENT_FETCH, err);
    if (status == CRK_OK) status = copy_to_end(&sink, err);
    sink_close(&sink);
    access_close(needs.access);
    free(directory);
    return status;
}

/* Returns whether the log has grown. */
static bool fetch(struct recovery *r, const char *ha_address) {
    int64_t before = store_appended_offset(r->sink.store);
    uint64_t began_ms = clock_monotonic_ms();
    crk_error err;
    int status = copy_from(r->sink, ha_address, &err);
    if (status != CRK_OK) log_warn("cannot fetch from %s: %s", ha_address, err.message);
    int64_t after = store_appended_offset(r->sink.store);
    if (after == before) return false;
    log_info("fetched the log from %" PRId64 " to %" PRId64 " from %s", before, after, ha_address);
    r->deadline_ms += clock_monotonic_ms() - began_ms;
    return true;
}

/* Any one slave may be the only one that has an acknowledged message, so all must answer. */
static bool is_conclusive(const struct recovery *r, const struct survey *survey) {
    return r->known.count > 0 && survey->answered.count == r->known.count;
}

static int recover(struct recovery *r, struct survey *survey, crk_error *err) {
    while (!daemon_is_stopping()) {
        take_survey(r, survey);
        bool lacking = survey->best[0] != '\0';
        r->seen_end = MAX(r->seen_end, survey->best_end);
        if (lacking && fetch(r, survey->best)) continue;
        if (!lacking && is_conclusive(r, survey)) return CRK_OK;
        if (clock_monotonic_ms() < r->deadline_ms) {
            bell_wait(NULL, -1, 0, SURVEY_PAUSE_MS);
            continue;
        }
        /* To go on would be to give up messages that are known to exist. */
        if (store_appended_offset(r->sink.store) < r->seen_end)
            return crk_fail(err, CRK_EIO,
                            "a slave has the log up to %" PRId64 ", which this master cannot fetch",
                            r->seen_end);
        log_warn("taking writes without having heard from every slave (%s); what only such a slave "
                 "holds will make it diverge",
                 survey->silence.message);
        return CRK_OK;
    }
    return crk_fail(err, CRK_EBUSY, "stopped before the slaves were heard; the next start goes on");
}

bool catch_up_is_unfinished(const struct broker_config *config) {
    return memo_exists(config->store_root, MEMO_FETCHING);
}

static bool has_reason(const struct broker_config *config, struct store *store,
                       struct members *known) {
    if (config->broker_role == BROKER_SLAVE) return false;
    if (catch_up_is_unfinished(config)) return true;
    if (!store_is_empty(store)) return known->count > 0 && store_may_have_lost_tail(store);
    if (known->count > 0 || config->broker_role == BROKER_SYNC_MASTER) return true;
    discovery_list_slaves(config, known);
    return known->count > 0;
}

int catch_up_require_none(const struct broker_config *config, struct store *store,
                          struct roster *roster, crk_error *err) {
    struct members known;
    roster_get(roster, &known);
    if (known.count == 0 || !has_reason(config, store, &known)) return CRK_OK;
    return crk_fail(err, CRK_EBUSY,
                    "this master may have lost messages that its slaves hold: start and stop "
                    "mqbroker to fetch them, or give them up by removing crocket/" MEMO_SLAVES
                    " from the store");
}

static int recover_as_copy(struct recovery *r, struct roster *roster, crk_error *err) {
    struct survey survey;
    store_stop_writing(r->sink.store);
    if (recover(r, &survey, err) != CRK_OK) return err->code;
    if (store_flush(r->sink.store, err) != CRK_OK) return err->code;
    if (store_begin_writing(r->sink.store, err) != CRK_OK) return err->code;
    return roster_set(roster, &survey.answered, err);
}

int catch_up(const struct broker_config *config, struct store *store, struct roster *roster,
             crk_error *err) {
    struct recovery r = {.sink = {.config = config, .store = store, .broker_id = MASTER_BROKER_ID}};
    roster_get(roster, &r.known);
    if (!has_reason(config, store, &r.known)) return CRK_OK;
    log_info("asking slaves for what this log may lack, for up to %" PRId64
             " ms (haRecoveryTimeout)",
             config->ha_recovery_timeout_ms);
    if (memo_write(config->store_root, MEMO_FETCHING, SLICE(""), err) != CRK_OK) return err->code;
    struct identity *identity = identity_create(config);
    r.sink.own_address = identity_address(identity);
    r.deadline_ms = clock_monotonic_ms() + (uint64_t)config->ha_recovery_timeout_ms;
    int status = recover_as_copy(&r, roster, err);
    identity_free(identity);
    return status == CRK_OK ? memo_remove(config->store_root, MEMO_FETCHING, err) : status;
}
