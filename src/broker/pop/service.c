/* service.c: the life of the POP service, and what its requests share. */
#include <stdlib.h>

#include "broker/config.h"
#include "broker/pop/pop_internal.h"

struct pops *pops_create(const struct pop_needs *needs, struct ordered *ordered) {
    struct pops *pops = mem_alloc(sizeof *pops);
    pops->needs = *needs;
    pops->ordered = ordered;
    pops->reviver = reviver_create(needs);
    for (size_t i = 0; i < CLAIM_LOCKS; i++) CRK_ASSERT(uv_mutex_init(&pops->claim_locks[i]) == 0);
    for (size_t i = 0; i < LOOPS_MAX; i++) {
        struct pops_on_loop *own = &pops->on_loop[i];
        *own = (struct pops_on_loop){.journal = reviver_journal(pops->reviver), .turn = i};
        CRK_ASSERT(uv_mutex_init(&own->polling_lock) == 0);
        list_init(&own->polling);
    }
    return pops;
}

void pops_start(struct pops *pops) {
    reviver_start(pops->reviver);
}

void pops_stop(struct pops *pops) {
    reviver_stop(pops->reviver);
}

void pops_free(struct pops *pops) {
    for (size_t i = 0; i < LOOPS_MAX; i++) {
        journal_free(&pops->on_loop[i].journal);
        filter_cache_clear(&pops->on_loop[i].filters);
        uv_mutex_destroy(&pops->on_loop[i].polling_lock);
    }
    for (size_t i = 0; i < CLAIM_LOCKS; i++) uv_mutex_destroy(&pops->claim_locks[i]);
    reviver_free(pops->reviver);
    free(pops);
}

void pops_progress(struct pops *pops) {
    reviver_progress(pops->reviver);
}

struct retention_holder pops_holder(struct pops *pops) {
    return reviver_holder(pops->reviver);
}

struct reviver *pops_reviver(struct pops *pops) {
    return pops->reviver;
}

int pops_check_load(const struct pops *pops, int64_t multiple, crk_error *err) {
    int64_t limit = pops->needs.config->pop_checkpoints_max;
    if (reviver_load(pops->reviver) < multiple * limit) return CRK_OK;
    return crk_fail(err, RESULT_POLLING_FULL,
                    "too many pops await their acks: popCkMaxBufferSize is %jd", (intmax_t)limit);
}

int pops_parse_filter(struct pops *pops, const struct request *request, struct filter **filter,
                      crk_error *err) {
    struct slice expression = frame_field(request->frame, "exp");
    if (expression.size == 0) return CRK_OK;
    return filter_cache_get(&pops->on_loop[loop_index(request->loop)].filters, pops->needs.config,
                            frame_field(request->frame, "expType"), expression, filter, err);
}
