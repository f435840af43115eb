#include "namesrv/kv_requests.h"

#include <stdlib.h>

#include "common/base/log.h"

/* Goes to the worker, and comes back to the loop to be answered. */
struct pending_change {
    struct task task;
    struct kv *store;
    struct kv_change change; /* Points into `text`. */
    struct loop *loop;
    struct reply_to reply_to;
    int status;
    crk_error err;
    uint8_t text[];
};

static struct kv_change change_of(const struct frame *frame) {
    return (struct kv_change){
        .space = frame_field(frame, "namespace"),
        .key = frame_field(frame, "key"),
        .value = frame->code == REQ_PUT_KV_CONFIG ? frame_field(frame, "value") : SLICE_NONE,
    };
}

static size_t size_of(const struct kv_change *change) {
    return change->space.size + change->key.size + change->value.size;
}

static void answer_change(struct task *task) {
    struct pending_change *pending = CONTAINER_OF(task, struct pending_change, task);
    if (pending->status == CRK_OK) {
        reply_ok(pending->loop, &pending->reply_to, SLICE_NONE);
    } else {
        log_limited(LOG_LEVEL_ERROR, "the KV config is unchanged: %s", pending->err.message);
        reply_error(pending->loop, &pending->reply_to, &pending->err);
    }
    free(pending);
}

static void write_change(struct task *task) {
    struct pending_change *pending = CONTAINER_OF(task, struct pending_change, task);
    pending->status = kv_apply(pending->store, &pending->change, &pending->err);
    task->run = answer_change;
    loop_post(pending->loop, task);
}

static int check_change(const struct frame *frame, crk_error *err) {
    struct args a = {frame, err, CRK_OK};
    args_text(&a, "namespace");
    args_text(&a, "key");
    struct kv_change change = change_of(frame);
    if (frame->code == REQ_PUT_KV_CONFIG && change.value.data == NULL) args_text(&a, "value");
    if (a.status == CRK_OK && size_of(&change) > KV_ENTRY_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "a KV entry is limited to %d bytes", KV_ENTRY_SIZE_MAX);
    return a.status;
}

int kv_handle_change(void *service, struct request *request, crk_error *err) {
    struct kv_service *kv = service;
    int status = check_change(request->frame, err);
    if (status != CRK_OK) return status;
    struct kv_change change = change_of(request->frame);
    struct pending_change *pending = mem_alloc(sizeof *pending + size_of(&change));
    *pending = (struct pending_change){
        .task.run = write_change,
        .store = kv->store,
        .change = change,
        .loop = request->loop,
        .reply_to = request->reply_to,
    };
    uint8_t *room = pending->text;
    slice_relocate(&pending->change.space, &room);
    slice_relocate(&pending->change.key, &room);
    slice_relocate(&pending->change.value, &room);
    if (worker_submit(kv->writer, &pending->task)) return CRK_OK;
    free(pending);
    return crk_fail(err, RESULT_SYSTEM_BUSY, "%d KV changes are already waiting for the disk",
                    KV_PENDING_CHANGES_MAX);
}

int kv_handle_get(void *service, struct request *request, crk_error *err) {
    struct kv_service *kv = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice space = args_text(&a, "namespace");
    struct slice key = args_text(&a, "key");
    if (a.status != CRK_OK) return a.status;
    struct buf value = {0};
    if (!kv_get(kv->store, space, key, &value))
        return crk_fail(err, RESULT_QUERY_NOT_FOUND, "No config item, Namespace: %.*s Key: %.*s",
                        SLICE_ARG(space), SLICE_ARG(key));
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add(&w, "value", buf_slice(&value));
    frame_end(&w, 0);
    buf_free(&value);
    return CRK_OK;
}

int kv_handle_list(void *service, struct request *request, crk_error *err) {
    struct kv_service *kv = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice space = args_text(&a, "namespace");
    if (a.status != CRK_OK) return a.status;
    struct buf body = {0};
    if (!kv_list(kv->store, space, &body))
        return crk_fail(err, RESULT_QUERY_NOT_FOUND, "No config item, Namespace: %.*s",
                        SLICE_ARG(space));
    reply_ok(request->loop, &request->reply_to, buf_slice(&body));
    buf_free(&body);
    return CRK_OK;
}
