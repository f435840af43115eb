/* A holding's life, through the stages in base.h. The consumer's list has one reference, until the
 * release; timers run only before that. */
#include "client/consumer/base.h"
#include "common/base/log.h"

enum { RETRY_FIRST_MS = 50, RETRY_DOUBLINGS_MAX = 5, FAILURES_PER_LINE = 32 };

static struct buf key_of(struct slice topic, struct slice broker, int32_t id) {
    struct buf key = {0};
    buf_add_be32(&key, (uint32_t)id);
    buf_add(&key, topic);
    buf_add_u8(&key, 0);
    buf_add(&key, broker);
    return key;
}

static struct reader *find_newest(crk_consumer *c, const struct message_queue *name) {
    struct buf key = key_of(name->topic, name->broker_name, name->queue_id);
    struct reader *r = table_get(&c->base->newest, buf_slice(&key));
    buf_free(&key);
    return r;
}

static void set_newest(crk_consumer *c, const struct message_queue *name, struct reader *r) {
    struct buf key = key_of(name->topic, name->broker_name, name->queue_id);
    if (r != NULL)
        table_put(&c->base->newest, buf_slice(&key), r);
    else
        table_remove(&c->base->newest, buf_slice(&key));
    buf_free(&key);
}

struct reader *reader_find(crk_consumer *c, const struct message_queue *name) {
    struct reader *r = find_newest(c, name);
    return r != NULL && !r->holding.dropped ? r : NULL;
}

struct holding *consumer_find(crk_consumer *c, const crk_queue *queue) {
    char room[NAMESPACE_NAME_SIZE];
    struct slice topic =
        namespace_wrap(session_namespace(c->session), slice_text(queue->topic), room);
    struct reader *r =
        reader_find(c, &(struct message_queue){topic, slice_text(queue->broker), queue->id});
    return r != NULL ? &r->holding : NULL;
}

static struct reader *reader_new(crk_consumer *c, const struct message_queue *name,
                                 int64_t offset) {
    char room[NAMESPACE_NAME_SIZE];
    struct slice shown = namespace_strip(session_namespace(c->session), name->topic, room);
    struct reader *r = mem_alloc(sizeof *r);
    r->topic = slice_dup(name->topic);
    r->queue = (struct crk_queue){slice_dup(shown), slice_dup(name->broker_name), name->queue_id};
    r->holding.consumer = c;
    r->holding.queue = &r->queue;
    r->holding.name =
        (struct message_queue){slice_text(r->topic), slice_text(r->queue.broker), r->queue.id};
    list_init(&r->holding.kind_link);
    atomic_init(&r->references, 1);
    r->next_offset = offset;
    r->mark = r->moved_to = r->stored = OFFSET_UNKNOWN;
    return r;
}

/* Locked. */
static void enlist(struct reader *r, bool paused) {
    crk_consumer *c = r->holding.consumer;
    r->holding.paused = paused;
    r->previous = find_newest(c, &r->holding.name);
    if (r->previous != NULL) r->previous->next = r;
    set_newest(c, &r->holding.name, r);
    list_append(&c->holdings, &r->holding.link);
}

struct reader *reader_hold(crk_consumer *c, const struct message_queue *name, int64_t offset) {
    struct reader *r = reader_find(c, name);
    if (r != NULL) return r;
    r = reader_new(c, name, offset);
    log_info("group %s takes queue %d of %s on %s", c->group, r->queue.id, r->topic,
             r->queue.broker);
    pthread_mutex_lock(&c->lock);
    enlist(r, c->paused);
    pthread_mutex_unlock(&c->lock);
    reader_advance(r);
    return r;
}

void holding_acquired(struct holding *h) {
    struct reader *r = reader_of(h);
    if (r->stage != READER_ACQUIRING) return;
    r->stage = READER_LOCATING;
    locate_begin(r);
}

static void release(struct reader *r) {
    crk_consumer *c = r->holding.consumer;
    r->stage = READER_RELEASED;
    if (c->kind->release != NULL) c->kind->release(&r->holding);
    pthread_mutex_lock(&c->lock);
    list_remove(&r->holding.link);
    if (r->next == NULL) set_newest(c, &r->holding.name, NULL);
    if (list_is_empty(&c->holdings)) pthread_cond_broadcast(&c->base->settled);
    pthread_mutex_unlock(&c->lock);
    if (r->next != NULL) {
        r->next->previous = NULL;
        reader_advance(r->next);
    }
    rebalance_forget_unused(c, r->holding.name.topic);
    holding_unref(&r->holding);
}

static void on_drain_due(struct timer *timer) {
    reader_advance(CONTAINER_OF(timer, struct reader, timer));
}

static void finish_draining(struct reader *r) {
    crk_consumer *c = r->holding.consumer;
    if (r->previous != NULL || c->base->releases_wait) return;
    uint64_t now_ms = loop_now_ms(c->loop);
    if (c->kind->acquire == NULL && now_ms >= r->dropped_ms + HANDOVER_MS) r->impatient = true;
    pthread_mutex_lock(&c->lock);
    bool pinned = r->pins > 0 && !r->impatient;
    pthread_mutex_unlock(&c->lock);
    if (pinned) {
        if (c->kind->acquire == NULL)
            timer_start(&r->timer, c->loop, r->dropped_ms + HANDOVER_MS - now_ms);
        return;
    }
    timer_stop(&r->timer);
    r->stage = READER_COMMITTING;
    commit_last(r, release);
}

void reader_advance(struct reader *r) {
    crk_consumer *c = r->holding.consumer;
    if (r->stage == READER_QUEUED && r->previous == NULL) {
        r->stage = READER_ACQUIRING;
        (c->kind->acquire != NULL ? c->kind->acquire : holding_acquired)(&r->holding);
    } else if (r->stage == READER_PULLING && r->pull == NULL && r->timer.loop == NULL) {
        fetch_next(r);
    } else if (r->stage == READER_DRAINING) {
        finish_draining(r);
    }
}

/* Locked. The rest follows from the timer, so that callers may drop holdings as they walk them. */
static void mark_dropped(struct reader *r) {
    crk_consumer *c = r->holding.consumer;
    r->holding.dropped = true;
    window_discard(&r->window);
    if (c->kind->dropped != NULL) c->kind->dropped(&r->holding);
    /* Without the lock of the queue, its offset is another member's to commit. */
    if (r->stage < READER_LOCATING && c->kind->acquire != NULL) r->uncommitted = true;
    r->stage = READER_DRAINING;
    r->pull = NULL;
    r->dropped_ms = loop_now_ms(c->loop);
    r->timer.fire = on_drain_due;
    timer_start(&r->timer, c->loop, 0);
}

void reader_drop(struct reader *r) {
    crk_consumer *c = r->holding.consumer;
    if (r->holding.dropped) return;
    log_info("group %s gives up queue %d of %s on %s", c->group, r->queue.id, r->topic,
             r->queue.broker);
    pthread_mutex_lock(&c->lock);
    mark_dropped(r);
    pthread_mutex_unlock(&c->lock);
}

/* Reusing a holding that has not begun keeps a run of moves from piling up successors. */
static void redirect(struct reader *r, int64_t offset, bool commits) {
    pthread_mutex_lock(&r->holding.consumer->lock);
    r->next_offset = offset;
    if (commits) r->mark = offset;
    pthread_mutex_unlock(&r->holding.consumer->lock);
}

void reader_move(struct reader *r, int64_t offset, bool commits) {
    crk_consumer *c = r->holding.consumer;
    if (r->stage == READER_QUEUED) {
        redirect(r, offset, commits);
        return;
    }
    struct reader *successor = reader_new(c, &r->holding.name, offset);
    if (commits) r->moved_to = offset;
    pthread_mutex_lock(&c->lock);
    mark_dropped(r);
    enlist(successor, r->holding.paused);
    pthread_mutex_unlock(&c->lock);
}

void holding_abandon(struct holding *h) {
    reader_of(h)->uncommitted = true;
    if (!h->dropped) reader_move(reader_of(h), OFFSET_UNKNOWN, false);
}

void reader_fail(struct reader *r, const char *doing, const crk_error *err,
                 void (*retry)(struct timer *timer)) {
    crk_consumer *c = r->holding.consumer;
    bool damaged = err->code == CRK_ECORRUPT;
    if (r->failures % FAILURES_PER_LINE == 0)
        log_limited(damaged ? LOG_LEVEL_ERROR : LOG_LEVEL_WARN,
                    "group %s cannot %s queue %d of %s on %s, and keeps trying: %s", c->group,
                    doing, r->queue.id, r->topic, r->queue.broker, err->message);
    if (!damaged) routes_refresh(session_routes(c->session), r->holding.name.topic, NULL);
    r->timer.fire = retry;
    timer_start(&r->timer, c->loop,
                (uint64_t)RETRY_FIRST_MS << MIN(r->failures, (unsigned)RETRY_DOUBLINGS_MAX));
    r->failures++;
}

int reader_broker(const struct reader *r, const struct route_broker **broker, crk_error *err) {
    const struct message_queue *name = &r->holding.name;
    const struct topic_route *route =
        routes_lookup(session_routes(r->holding.consumer->session), name->topic);
    *broker = route != NULL ? topic_route_broker(route, name->broker_name) : NULL;
    if (*broker != NULL && (*broker)->member_count > 0) return CRK_OK;
    return crk_fail(err, CRK_ENOROUTE, "the route of %s has no broker %s", r->topic,
                    r->queue.broker);
}

int reader_ask(struct reader *r, int32_t code, const struct call_field *extra, bool *asked_master,
               reply_callback *done, void *context, crk_error *err) {
    crk_consumer *c = r->holding.consumer;
    const struct route_broker *broker;
    int status = reader_broker(r, &broker, err);
    if (status != CRK_OK) return status;
    struct call_field fields[] = {
        CALL_TEXT("consumerGroup", slice_text(c->group)),
        CALL_TEXT("topic", r->holding.name.topic),
        CALL_TEXT("bname", r->holding.name.broker_name),
        CALL_INT("queueId", r->queue.id),
        extra != NULL ? *extra : CALL_TEXT("", SLICE_NONE),
    };
    struct call call = {
        .code = code, .timeout_ms = (uint64_t)c->options->request_timeout_ms, CALL_FIELDS(fields)};
    *asked_master = broker->members[0].id == BROKER_ID_MASTER;
    return remoting_call(session_remoting(c->session), broker->members[0].address, &call, done,
                         context, err);
}
