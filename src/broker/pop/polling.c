/* polling.c: the count of a group's waiting pops. Parking pays only for a link in its loop's list.
 */
#include "broker/pop/peek.h"
#include "broker/pop/pop_internal.h"

static struct pops_on_loop *home_of(const struct pop *pop) {
    return &pop->pops->on_loop[loop_index(pop->loop)];
}

void polling_begin(struct pop *pop) {
    uv_mutex_lock(&home_of(pop)->polling_lock);
    list_append(&home_of(pop)->polling, &pop->polling_link);
    uv_mutex_unlock(&home_of(pop)->polling_lock);
}

void polling_end(struct pop *pop) {
    uv_mutex_lock(&home_of(pop)->polling_lock);
    list_remove(&pop->polling_link);
    uv_mutex_unlock(&home_of(pop)->polling_lock);
}

static int64_t count_on_loop(struct pops_on_loop *home, const struct pop_scope *wanted) {
    int64_t count = 0;
    uv_mutex_lock(&home->polling_lock);
    LIST_FOR_EACH (link, &home->polling) {
        const struct pop_scope *scope = &CONTAINER_OF(link, struct pop, polling_link)->scope;
        count += scope->queue_id == wanted->queue_id && slice_equal(scope->topic, wanted->topic) &&
                 slice_equal(scope->group, wanted->group);
    }
    uv_mutex_unlock(&home->polling_lock);
    return count;
}

int pops_handle_polling_info(void *service, struct request *request, crk_error *err) {
    struct pops *pops = service;
    struct args args = {request->frame, err, CRK_OK};
    struct pop_scope scope = peek_scope_read(&args);
    if (args.status != CRK_OK) return args.status;
    if (pop_scope_admit(&pops->needs, &scope, err) != CRK_OK) return err->code;
    int64_t count = 0;
    for (size_t i = 0; i < LOOPS_MAX; i++) count += count_on_loop(&pops->on_loop[i], &scope);
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add_int(&w, "pollingNum", count);
    frame_end(&w, 0);
    return CRK_OK;
}
