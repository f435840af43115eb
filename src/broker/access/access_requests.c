#include "broker/access/access_requests.h"

#include <pthread.h>
#include <stdlib.h>

#include "access/manage.h"
#include "store/meta.h"

enum { PENDING_MAX = 64, BODY_SIZE_MAX = MIB };

struct access_requests {
    struct access_requests_needs needs;
    pthread_mutex_t lock;
    struct worker *worker;
    bool stopped;
};

/* Goes to the worker, and comes back to the loop to be answered. */
struct job {
    struct task task;
    const struct access_requests_needs *needs;
    struct loop *loop;
    struct reply_to reply_to;
    struct frame *frame;
    char *caller;
    bool is_copy;
    struct access_answer answer;
    int status;
    crk_error err;
};

static void wipe(struct slice bytes) {
    if (bytes.size > 0) explicit_bzero((void *)bytes.data, bytes.size);
}

static void job_free(struct job *job) {
    wipe(job->frame->body);
    wipe(frame_field(job->frame, "secretKey"));
    access_answer_free(&job->answer);
    free(job->frame);
    free(job->caller);
    free(job);
}

/* Followers are sent the users before any later record, so a record that changes nothing lets the
 * reply wait for them as it would for a topic. */
static int reply_once_replicated(struct job *job) {
    struct meta_batch batch = {0};
    int64_t end;
    meta_batch_add(&batch, META_DELETE, META_NOTHING, SLICE("access"), SLICE_NONE);
    if (store_append_meta(job->needs->store, &batch, &end, &job->err) != CRK_OK)
        return error_wrap(&job->err, "the change is in force here, but may not be replicated");
    commit_wait_reply(job->needs->commit_wait, job->loop, &job->reply_to, end);
    return CRK_OK;
}

static void reply_with_versions(struct job *job) {
    struct frame_writer w;
    reply_begin(&w, job->loop, &job->reply_to, RESULT_OK, NULL);
    frame_add(&w, "version", buf_slice(&job->answer.version));
    frame_add(&w, "allAclFileVersion", buf_slice(&job->answer.file_versions));
    frame_add_text(&w, "brokerName", job->needs->broker_name);
    frame_add_text(&w, "brokerAddr", job->needs->address);
    frame_add_text(&w, "clusterName", job->needs->cluster_name);
    frame_end(&w, 0);
}

static void answer(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    if (job->status == CRK_OK) {
        if (job->answer.changed_users && !job->is_copy)
            job->status = reply_once_replicated(job);
        else if (job->answer.version.size > 0)
            reply_with_versions(job);
        else
            reply_ok(job->loop, &job->reply_to, buf_slice(&job->answer.body));
    }
    if (job->status != CRK_OK) reply_error(job->loop, &job->reply_to, &job->err);
    job_free(job);
}

static void work(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    job->status = access_manage(job->needs->access, job->frame, slice_text(job->caller),
                                job->is_copy, &job->answer, &job->err);
    job->task.run = answer;
    loop_post(job->loop, &job->task);
}

static bool submit(struct access_requests *s, struct job *job) {
    pthread_mutex_lock(&s->lock);
    if (s->worker == NULL && !s->stopped) s->worker = worker_try_start("access", PENDING_MAX);
    bool taken = s->worker != NULL && worker_submit(s->worker, &job->task);
    pthread_mutex_unlock(&s->lock);
    return taken;
}

int access_requests_handle(void *service, struct request *request, crk_error *err) {
    struct access_requests *s = service;
    if (request->frame->body.size > BODY_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "a user or policy is limited to %d bytes", BODY_SIZE_MAX);
    struct job *job = mem_alloc(sizeof *job);
    *job = (struct job){.task.run = work,
                        .needs = &s->needs,
                        .loop = request->loop,
                        .reply_to = request->reply_to,
                        .frame = frame_clone(request->frame),
                        .caller = slice_dup(request->user),
                        .is_copy = role_broker_id(s->needs.role) != MASTER_BROKER_ID};
    if (submit(s, job)) return CRK_OK;
    job_free(job);
    return crk_fail(err, RESULT_SYSTEM_BUSY,
                    "the broker is stopping, or %d requests about users are already waiting",
                    PENDING_MAX);
}

struct access_requests *access_requests_create(const struct access_requests_needs *needs) {
    struct access_requests *s = mem_alloc(sizeof *s);
    s->needs = *needs;
    pthread_mutex_init(&s->lock, NULL);
    return s;
}

void access_requests_stop(struct access_requests *s) {
    if (s == NULL) return;
    pthread_mutex_lock(&s->lock);
    struct worker *worker = s->worker;
    s->worker = NULL;
    s->stopped = true;
    pthread_mutex_unlock(&s->lock);
    worker_stop(worker);
}

void access_requests_free(struct access_requests *s) {
    if (s == NULL) return;
    access_requests_stop(s);
    pthread_mutex_destroy(&s->lock);
    free(s);
}
