#include "broker/replication/follower.h"

#include <pthread.h>
#include <stdlib.h>

#include "broker/identity.h"
#include "broker/replication/memo.h"
#include "broker/replication/session.h"
#include "common/base/log.h"

enum { PAUSE_MIN_MS = 50, PAUSE_MAX_MS = 1000, MEMBER_PAUSE_MAX_MS = 200 };

struct follower {
    struct follower_needs needs;
    const struct group_hooks *group; /* NULL unless the master is elected. */
    struct access *access;           /* Or NULL. */
    void (*on_spent)(void);
    struct chore *chore;
    atomic_bool spent;

    /* The thread's own. */
    uint64_t pause_ms;
    crk_error last_cause;

    pthread_mutex_t lock; /* Guards the rest. */
    bool running;
    struct bell *bell; /* Of the round under way, or NULL. */
    bool aimed;        /* In a group: at `aim`. */
    struct master_addresses aim;
    bool reseed_asked;
    struct reply_to reseed_asker;
};

struct follower *follower_create(const struct follower_needs *needs) {
    struct follower *f = mem_alloc(sizeof *f);
    f->needs = *needs;
    pthread_mutex_init(&f->lock, NULL);
    return f;
}

void follower_free(struct follower *f) {
    CRK_ASSERT(f->chore == NULL);
    pthread_mutex_destroy(&f->lock);
    free(f);
}

static void answer_reseed(struct follower *f, const struct saved_tail *saved,
                          const crk_error *failure) {
    pthread_mutex_lock(&f->lock);
    struct reply_to to = f->reseed_asker;
    f->reseed_asked = false;
    pthread_mutex_unlock(&f->lock);
    if (to.oneway) return;
    struct buf out = {0};
    struct frame_writer w;
    reply_begin_in(&w, &out, &to, failure ? RESULT_SERVICE_NOT_AVAILABLE : RESULT_OK,
                   failure ? failure->message : NULL);
    if (failure == NULL) {
        frame_add_int(&w, "commonOffset", saved->offset);
        frame_add_int(&w, "savedBytes", saved->size);
        if (saved->path != NULL) frame_add_text(&w, "savedFile", saved->path);
    }
    frame_end(&w, 0);
    conn_post(f->needs.loops, to.conn, &out);
}

static void reseed(struct follower *f, struct session *s) {
    struct saved_tail saved = {0};
    crk_error err;
    int status = session_find(s, &err);
    if (status == CRK_OK) status = session_save_tail(s, &saved, &err);
    if (status != CRK_OK) error_wrap(&err, "the slave was left as it is");
    f->spent = status == CRK_OK;
    answer_reseed(f, &saved, status == CRK_OK ? NULL : &err);
    free(saved.path);
}

static enum follow_state state_at_rest(const struct follower *f) {
    return memo_exists(f->needs.config->store_root, MEMO_ASTRAY) ? FOLLOW_DIVERGED : FOLLOW_SEEKING;
}

/* Each cause is logged once, however often it recurs. */
static void report(struct follower *f, enum session_end end, const crk_error *cause, bool wanted) {
    if (master_is_connected(f->needs.master)) {
        f->pause_ms = 0;
        f->last_cause = (crk_error){0};
    }
    master_set_state(f->needs.master, end == SESSION_DIVERGED ? FOLLOW_DIVERGED : state_at_rest(f),
                     cause->message);
    if (wanted || strcmp(cause->message, f->last_cause.message) == 0) return;
    f->last_cause = *cause;
    if (f->group != NULL && end != SESSION_BROKEN)
        log_error("this member must copy the log anew: %s", cause->message);
    else if (end == SESSION_DIVERGED)
        log_error("this slave has diverged, and is no copy until 'mqadmin reseedSlave' is run: %s",
                  cause->message);
    else
        log_warn("%s: %s",
                 end == SESSION_EXPIRED ? "retention has passed this slave" : "not copying",
                 cause->message);
}

static void follow(struct follower *f, struct session *s) {
    crk_error cause;
    enum session_end end =
        session_find(s, &cause) == CRK_OK ? session_copy(s, &cause) : SESSION_BROKEN;
    report(f, end, &cause, bell_is_cancelled(s->sink.bell));
    if (end == SESSION_DIVERGED) session_linger(s);
    session_close(s);
    f->spent = end == SESSION_EXPIRED;
}

/* Nobody need be asked before a member is wiped: it can't lead until it has caught up. */
static void follow_elected(struct follower *f, struct session *s) {
    crk_error cause;
    enum session_end end = session_copy(s, &cause);
    report(f, end, &cause, bell_is_cancelled(s->sink.bell));
    if (end != SESSION_BROKEN) {
        f->spent = session_give_up(s, end, &cause) == CRK_OK;
        if (!f->spent) log_limited(LOG_LEVEL_WARN, "cannot re-seed yet: %s", cause.message);
    }
    session_close(s);
}

enum errand { ERRAND_NONE, ERRAND_FOLLOW, ERRAND_FOLLOW_ELECTED, ERRAND_RESEED };

/* From here on, news cancels the session's bell. */
static enum errand take_errand(struct follower *f, struct session *s) {
    pthread_mutex_lock(&f->lock);
    f->bell = s->sink.bell;
    enum errand errand = f->reseed_asked ? ERRAND_RESEED : ERRAND_FOLLOW;
    if (f->group != NULL) errand = f->aimed ? ERRAND_FOLLOW_ELECTED : ERRAND_NONE;
    if (!f->running || f->spent) errand = ERRAND_NONE;
    if (errand == ERRAND_FOLLOW_ELECTED) session_aim(s, &f->aim);
    pthread_mutex_unlock(&f->lock);
    return errand;
}

/* False if there was nothing to do. */
static bool run_errand(struct follower *f, struct bell *bell) {
    const struct follower_needs *n = &f->needs;
    int64_t id = f->group != NULL ? f->group->own_id : role_broker_id(n->role);
    struct session session = {
        .sink = {n->config, n->store, id, identity_address(n->identity), bell, f->group, f->access},
        .role = n->role,
        .master = n->master,
        .owners = &n->owners,
    };
    enum errand errand = take_errand(f, &session);
    if (errand == ERRAND_FOLLOW) follow(f, &session);
    if (errand == ERRAND_FOLLOW_ELECTED) follow_elected(f, &session);
    if (errand == ERRAND_RESEED) reseed(f, &session);
    pthread_mutex_lock(&f->lock);
    f->bell = NULL;
    pthread_mutex_unlock(&f->lock);
    return errand != ERRAND_NONE;
}

static uint64_t run_round(void *context) {
    struct follower *f = context;
    struct bell bell;
    crk_error err;
    bool busy = true;
    if (bell_open(&bell, &err) == CRK_OK) {
        busy = run_errand(f, &bell);
        bell_close(&bell);
    } else {
        report(f, SESSION_BROKEN, &err, false);
    }
    if (f->spent) f->on_spent();
    f->pause_ms = MIN(MAX(f->pause_ms * 2, PAUSE_MIN_MS),
                      f->group != NULL ? MEMBER_PAUSE_MAX_MS : PAUSE_MAX_MS);
    return busy && !f->spent ? f->pause_ms : CHORE_IDLE;
}

/* Under the lock. */
static void interrupt(struct follower *f) {
    if (f->bell != NULL) bell_cancel(f->bell);
    if (f->running) chore_request(f->chore, 0);
}

static void on_master_moved(void *context) {
    struct follower *f = context;
    pthread_mutex_lock(&f->lock);
    interrupt(f);
    pthread_mutex_unlock(&f->lock);
}

void follower_share_users(struct follower *f, struct access *access) {
    f->access = access;
}

void follower_join_group(struct follower *f, const struct group_hooks *hooks) {
    f->group = hooks;
}

void follower_aim(struct follower *f, const struct master_addresses *master) {
    pthread_mutex_lock(&f->lock);
    f->aimed = master != NULL;
    if (f->aimed) f->aim = *master;
    interrupt(f);
    pthread_mutex_unlock(&f->lock);
}

void follower_start(struct follower *f, void (*spent)(void)) {
    f->on_spent = spent;
    master_set_state(f->needs.master, state_at_rest(f), NULL);
    if (f->group == NULL) role_watch_master(f->needs.role, on_master_moved, f);
    pthread_mutex_lock(&f->lock);
    f->chore = chore_start("follower", run_round, f);
    f->running = true;
    interrupt(f);
    pthread_mutex_unlock(&f->lock);
}

void follower_stop(struct follower *f) {
    if (f->chore == NULL) return;
    role_watch_master(f->needs.role, NULL, NULL);
    pthread_mutex_lock(&f->lock);
    f->running = false;
    interrupt(f);
    pthread_mutex_unlock(&f->lock);
    chore_free(f->chore);
    f->chore = NULL;
    if (f->reseed_asked)
        answer_reseed(f, NULL, &(crk_error){CRK_EBUSY, "the slave has stopped following"});
}

bool follower_is_spent(struct follower *f) {
    return f->spent;
}

int follower_handle_reseed(void *service, struct request *request, crk_error *err) {
    struct follower *f = service;
    int status = CRK_OK;
    pthread_mutex_lock(&f->lock);
    if (f->group != NULL) {
        status = crk_fail(err, CRK_EINVAL, "a member of a failover group re-seeds by itself");
    } else if (!f->running) {
        status = crk_fail(err, CRK_EINVAL, "this broker is not a slave, so it cannot be re-seeded");
    } else if (f->reseed_asked || f->spent) {
        status = crk_fail(err, CRK_EBUSY, "this slave is being re-seeded already");
    } else {
        f->reseed_asked = true;
        f->reseed_asker = request->reply_to;
        interrupt(f);
    }
    pthread_mutex_unlock(&f->lock);
    return status;
}
