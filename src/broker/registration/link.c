#include "broker/registration/link.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/security.h"
#include "common/protocol/codes.h"

enum {
    RETRY_FIRST_MS = 50,
    RETRY_UNREACHABLE_MS = 500, /* So that a restarted NameServer soon has its routes back. */
    RETRY_REFUSED_MS = 5000,
    PERIOD_MAX_MS = 60000, /* As in Apache: a NameServer drops a broker after twice this. */
    /* Only a registration tells a slave where its master is, so it makes empty ones meanwhile. */
    ASK_MASTERLESS_MS = 250,
    ASK_AGAIN_MS = 3000,
    PIECE_SIZE = 512 * KIB, /* Building one holds up the loop for about a millisecond. */
    WHOLE_SIZE_MAX = FRAME_SIZE_MAX - 64 * KIB,
};

enum link_state {
    LINK_IDLE,    /* Until a change, or the period's timer. */
    LINK_CALLING, /* In a round. */
    LINK_RESTING, /* Until the timer, after a failure. */
    LINK_LEAVING,
    LINK_GONE,
};

struct link {
    struct loop *loop;
    struct peer *peer;
    const struct registrant *self;
    void (*progress)(void *context);
    void *context;
    enum link_state state;
    struct timer timer;
    uint64_t retry_ms;
    bool failing;       /* The last round failed. */
    bool unlogged;      /* The log does not yet show that it is registered. */
    uint64_t confirmed; /* The catalog's changes that the NameServer has; 0 for none. */
    uint64_t refresh_due_ms, ask_due_ms;
    struct data_version version; /* Of the last call. */
    struct catalog_view round;
    size_t round_next;
    bool round_has_news;
    bool round_broken; /* Its connection or our id changed, although its calls may succeed. */
};

static void call_answered(void *context, const struct frame *reply, const crk_error *err);

static void send_piece(struct link *link) {
    const struct broker_config *config = link->self->config;
    /* A NameServer updates the routes that it has only if the version differs from the last call's.
     * Keeping it when nothing is new also keeps a write permission that an admin wiped there. */
    if (link->round_has_news) link->version.counter++;
    struct frame_writer w;
    peer_call(link->peer, &w, REQ_REGISTER_BROKER, (uint64_t)config->register_timeout_ms,
              call_answered, link);
    messages_register(&w, link->self, &link->version, &link->round, &link->round_next,
                      config->register_whole ? WHOLE_SIZE_MAX : PIECE_SIZE);
}

/* Begins the round that is due, or waits for one. */
static void advance(struct link *link) {
    const struct broker_config *config = link->self->config;
    struct catalog *catalog = topics_catalog(link->self->topics);
    uint64_t now_ms = loop_now_ms(link->loop);
    bool refresh = now_ms >= link->refresh_due_ms;
    uint64_t due_ms = MIN(link->refresh_due_ms, link->ask_due_ms);
    if (now_ms < due_ms && catalog_changes(catalog) == link->confirmed) {
        link->state = LINK_IDLE;
        timer_start(&link->timer, link->loop, due_ms - now_ms);
        return;
    }
    bool whole = refresh || link->confirmed == 0 || config->register_whole;
    if (whole)
        link->refresh_due_ms = now_ms + (uint64_t)MIN(config->register_period_ms, PERIOD_MAX_MS);
    timer_stop(&link->timer);
    link->state = LINK_CALLING;
    link->round = catalog_view_since(catalog, whole ? 0 : link->confirmed);
    link->round_has_news = link->round.version.counter != link->confirmed;
    link->round_next = 0;
    link->round_broken = false;
    send_piece(link);
}

static void timer_fired(struct timer *timer) {
    advance(CONTAINER_OF(timer, struct link, timer));
}

/* The NameServer may have forgotten us, and Apache's refuses a first registration that lists just
 * one topic, so the next round lists them all. */
static void rest(struct link *link, uint64_t longest_ms) {
    catalog_view_free(&link->round);
    link->confirmed = 0;
    link->unlogged = true;
    link->state = LINK_RESTING;
    link->retry_ms = MIN(MAX(link->retry_ms * 2, (uint64_t)RETRY_FIRST_MS), longest_ms);
    timer_start(&link->timer, link->loop, link->retry_ms);
}

static void round_failed(struct link *link, const struct frame *reply, const crk_error *err) {
    if (err != NULL && !link->failing)
        log_warn("cannot register with a NameServer, and will keep trying: %s", err->message);
    if (err == NULL)
        log_warn("NameServer %s refused the registration with code %d: %.*s", peer_name(link->peer),
                 reply->code, SLICE_ARG(reply->remark));
    link->failing = true;
    rest(link, err != NULL ? RETRY_UNREACHABLE_MS : RETRY_REFUSED_MS);
}

static void round_succeeded(struct link *link) {
    if (link->unlogged) log_info("registered with NameServer %s", peer_name(link->peer));
    link->failing = link->unlogged = false;
    link->retry_ms = 0;
    link->confirmed = link->round.version.counter;
    catalog_view_free(&link->round);
    advance(link);
}

static void note_master(struct link *link, const struct frame *reply) {
    const struct registrant *self = link->self;
    link->ask_due_ms = UINT64_MAX;
    if (role_broker_id(self->role) == MASTER_BROKER_ID || role_is_in_group(self->role)) return;
    struct master_addresses master;
    bool named = messages_read_master(reply, &master);
    if (named) role_set_master(self->role, &master);
    /* Where every registration lists all topics, asking is dear. */
    if (named && self->config->register_whole) return;
    bool urgent = !named && !self->config->register_whole;
    link->ask_due_ms = loop_now_ms(link->loop) + (urgent ? ASK_MASTERLESS_MS : ASK_AGAIN_MS);
}

static void call_answered(void *context, const struct frame *reply, const crk_error *err) {
    struct link *link = context;
    if (link->state != LINK_CALLING) return;
    if (err == NULL && reply->code == RESULT_OK) note_master(link, reply);
    if (err != NULL || reply->code != RESULT_OK)
        round_failed(link, reply, err);
    else if (link->round_broken)
        rest(link, RETRY_UNREACHABLE_MS);
    else if (link->round_next < link->round.count)
        send_piece(link);
    else
        round_succeeded(link);
    link->progress(link->context);
}

/* A NameServer drops the routes of a broker whose connection ends. */
static void connection_closed(void *context, struct conn *conn) {
    (void)conn;
    struct link *link = context;
    if (link->state == LINK_CALLING) link->round_broken = true;
    if (link->state != LINK_IDLE) return;
    log_info("lost the connection to NameServer %s", peer_name(link->peer));
    rest(link, RETRY_UNREACHABLE_MS);
}

struct link *link_create(struct loop *loop, const struct address *address,
                         const struct registrant *self, void (*progress)(void *context),
                         void *context) {
    struct link *link = mem_alloc(sizeof *link);
    *link = (struct link){
        .loop = loop,
        .self = self,
        .progress = progress,
        .context = context,
        .timer.fire = timer_fired,
        .unlogged = true,
        .version.timestamp_ms = clock_wall_ms(), /* Only ever compared for equality. */
    };
    link->peer = peer_create(loop, address,
                             &(struct conn_handlers){.closed = connection_closed, .context = link});
    peer_secure(link->peer, &security_get()->outgoing);
    advance(link);
    return link;
}

void link_free(struct link *link) {
    link->state = LINK_GONE;
    timer_stop(&link->timer);
    peer_free(link->peer);
    catalog_view_free(&link->round);
    free(link);
}

void link_topics_changed(struct link *link) {
    if (link->state == LINK_IDLE) advance(link);
}

void link_renew(struct link *link) {
    link->confirmed = 0;
    if (link->state == LINK_CALLING) link->round_broken = true;
    if (link->state == LINK_IDLE) advance(link);
}

static void unregister_answered(void *context, const struct frame *reply, const crk_error *err) {
    struct link *link = context;
    if (link->state != LINK_LEAVING) return;
    link->state = LINK_GONE;
    if (err == NULL && reply->code == RESULT_OK)
        log_info("unregistered from NameServer %s", peer_name(link->peer));
    link->progress(link->context);
}

void link_unregister(struct link *link) {
    timer_stop(&link->timer);
    link->state = LINK_LEAVING;
    struct frame_writer w;
    peer_call(link->peer, &w, REQ_UNREGISTER_BROKER,
              (uint64_t)link->self->config->register_timeout_ms, unregister_answered, link);
    messages_unregister(&w, link->self);
}

bool link_is_busy(const struct link *link, uint64_t changes) {
    if (link->failing || link->state == LINK_GONE) return false;
    return link->state == LINK_LEAVING || link->confirmed < changes;
}

bool link_is_registered(const struct link *link) {
    return !link->unlogged && link->state != LINK_LEAVING && link->state != LINK_GONE;
}
