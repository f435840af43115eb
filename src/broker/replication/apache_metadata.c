#include "broker/replication/apache_metadata.h"

#include <stdlib.h>

#include "broker/replication/apache_master.h"
#include "broker/replication/apache_mirror.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/worker.h"
#include "common/protocol/codes.h"

enum {
    POLL_INTERVAL_MS = 1000,
    REST_PER_WORK = 10, /* Large tables are asked for less often, */
    POLL_INTERVAL_MAX_MS = 10000,
    LOG_CHECK_INTERVAL_MS = 20,
};

/* In the order of asking. The cursors come first, so that the topics that they name are known. */
enum listing { OFFSETS, DELAYS, TIMERS, TOPICS, GROUPS, MODES, LISTING_COUNT };

static const struct {
    int32_t code;
    bool optional; /* Apache 4.9 lacks it, and 5 can have it turned off. */
    mirror_reader *read;
} listings[LISTING_COUNT] = {
    [OFFSETS] = {REQ_GET_ALL_CONSUMER_OFFSET, false, mirror_offsets},
    [DELAYS] = {REQ_GET_ALL_DELAY_OFFSET, false, mirror_delays},
    [TIMERS] = {REQ_GET_TIMER_CHECK_POINT, true, mirror_timers},
    [TOPICS] = {REQ_GET_ALL_TOPIC_CONFIG, false, mirror_topics},
    [GROUPS] = {REQ_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, false, mirror_groups},
    [MODES] = {REQ_GET_ALL_MESSAGE_REQUEST_MODE, true, mirror_modes},
};

struct apache_metadata {
    const struct classic_sink_needs *needs;
    struct apache_master master;
    struct mirror mirror;
    struct chore *chore;
    struct bell bell;
    uint64_t next_poll_ms;
    bool unsupported[LISTING_COUNT];
    bool failing[LISTING_COUNT + 1]; /* The last is for all else. */
    struct frame *held[TOPICS];      /* The cursors that wait for the log. */
    int64_t held_until;              /* The offset that they wait for, or -1. */
};

/* Logs a failure once, however long it lasts. */
static void note(struct apache_metadata *m, size_t what, int status, const crk_error *err) {
    if (status != CRK_OK && !m->failing[what] && !bell_is_cancelled(&m->bell))
        log_warn("cannot copy the master's metadata: %s", err->message);
    m->failing[what] = status != CRK_OK;
}

/* NULL on failure, which keeps none of the others from being copied. */
static struct frame *fetch(struct apache_metadata *m, enum listing which) {
    if (m->unsupported[which] || bell_is_cancelled(&m->bell)) return NULL;
    struct frame *reply;
    crk_error err;
    int status = apache_master_ask(&m->master, listings[which].code, &reply, &err);
    bool absent = listings[which].optional &&
                  (status == RESULT_NOT_SUPPORTED || status == RESULT_SYSTEM_ERROR);
    m->unsupported[which] = absent && status == RESULT_NOT_SUPPORTED;
    bool unreachable = status == CRK_ENET || status == CRK_ETIMEOUT;
    if (status != CRK_OK && !absent) note(m, unreachable ? LISTING_COUNT : which, status, &err);
    return reply;
}

/* Frees the reply. */
static bool apply(struct apache_metadata *m, enum listing which, struct frame *reply) {
    if (reply == NULL) return false;
    crk_error err;
    int status = listings[which].read(&m->mirror, reply->body, &err);
    note(m, which, status, &err);
    free(reply);
    return status == CRK_OK;
}

static void drop_held(struct apache_metadata *m) {
    for (enum listing which = 0; which < TOPICS; which++) {
        free(m->held[which]);
        m->held[which] = NULL;
    }
    m->held_until = -1;
}

static void release_held(struct apache_metadata *m) {
    crk_error err;
    note(m, LISTING_COUNT, mirror_delete_doomed(&m->mirror, &err), &err);
    for (enum listing which = 0; which < TOPICS; which++) {
        apply(m, which, m->held[which]);
        m->held[which] = NULL;
    }
    m->held_until = -1;
}

/* Where the master's log ends, or -1. */
static int64_t fetch_end(struct apache_metadata *m) {
    int64_t copied = store_appended_offset(m->needs->store);
    struct log_range range;
    crk_error err;
    int status = apache_master_range(&m->master, &range, &err);
    /* It has come back with less, and the stream is about to find out. */
    if (status == CRK_OK && range.end < copied)
        status = crk_fail(&err, CRK_ECORRUPT, "its log is shorter than this one");
    note(m, LISTING_COUNT, status, &err);
    if (status != CRK_OK) return -1;
    master_heard(m->needs->master, range.min, range.end);
    return range.end;
}

/* Cursors that are held stay so: newer ones might never be reached on a busy master. */
static void poll_master(struct apache_metadata *m) {
    bool holding = m->held_until >= 0;
    for (enum listing which = 0; which < TOPICS && !holding; which++)
        m->held[which] = fetch(m, which);
    bool has_topics = apply(m, TOPICS, fetch(m, TOPICS));
    apply(m, GROUPS, fetch(m, GROUPS));
    apply(m, MODES, fetch(m, MODES));
    int64_t end = fetch_end(m);
    if (holding) return;
    m->held_until = end;
    if (end < 0) drop_held(m);
    if (end >= 0 && has_topics) mirror_doom_unlisted(&m->mirror);
}

static uint64_t run(void *context) {
    struct apache_metadata *m = context;
    uint64_t began_ms = clock_monotonic_ms();
    if (began_ms >= m->next_poll_ms) {
        poll_master(m);
        uint64_t rest_ms = (clock_monotonic_ms() - began_ms) * REST_PER_WORK;
        m->next_poll_ms = began_ms + MIN(MAX(rest_ms, POLL_INTERVAL_MS), POLL_INTERVAL_MAX_MS);
    }
    if (m->held_until > store_readable_offset(m->needs->store)) return LOG_CHECK_INTERVAL_MS;
    if (m->held_until >= 0) release_held(m);
    uint64_t now_ms = clock_monotonic_ms();
    return m->next_poll_ms > now_ms ? m->next_poll_ms - now_ms : 0;
}

int apache_metadata_start(const struct classic_sink_needs *needs, struct apache_metadata **metadata,
                          crk_error *err) {
    struct apache_metadata *m = mem_alloc(sizeof *m);
    if (bell_open(&m->bell, err) != CRK_OK) {
        free(m);
        return err->code;
    }
    *metadata = m;
    m->needs = needs;
    m->master = (struct apache_master){.address = needs->address, .bell = &m->bell};
    m->held_until = -1;
    mirror_init(&m->mirror, needs->store, needs->owners);
    m->chore = chore_start("ha-metadata", run, m);
    chore_request(m->chore, 0);
    return CRK_OK;
}

void apache_metadata_stop(struct apache_metadata *m) {
    bell_cancel(&m->bell);
    chore_free(m->chore);
    if (m->held_until >= 0 && m->held_until <= store_readable_offset(m->needs->store))
        release_held(m);
    drop_held(m);
    mirror_free(&m->mirror);
    apache_master_hang_up(&m->master);
    bell_close(&m->bell);
    free(m);
}
