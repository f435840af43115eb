/* exam.c: the order of an examination, from the servers up, since each finding may explain later
 * ones. */
#include "admin/doctor/exam.h"

#include <stdlib.h>

#include "admin/clusters.h"

static void look_again(struct exam *e) {
    const struct doctor_options *options = e->options;
    if (e->slave_count + e->group_count == 0) return;
    if (options->waiting != NULL) options->waiting(options->context, options->watch_ms);
    uv_sleep((unsigned)options->watch_ms);
    for (size_t i = 0; i < e->slave_count; i++) exam_slave_again(e, &e->slaves[i]);
    for (size_t i = 0; i < e->group_count; i++) exam_progress_again(e, &e->groups[i]);
}

static void exam_free(struct exam *e) {
    for (size_t i = 0; i < e->group_count; i++) {
        free(e->groups[i].name);
        group_progress_free(&e->groups[i].progress);
    }
    free(e->groups);
    free(e->slaves);
    route_free(&e->brokers);
}

int admin_doctor(struct remoting *r, const struct doctor_options *options,
                 struct diagnosis *diagnosis, crk_error *err) {
    *diagnosis = (struct diagnosis){0};
    struct exam e = {.remoting = r, .options = options, .diagnosis = diagnosis};
    if (remoting_name_server_count(r) > 0 && !exam_name_servers(&e)) return CRK_OK;
    /* Without a NameServer, its failure says how to name one. */
    if (clusters_fetch_brokers(r, NULL, &e.brokers, err) != CRK_OK) return err->code;
    exam_brokers(&e);
    exam_topics(&e);
    exam_groups(&e);
    look_again(&e);
    exam_free(&e);
    return CRK_OK;
}
