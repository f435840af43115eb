#include "masters.h"

#include "admin/clusters.h"
#include "output.h"

int masters_visit(const struct invocation *in, master_visitor *visit, void *context,
                  crk_error *err) {
    if (flag_given(in, 'b')) return visit(in->remoting, flag_text(in, 'b'), context, err);
    return masters_visit_cluster(in->remoting, flag_text(in, 'c'), visit, context, err);
}

int masters_visit_cluster(struct remoting *r, const char *name, master_visitor *visit,
                          void *context, crk_error *err) {
    struct route cluster;
    if (clusters_fetch_brokers(r, name, &cluster, err) != CRK_OK) return err->code;
    struct failures failures = {0};
    for (size_t i = 0; i < cluster.broker_count; i++) {
        const char *address = route_broker_master(&cluster.brokers[i]);
        int status = address != NULL ? visit(r, address, context, err)
                                     : crk_fail(err, CRK_ENOTFOUND, "it has no master");
        failures_note(&failures, status, cluster.brokers[i].name, err);
    }
    route_free(&cluster);
    return failures_verdict(&failures, "brokers", err);
}
