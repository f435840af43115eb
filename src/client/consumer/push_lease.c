/* A broker keeps a lock for 60 s. We renew it well before, and trust it for half that time from
 * when we asked. Renewals go on after the drop, for as long as a callback is running. */
#include "client/consumer/push.h"

#include <stdlib.h>

#include "client/core/session.h"
#include "common/base/log.h"

enum { RENEW_MS = 20 * 1000, RETRY_MIN_MS = 20, RETRY_MAX_MS = 1000 };

struct lease {
    struct holding *holding; /* NULL once released, while an answer is still to come. */
    struct timer timer;
    bool asking;
    uint64_t asked_ms, retry_ms;
    uint64_t end_ms; /* 0 until the lock is first granted. */
};

static int call_broker(struct holding *h, int32_t code, reply_callback *done, void *context,
                       crk_error *err) {
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_add(&w, "clientId", session_client_id(h->consumer->session));
    json_add_text(&w, "consumerGroup", h->consumer->group);
    json_begin_array(&w, "mqSet");
    message_queue_write(&w, NULL, &h->name);
    json_end_array(&w);
    json_end_object(&w);
    struct call call = {.code = code,
                        .timeout_ms = (uint64_t)h->consumer->options->request_timeout_ms,
                        .body = buf_slice(&body)};
    int status = push_call_master(h, &call, done, context, err);
    buf_free(&body);
    return status;
}

static int read_answer(const struct frame *reply, bool *granted, crk_error *err) {
    struct json *root;
    if (call_check(reply, err) != CRK_OK) return err->code;
    if (json_parse(reply->body, &root, err) != CRK_OK) return call_malformed(err);
    *granted = json_count(json_get(root, "lockOKMQSet")) > 0;
    json_free(root);
    return CRK_OK;
}

static void trust_until(struct lease *lease, uint64_t end_ms) {
    struct holding *h = lease->holding;
    lease->end_ms = end_ms;
    pthread_mutex_lock(&h->consumer->lock);
    lane_of(h)->lease_end_ms = end_ms;
    if (jobs_offer(h)) pool_notify(((struct push *)h->consumer->state)->pool);
    pthread_mutex_unlock(&h->consumer->lock);
}

static void ask_again_soon(struct lease *lease) {
    lease->retry_ms = MIN(MAX(2 * lease->retry_ms, RETRY_MIN_MS), RETRY_MAX_MS);
    timer_start(&lease->timer, lease->holding->consumer->loop, lease->retry_ms);
}

/* Another member may have moved on since, so our position is worthless. May free the lease. */
static void lose(struct lease *lease, const char *why) {
    struct holding *h = lease->holding;
    log_limited(LOG_LEVEL_WARN, "%s: lost the lock on queue %d of %s on %s: %s", h->consumer->group,
                h->queue->id, h->queue->topic, h->queue->broker, why);
    holding_abandon(h);
}

static bool has_run_out(const struct lease *lease) {
    return lease->end_ms != 0 && loop_now_ms(lease->holding->consumer->loop) >= lease->end_ms;
}

static void on_granted(struct lease *lease) {
    struct holding *h = lease->holding;
    bool is_first = lease->end_ms == 0;
    lease->retry_ms = 0;
    timer_start(&lease->timer, h->consumer->loop, RENEW_MS);
    trust_until(lease, lease->asked_ms + LEASE_TRUST_MS);
    if (is_first) holding_acquired(h);
}

static void on_failure(struct lease *lease, const crk_error *err) {
    struct holding *h = lease->holding;
    if (lease->retry_ms == 0)
        log_limited(LOG_LEVEL_WARN, "%s: cannot lock queue %d of %s on %s: %s", h->consumer->group,
                    h->queue->id, h->queue->topic, h->queue->broker, err->message);
    push_doubt_route(h);
    ask_again_soon(lease);
}

static void on_answer(void *context, const struct frame *reply, const crk_error *err) {
    struct lease *lease = context;
    crk_error refusal;
    bool granted = false;
    lease->asking = false;
    if (lease->holding == NULL)
        free(lease);
    else if (has_run_out(lease))
        lose(lease, "it was not renewed in time");
    else if (reply == NULL || read_answer(reply, &granted, &refusal) != CRK_OK)
        on_failure(lease, reply == NULL ? err : &refusal);
    else if (granted)
        on_granted(lease);
    else if (lease->end_ms != 0)
        lose(lease, "another member has it");
    else
        ask_again_soon(lease);
}

static void ask(struct timer *timer) {
    struct lease *lease = CONTAINER_OF(timer, struct lease, timer);
    struct holding *h = lease->holding;
    if (h->consumer->broadcasting) { /* Nobody shares the queue. */
        trust_until(lease, UINT64_MAX);
        holding_acquired(h);
        return;
    }
    crk_error err;
    lease->asking = true;
    lease->asked_ms = loop_now_ms(h->consumer->loop);
    if (call_broker(h, REQ_LOCK_BATCH_MQ, on_answer, lease, &err) != CRK_OK)
        on_answer(lease, NULL, &err);
}

void push_lease_acquire(struct holding *h) {
    struct lease *lease = mem_alloc(sizeof *lease);
    *lease = (struct lease){.holding = h, .timer.fire = ask};
    pthread_mutex_lock(&h->consumer->lock);
    lane_of(h)->lease = lease;
    pthread_mutex_unlock(&h->consumer->lock);
    timer_start(&lease->timer, h->consumer->loop, 0);
}

void push_lease_release(struct lease *lease) {
    if (lease == NULL) return;
    timer_stop(&lease->timer);
    /* A request that timed out may have been granted too. Brokers ignore all but the owner. */
    crk_error err;
    if (lease->asked_ms != 0 &&
        call_broker(lease->holding, REQ_UNLOCK_BATCH_MQ, NULL, NULL, &err) != CRK_OK)
        log_debug("a lock is left to expire: %s", err.message);
    lease->holding = NULL;
    if (!lease->asking) free(lease);
}
