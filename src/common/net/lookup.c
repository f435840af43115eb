#include "common/net/lookup.h"

#include <pthread.h>
#include <stdlib.h>

struct lookup {
    struct task task;
    struct loop *loop;
    struct address address;
    lookup_callback *done;
    void *context;
    struct endpoints found;
    crk_error err;
    bool cancelled;
};

/* Orders a cancellation against the thread's post, after which the loop may be freed. */
static pthread_mutex_t handover = PTHREAD_MUTEX_INITIALIZER;

static void deliver(struct task *task) {
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    pthread_mutex_lock(&handover);
    bool wanted = !lookup->cancelled;
    pthread_mutex_unlock(&handover);
    bool ok = lookup->found.count > 0;
    if (wanted) lookup->done(lookup->context, ok ? &lookup->found : NULL, ok ? NULL : &lookup->err);
    free(lookup);
}

static void *resolve(void *argument) {
    struct lookup *lookup = argument;
    endpoints_resolve(&lookup->address, &lookup->found, &lookup->err);
    pthread_mutex_lock(&handover);
    if (lookup->cancelled) {
        free(lookup);
    } else {
        loop_post(lookup->loop, &lookup->task);
    }
    pthread_mutex_unlock(&handover);
    return NULL;
}

struct lookup *lookup_start(struct loop *loop, const struct address *address, lookup_callback *done,
                            void *context) {
    struct lookup *lookup = mem_alloc(sizeof *lookup);
    *lookup = (struct lookup){
        .task.run = deliver, .loop = loop, .address = *address, .done = done, .context = context};
    if (!endpoints_from_literal(address, &lookup->found)) {
        pthread_t thread;
        int cause = pthread_create(&thread, NULL, resolve, lookup);
        if (cause == 0) {
            pthread_detach(thread);
            return lookup;
        }
        error_set(&lookup->err, CRK_ENET, "cannot start a thread to resolve %s: %s", address->host,
                  strerror(cause));
    }
    loop_post(loop, &lookup->task);
    return lookup;
}

void lookup_cancel(struct lookup *lookup) {
    if (lookup == NULL) return;
    pthread_mutex_lock(&handover);
    lookup->cancelled = true;
    pthread_mutex_unlock(&handover);
}
