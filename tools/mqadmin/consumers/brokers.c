#include "brokers.h"

#include "admin/clusters.h"

static int probe(struct remoting *r, const struct route_broker *broker, crk_error *err) {
    if (broker->member_count == 0) return crk_fail(err, CRK_ENOTFOUND, "it has no member");
    struct document figures;
    int status = clusters_fetch_status(r, broker->members[0].address, &figures, err);
    document_free(&figures);
    return status;
}

int brokers_answering(struct remoting *r, const char *cluster, struct route *brokers,
                      struct failures *failures, crk_error *err) {
    if (clusters_fetch_brokers(r, cluster, brokers, err) != CRK_OK) return err->code;
    size_t kept = 0;
    for (size_t i = 0; i < brokers->broker_count; i++) {
        struct route_broker *broker = &brokers->brokers[i];
        if (failures_note(failures, probe(r, broker, err), broker->name, err))
            brokers->brokers[kept++] = *broker;
        else
            route_broker_free(broker);
    }
    brokers->broker_count = kept;
    return CRK_OK;
}

int members_visit(const struct invocation *in, master_visitor *visit, void *context,
                  crk_error *err) {
    if (flag_given(in, 'b')) return visit(in->remoting, flag_text(in, 'b'), context, err);
    struct route cluster;
    if (clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &cluster, err) != CRK_OK)
        return err->code;
    struct failures failures = {0};
    for (size_t i = 0; i < cluster.broker_count; i++) {
        for (size_t m = 0; m < cluster.brokers[i].member_count; m++) {
            const char *address = cluster.brokers[i].members[m].address;
            failures_note(&failures, visit(in->remoting, address, context, err), address, err);
        }
    }
    route_free(&cluster);
    if (failures.attempts == 0) return crk_fail(err, CRK_ENOTFOUND, "no broker is registered");
    return failures_verdict(&failures, "brokers", err);
}

int consumers_of_flags(const struct invocation *in, struct group_connections *connections,
                       crk_error *err) {
    struct slice group = flag_slice(in, 'g');
    if (flag_given(in, 'b'))
        return admin_consumers_at(in->remoting, flag_text(in, 'b'), group, connections, err);
    struct route brokers;
    *connections = (struct group_connections){0};
    int status = clusters_fetch_brokers(in->remoting, NULL, &brokers, err);
    if (status == CRK_OK)
        status = admin_consumers_find(in->remoting, &brokers, group, connections, err);
    route_free(&brokers);
    return status;
}
