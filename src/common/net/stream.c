#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

#include "common/net/stream_internal.h"

void stream_schedule(struct stream *stream) {
    if (stream->scheduled) return;
    stream->scheduled = true;
    task_queue_push(&stream->loop->writes, &stream->task);
}

static bool advance(struct stream *stream, enum stream_state state, const char *reason) {
    if (stream->state >= state) return false;
    if (stream->state == STREAM_OPEN)
        snprintf(stream->reason, sizeof stream->reason, "%.*s", STREAM_REASON_SIZE - 1, reason);
    stream->state = state;
    stream_schedule(stream);
    return true;
}

void stream_finish(struct stream *stream, const char *reason) {
    if (advance(stream, STREAM_FINISHING, reason))
        timer_start(&stream->timer, stream->loop, STREAM_FINISH_TIMEOUT_MS);
}

void stream_close(struct stream *stream, const char *reason) {
    advance(stream, STREAM_CLOSING, reason);
}

void stream_stop_reading(struct stream *stream) {
    stream->deaf = true;
    stream_schedule(stream);
}

static void release(struct task *task) {
    struct stream *stream = CONTAINER_OF(task, struct stream, task);
    buf_free(&stream->input);
    stream_drop_output(stream);
    stream->handlers->release(stream);
}

static void shut(struct stream *stream) {
    stream->state = STREAM_CLOSED;
    stream->scheduled = true; /* For good: the task now serves the release. */
    timer_stop(&stream->timer);
    stop_hook_cancel(&stream->stop_hook);
    if (stream->watch != NULL) {
        watch_free(stream->watch);
        stream->watch = NULL;
        stream->transport.ops->close(&stream->transport);
    }
    stream->task.run = release;
    task_queue_push(&stream->loop->releases, &stream->task);
    stream->handlers->closed(stream);
}

/* A peer that sends and leaves without reading its replies resets the connection. What it sent is
 * still in the socket, and counts. */
static void salvage_input(struct stream *stream) {
    bool more = stream_is_reading(stream) && stream_read(stream);
    if (more) {
        stream_schedule(stream);
    } else {
        stream_close(stream, stream_failure_text(stream));
    }
}

static void await_socket(struct stream *stream) {
    int wanted =
        (stream_is_reading(stream) ? TRANSPORT_READ : 0) | (stream->blocked ? TRANSPORT_WRITE : 0);
    wanted = transport_awaits(&stream->transport, wanted);
    watch_set(stream->watch, ((wanted & TRANSPORT_READ) != 0 ? WATCH_READ : 0) |
                                 ((wanted & TRANSPORT_WRITE) != 0 ? WATCH_WRITE : 0));
}

static void settle(struct task *task) {
    struct stream *stream = CONTAINER_OF(task, struct stream, task);
    stream_flush(stream);
    stream_report_memory(stream);
    size_t backlog = stream_backlog(stream), limit = stream->limits.close_backlog;
    if (limit > 0 && backlog > limit)
        stream_abandon(stream, "its unread replies are over maxUnreadReplyBytesPerConnection");
    if (stream->state == STREAM_CLOSING || (stream->state == STREAM_FINISHING && backlog == 0)) {
        shut(stream);
        return;
    }
    stream->scheduled = false;
    if (stream->watch == NULL) return;
    if (stream->input_held && stream_is_reading(stream)) {
        stream_offer_held(stream);
        stream_schedule(stream);
    } else if (stream->failure != 0) {
        salvage_input(stream);
    } else if (stream_is_reading(stream) && transport_has_input(&stream->transport)) {
        stream_read(stream);
        stream_schedule(stream);
    } else {
        if (stream->transport.ops->layer != NULL) stream_watch_deadlines(stream);
        await_socket(stream);
    }
}

static void on_ready(void *context, int events) {
    struct stream *stream = context;
    if (stream->transport.ops->layer != NULL) events |= WATCH_READ | WATCH_WRITE;
    if ((events & WATCH_ERROR) != 0) {
        socklen_t size = sizeof stream->failure;
        getsockopt(stream->transport.fd, SOL_SOCKET, SO_ERROR, &stream->failure, &size);
        if (stream->failure == 0) stream->failure = ECONNRESET;
    }
    if ((events & WATCH_WRITE) != 0) stream->blocked = false;
    if (events != WATCH_READ) stream_schedule(stream);
    if ((events & WATCH_READ) != 0 && stream_is_reading(stream)) stream_read(stream);
}

static void on_loop_stop(struct stop_hook *hook) {
    stream_close(CONTAINER_OF(hook, struct stream, stop_hook), "shutting down");
}

void stream_init(struct stream *stream, struct loop *loop, const struct stream_handlers *handlers,
                 const struct stream_limits *limits) {
    CRK_ASSERT(!loop->stopping);
    *stream = (struct stream){.loop = loop,
                              .handlers = handlers,
                              .limits = *limits,
                              .task.run = settle,
                              .timer.fire = stream_check_deadlines,
                              .stop_hook.run = on_loop_stop};
    list_append(&loop->stream_stop_hooks, &stream->stop_hook.link);
}

void stream_attach(struct stream *stream, struct transport transport) {
    CRK_ASSERT(stream->watch == NULL && stream->state != STREAM_CLOSED);
    crk_error err;
    if (watch_create(stream->loop, transport.fd, on_ready, stream, &stream->watch, &err) !=
        CRK_OK) {
        transport.ops->close(&transport);
        stream_close(stream, err.message);
        return;
    }
    stream->transport = transport;
    stream->active_ms = loop_now_ms(stream->loop);
    if (stream->limits.idle_timeout_ms > 0)
        timer_start(&stream->timer, stream->loop, stream->limits.idle_timeout_ms);
    stream_schedule(stream);
}
