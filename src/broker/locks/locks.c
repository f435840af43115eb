#include "broker/locks/locks.h"

#include <stdlib.h>

#include "broker/clients/clients.h"
#include "broker/locks/lease_table.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

struct locks {
    uv_mutex_t mutex;
    struct lease_table leases;
};

struct lock_request {
    struct json *root;
    struct slice group, client_id;
    const struct json *queues;
};

struct locks *locks_create(void) {
    struct locks *locks = mem_alloc(sizeof *locks);
    CRK_ASSERT(uv_mutex_init(&locks->mutex) == 0);
    lease_table_init(&locks->leases, LOCKS_MAX);
    return locks;
}

void locks_free(struct locks *locks) {
    if (locks == NULL) return;
    lease_table_free(&locks->leases);
    uv_mutex_destroy(&locks->mutex);
    free(locks);
}

bool locks_group_holds_any(struct locks *locks, struct slice group) {
    uv_mutex_lock(&locks->mutex);
    bool holds = lease_group_holds_any(&locks->leases, group, clock_monotonic_ms());
    uv_mutex_unlock(&locks->mutex);
    return holds;
}

static int check_size(struct slice text, const char *name, size_t size_max, crk_error *err) {
    if (text.size > 0 && text.size <= size_max) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s must have 1 to %zu bytes", name, size_max);
}

static int check_queues(const struct json *queues, crk_error *err) {
    if (json_count(queues) > LOCKS_PER_REQUEST_MAX)
        return crk_fail(err, CRK_EINVAL, "mqSet has more than %d queues", LOCKS_PER_REQUEST_MAX);
    JSON_FOR_EACH (queue, queues) {
        if (check_size(json_text(json_get(queue, "topic")), "topic", LEASE_NAME_MAX, err) != CRK_OK)
            return err->code;
        if (json_text(json_get(queue, "brokerName")).size > LEASE_NAME_MAX)
            return crk_fail(err, CRK_EINVAL, "brokerName has more than %d bytes", LEASE_NAME_MAX);
        int64_t id = json_int(json_get(queue, "queueId"), INT64_MAX);
        if (id < INT32_MIN || id > INT32_MAX)
            return crk_fail(err, CRK_EINVAL, "queueId is missing or is not a 32-bit integer");
    }
    return CRK_OK;
}

/* Checks it all first, so that a refused request changes nothing. The caller frees `r->root`. */
static int parse_request(struct slice body, struct lock_request *r, crk_error *err) {
    if (json_parse(body, &r->root, err) != CRK_OK) return error_wrap(err, "lock request");
    r->group = json_text(json_get(r->root, "consumerGroup"));
    r->client_id = json_text(json_get(r->root, "clientId"));
    r->queues = json_get(r->root, "mqSet");
    if (check_size(r->group, "consumerGroup", LEASE_NAME_MAX, err) == CRK_OK &&
        check_size(r->client_id, "clientId", CLIENT_ID_MAX, err) == CRK_OK &&
        check_queues(r->queues, err) == CRK_OK)
        return CRK_OK;
    json_free(r->root);
    return error_wrap(err, "lock request");
}

static struct lease_key key_of(const struct lock_request *r, const struct json *queue) {
    return (struct lease_key){r->group, json_text(json_get(queue, "topic")),
                              (int32_t)json_int(json_get(queue, "queueId"), 0)};
}

static bool acquire(struct locks *locks, const struct lease_key *key, struct slice client_id) {
    uv_mutex_lock(&locks->mutex);
    /* Read under the mutex, because the loops' own times differ. */
    enum lease_outcome outcome =
        lease_acquire(&locks->leases, key, client_id, clock_monotonic_ms());
    uv_mutex_unlock(&locks->mutex);
    if (outcome == LEASE_TABLE_FULL)
        log_limited(LOG_LEVEL_WARN, "refused a queue lock to group %.*s: %d locks are held",
                    SLICE_ARG(key->group), LOCKS_MAX);
    return outcome == LEASE_GRANTED;
}

int locks_handle_lock(void *service, struct request *request, crk_error *err) {
    struct lock_request r;
    if (parse_request(request->frame->body, &r, err) != CRK_OK) return err->code;
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_begin_array(&w, "lockOKMQSet");
    JSON_FOR_EACH (queue, r.queues) {
        struct lease_key key = key_of(&r, queue);
        if (!acquire(service, &key, r.client_id)) continue;
        json_begin_object(&w, NULL);
        json_add(&w, "brokerName", json_text(json_get(queue, "brokerName")));
        json_add_int(&w, "queueId", key.queue_id);
        json_add(&w, "topic", key.topic);
        json_end_object(&w);
    }
    json_end_array(&w);
    json_end_object(&w);
    reply_ok(request->loop, &request->reply_to, buf_slice(&body));
    buf_free(&body);
    json_free(r.root);
    return CRK_OK;
}

int locks_handle_unlock(void *service, struct request *request, crk_error *err) {
    struct locks *locks = service;
    struct lock_request r;
    if (parse_request(request->frame->body, &r, err) != CRK_OK) return err->code;
    JSON_FOR_EACH (queue, r.queues) {
        struct lease_key key = key_of(&r, queue);
        uv_mutex_lock(&locks->mutex);
        lease_release(&locks->leases, &key, r.client_id);
        uv_mutex_unlock(&locks->mutex);
    }
    json_free(r.root);
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}
